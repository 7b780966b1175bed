# Guards each line typed into zsh. `shellguard init zsh` prints this after setting __shellguard_program
# (the words that start shellguard), __shellguard_client (the native client) and __shellguard_shims (its entry of PATH).
# Every name starts with __shellguard or __sg, so that no local hides one of the user's variables.

# Runs last in a subshell, and takes its place.
__shellguard_call() {
	[[ -x $__shellguard_program[1] && -e $__shellguard_program[3] ]] || return 0
	[[ ! -x $__shellguard_client ]] || exec $__shellguard_client line $__shellguard_program "$@"
	exec $__shellguard_program "$@"
}

# Prints the line, then what decides its meaning: a kind and name, then a value.
__shellguard_describe() {
	local __sg_name __sg_value
	builtin print -rN -- "${1:#*$'\0'*}" preloads '' functions "${(k)functions}"
	for __sg_name in $__sg_options; do builtin print -rN -- "$__sg_name" ''; done
	for __sg_name in CDPATH ${(u)=${1[1,4000]//[^A-Za-z0-9_]/ }}; do
		[[ $__sg_name != ([0-9]*|_|IFS) ]] || continue
		case ${(tP)__sg_name} in
		'') builtin print -rN -- "unset $__sg_name" '' ;;
		scalar | scalar-tied-special)
			__sg_value=${(P)__sg_name}
			[[ $__sg_value == *$'\0'* ]] || builtin print -rN -- "variable $__sg_name" "$__sg_value"
			;;
		scalar-export | scalar-tied-export-special | scalar-export-special) ;;
		*) builtin print -rN -- "special $__sg_name" r ;;
		esac
	done
	for __sg_name __sg_value in "${(@kv)__sg_aliases}"; do builtin print -rN -- "alias $__sg_name" "$__sg_value"; done
}

__shellguard_before() {
	local __sg_name __sg_reply __sg_status __sg_line __sg_expands
	local -a __sg_options __sg_words __sg_global
	local -A __sg_aliases
	# The user's options have to be read before they are put aside. Each pair is zsh's name and the analysis's.
	for __sg_name in globdots:dotglob nullglob:nullglob cshnullglob:nullglob nocaseglob:nocaseglob noglob:noglob \
		chaselinks:physical chasedots:physical allexport:allexport shwordsplit globsubst rcexpandparam ksharrays \
		braceccl ignorebraces rcquotes magicequalsubst; do
		if [[ -o ${__sg_name%:*} ]]; then __sg_options+=("option ${__sg_name#*:}"); fi
	done
	if [[ -o cdablevars ]]; then __sg_options+=('loose cd'); fi
	if [[ -o aliases ]]; then __sg_expands=yes; fi
	builtin emulate -L zsh
	# $1 is the line as typed. $3 has its aliases expanded, which is the only way to follow a global one.
	__sg_line=$1
	[[ -z $__sg_expands ]] || __sg_aliases=("${(@kv)aliases}")
	__sg_words=(${=${__sg_line//[\;\&\|()\`]/ }} ${=__sg_aliases}) __sg_global=(${(k)galiases})
	if [[ -n ${__sg_words:*__sg_global} || -z $1 ]]; then
		__sg_line=$3 __sg_aliases=()
		[[ $3 != *(\$\(|\`|eval)* ]] || __sg_options+=('option late-aliases')
	fi
	__shellguard_line=$__sg_line
	__sg_reply=$(__shellguard_describe "$__sg_line" | __shellguard_call begin zsh $$ "$__shellguard_said")
	__sg_status=$?
	builtin eval "$__sg_reply"
	__shellguard_jobs="$jobstates $!"
	if ((__sg_status == 125 || __sg_status == 130)); then
		# Only an interrupt makes zsh drop a line. The user's own trap for it comes back on return.
		builtin trap - INT
		builtin kill -s INT $$
	fi
}

# What the replies call.
__shellguard_opened() {
	__shellguard_token=$1 __shellguard_outer=${SHELLGUARD_CHECKPOINT-}
	builtin export SHELLGUARD_CHECKPOINT=$1
}
__shellguard_heard() { __shellguard_said=$1; }
__shellguard_shims() { __shellguard_shims=$1 PATH=$1:$PATH; }
__shellguard_preload() {
	__shellguard_preloaded=yes __shellguard_outer_touches=${SHELLGUARD_TOUCHES-}
	builtin export LD_PRELOAD=$1 SHELLGUARD_TOUCHES=$2
}
__shellguard_waiting() { __shellguard_waiting=$1; }

# Only our own entry goes, so what the line did to LD_PRELOAD stays. Inside a guarded command, that one's comes back.
__shellguard_unload() {
	local -a __sg_list=(${(s.:.)LD_PRELOAD})
	__shellguard_preloaded=
	if [[ -n $__shellguard_outer_touches ]]; then
		SHELLGUARD_TOUCHES=$__shellguard_outer_touches
		return 0
	fi
	LD_PRELOAD=${(j.:.)__sg_list:#*/shellguard-preload*.so}
	[[ -n $LD_PRELOAD ]] || builtin unset LD_PRELOAD
	builtin unset SHELLGUARD_TOUCHES
}

__shellguard_after() {
	local __sg_status=$?
	builtin emulate -L zsh
	local __sg_token=$__shellguard_token __sg_line=$__shellguard_line
	__shellguard_token='' __shellguard_line=''
	[[ -z $__shellguard_preloaded ]] || __shellguard_unload
	# Only our own entry goes, so what the line did to PATH stays. A saved PATH can bring it back lines later.
	if ((${path[(Ie)$__shellguard_shims]})); then path=("${(@)path:#$__shellguard_shims}"); fi
	if [[ -n $__sg_token ]]; then
		if [[ -n $__shellguard_outer ]]; then SHELLGUARD_CHECKPOINT=$__shellguard_outer; else builtin unset SHELLGUARD_CHECKPOINT; fi
	elif [[ -z $__shellguard_waiting || $__sg_line != *(fg|wait|%)* ]]; then
		return 0
	fi
	# A job's state reads running:+:123=running:124=done.
	local __sg_jobs="$jobstates $!"
	builtin eval "$(__shellguard_call finish "$__sg_token" $__sg_status "${__shellguard_jobs//[^0-9]/ }" \
		"${__sg_jobs//[^0-9]/ }" "$__shellguard_waiting" </dev/null)"
}

__shellguard_leave() { ((ZSH_SUBSHELL)) || __shellguard_after; }

if [[ -o interactive && -z ${__shellguard_token+loaded} ]]; then
	typeset -g __shellguard_token='' __shellguard_outer='' __shellguard_line='' __shellguard_said=''
	typeset -g __shellguard_jobs='' __shellguard_waiting='' __shellguard_preloaded='' __shellguard_outer_touches=''
	# `exec zsh` never reaches a prompt, so the new shell closes that line.
	if [[ ${SHELLGUARD_CHECKPOINT-} == line-$$-* ]]; then
		__shellguard_token=$SHELLGUARD_CHECKPOINT __shellguard_preloaded=yes
		__shellguard_after
	fi
	# Innermost, so that what other hooks do is no part of the line.
	typeset -ga preexec_functions precmd_functions zshexit_functions
	preexec_functions+=(__shellguard_before)
	precmd_functions=(__shellguard_after "${precmd_functions[@]}")
	zshexit_functions+=(__shellguard_leave)
fi
