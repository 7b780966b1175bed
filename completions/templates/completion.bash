# bash completions for shellguard.
# @NOTICE@
# shellcheck shell=bash disable=SC2016

_shellguard_look_up() {
	children='' flags='' valued='' arguments=''
	case $1 in
# @TABLE@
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
