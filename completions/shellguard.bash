# bash completions for shellguard.
# Generated from the command line by `python -m completions.generate`. Do not edit.
# shellcheck shell=bash disable=SC2016

_shellguard_look_up() {
	children='' flags='' valued='' arguments=''
	case $1 in
	'') children='undo summary find restore cat redo rollback log show diff ui run explain snapshot edit write setup doctor install uninstall init shims completions status pin unpin forget prune check clear export import mcp hook inbox daemon' flags='--version -h --help' ;;
	'undo') flags='--agent --session --turn --all --inferred --effects --no-merge --dry-run -i --interactive --json -h --help' valued='--agent=agent --session=session --turn=turn' arguments='checkpoint-or-file file+' ;;
	'summary') flags='--agent --session --turn --since --everywhere --full --json -h --help' valued='--agent=agent --session=session --turn=turn --since=nothing' ;;
	'find') flags='--deleted --grep --everywhere -n --limit --json -h --help' valued='--grep=nothing -n=nothing --limit=nothing' arguments='nothing+' ;;
	'restore') flags='--at --to --all --dry-run --json -h --help' valued='--at=checkpoint --to=nothing' arguments='file+' ;;
	'cat') flags='--at -h --help' valued='--at=checkpoint' arguments='file' ;;
	'redo') flags='--all --no-merge --dry-run --json -h --help' ;;
	'rollback') flags='--agent --session --turn --all --inferred --effects --no-merge --dry-run --json -h --help' valued='--agent=agent --session=session --turn=turn' arguments='checkpoint file+' ;;
	'log') flags='--agent --session --turn --since --grep --deleted --everywhere -n --limit --json -h --help' valued='--agent=agent --session=session --turn=turn --since=nothing --grep=nothing -n=nothing --limit=nothing' arguments='file' ;;
	'show') flags='--agent --session --turn --stat -h --help' valued='--agent=agent --session=session --turn=turn' arguments='checkpoint-or-file file+' ;;
	'diff') flags='--agent --session --turn --stat -h --help' valued='--agent=agent --session=session --turn=turn' arguments='checkpoint-or-file file+' ;;
	'ui') flags='--port --no-browser -h --help' valued='--port=nothing' ;;
	'run') flags='-c --agent --session --turn --verify --review --deep --unprotected -h --help' valued='-c=nothing --agent=agent --session=session --turn=turn --verify=nothing' arguments='command+' ;;
	'explain') flags='-c --json --batch -h --help' valued='-c=nothing' arguments='command+' ;;
	'snapshot') flags='-m --message -h --help' valued='-m=nothing --message=nothing' ;;
	'edit') flags='--verify -h --help' valued='--verify=nothing' arguments='file' ;;
	'write') flags='--allow-empty --verify -h --help' valued='--verify=nothing' arguments='file' ;;
	'setup') flags='--yes -y --remove -h --help' ;;
	'doctor') flags='--json -h --help' ;;
	'install') flags='--project --user -h --help' arguments='choice,claude,codex,gemini,opencode,hermes,cursor,copilot' ;;
	'uninstall') flags='--project --user -h --help' arguments='choice,claude,codex,gemini,opencode,hermes,cursor,copilot' ;;
	'init') flags='-h --help' arguments='choice,bash,zsh,fish' ;;
	'shims') children='install uninstall path' flags='-h --help' ;;
	'shims install') flags='-h --help' ;;
	'shims uninstall') flags='-h --help' ;;
	'shims path') flags='-h --help' ;;
	'completions') flags='-h --help' arguments='choice,bash,zsh,fish' ;;
	'status') flags='--json -h --help' ;;
	'pin') flags='-h --help' arguments='checkpoint' ;;
	'unpin') flags='-h --help' arguments='checkpoint' ;;
	'forget') flags='-h --help' arguments='checkpoint-or-file' ;;
	'prune') flags='-h --help' ;;
	'check') flags='--repair --json -h --help' ;;
	'clear') flags='--yes -y -h --help' ;;
	'export') flags='--session --root --snapshots --yes --json -h --help' valued='--session=session --root=file' arguments='file checkpoint+' ;;
	'import') flags='--root --session --from --json -h --help' valued='--root=file --session=session --from=file' arguments='file checkpoint+' ;;
	'mcp') flags='--agent --session -h --help' valued='--agent=agent --session=session' ;;
	'hook') flags='--timeout --container -h --help' valued='--timeout=nothing' arguments='choice,claude,codex,gemini,opencode,hermes,cursor,copilot nothing' ;;
	'inbox') flags='--session --json -h --help' valued='--session=session' ;;
	'daemon') children='status stop' flags='-h --help' ;;
	'daemon status') flags='-h --help' ;;
	'daemon stop') flags='-h --help' ;;
	esac
}

# Offers the lines of standard input that start with $current. What follows a tab is shown, but never inserted.
_shellguard_reply() {
	local line lines=()
	while IFS= read -r line; do
		if [[ -n $line && $line == "$current"* ]]; then lines+=("$line"); fi
	done
	for line in ${lines[@]+"${lines[@]}"}; do
		# 37 and 42 are the kinds of completion that put each match into the line.
		if [[ $line == *$'\t'* && ${#lines[@]} -gt 1 && ${COMP_TYPE-} != 37 && ${COMP_TYPE-} != 42 ]]; then
			printf -v line '%-*s' "$((${COLUMNS:-80} / 2))" "${line/$'\t'/  }"
		else
			printf -v line %q "${line%%$'\t'*}"
		fi
		COMPREPLY+=("$line")
	done
}

_shellguard_offer() {
	local kind=$1
	if [[ $kind == checkpoint-or-file ]]; then
		if [[ $current == *[!0-9]* ]]; then kind='file'; else kind=checkpoint; fi
	fi
	case $kind in
	choice,*) kind=${kind#choice,} && _shellguard_reply <<<"${kind//,/$'\n'}" ;;
	checkpoint | agent | session | turn)
		_shellguard_reply < <(shellguard candidates "$kind" 2>/dev/null)
		compopt -o nosort 2>/dev/null
		;;
	command) _shellguard_reply < <(compgen -c -- "$current") ;;
	esac
	# With no reply, bash offers files.
	case $1 in *file | command) ;; *) compopt +o default 2>/dev/null ;; esac
	return 0
}

_shellguard() {
	local current=${COMP_WORDS[COMP_CWORD]} children flags valued arguments
	local IFS=$' \t\n' command='' index word awaited='' operands_only=''
	COMPREPLY=()
	[[ $current != = ]] || current=''
	_shellguard_look_up ''
	for ((index = 1; index < COMP_CWORD; index++)); do
		word=${COMP_WORDS[index]}
		if [[ -n $awaited ]]; then
			# bash splits --flag=value into three words.
			[[ $word == = ]] || awaited=''
		elif [[ $word == -- ]]; then
			operands_only=yes
		elif [[ $word == -* && -z $operands_only ]]; then
			awaited=" $valued "
			if [[ $awaited == *" $word="* ]]; then awaited=${awaited#*" $word="}; else awaited=''; fi
		elif [[ -n $children ]]; then
			command=${command:+$command }$word
			_shellguard_look_up "$command"
		elif [[ $arguments == command* ]]; then
			# The rest is another program's.
			if declare -F _command_offset >/dev/null; then _command_offset "$index"; fi
			return 0
		elif [[ $arguments == *' '* ]]; then
			arguments=${arguments#* }
		elif [[ $arguments != *+ ]]; then
			arguments=''
		fi
	done
	if [[ -n $awaited ]]; then
		_shellguard_offer "${awaited%% *}"
	elif [[ $current == -* && -z $operands_only ]]; then
		_shellguard_offer "choice,${flags// /,}"
	elif [[ -n $children ]]; then
		_shellguard_offer "choice,${children// /,}"
	else
		_shellguard_offer "${arguments%%[ +]*}"
	fi
}

complete -o default -F _shellguard shellguard
