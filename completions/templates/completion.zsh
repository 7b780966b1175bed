#compdef shellguard
# zsh completions for shellguard.
# @NOTICE@

_shellguard_look_up() {
	case $1 in
# @TABLE@
	esac
}

# `_arguments` puts its own options before the kind.
_shellguard_offer() {
	local kind=$argv[-1] line
	local -a values
	if [[ $kind == checkpoint-or-file ]]; then
		[[ $PREFIX == *[^0-9]* ]] && kind=file || kind=checkpoint
	fi
	case $kind in
	choice,*) compadd "${(@)argv[1,-2]}" -- ${(s:,:)kind#choice,} ;;
	file) _files ;;
	checkpoint | agent | session | turn)
		for line in ${(f)"$(shellguard candidates $kind 2>/dev/null)"}; do
			line=${line//\\/\\\\}
			values+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}")
		done
		_describe -V $kind values || { [[ $argv[-1] == *file ]] && _files; }
		;;
	*) _message value ;;
	esac
}

_shellguard() {
	local curcontext=$curcontext command=$1 state line
	local -a specs children
	local -A opt_args
	[[ $command != -* ]] || command=
	_shellguard_look_up "$command"
	if ((!$#children)); then
		_arguments -S $specs
		return
	fi
	_arguments -C $specs '1: :->child' '*:: :->rest' && return
	case $state in
	child) _describe -V command children ;;
	rest) _shellguard "${command:+$command }$words[1]" ;;
	esac
}

_shellguard_register() {
	emulate -L zsh
	(($+functions[compdef])) || return 0
	compdef _shellguard shellguard
	precmd_functions=(${precmd_functions:#_shellguard_register})
}

if [[ ${funcstack[1]-} == _shellguard ]]; then
	_shellguard
elif ((${+functions[compdef]})); then
	compdef _shellguard shellguard
else
	# compinit may still come later in the start-up files.
	precmd_functions+=(_shellguard_register)
fi
