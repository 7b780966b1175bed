# Guards each line typed into bash. `shellguard init bash` prints this after setting __shellguard_program
# (the words that start shellguard), __shellguard_client (the native client) and __shellguard_shims (its entry of PATH).
#
# bash has no hook before a line. A DEBUG trap comes too late for `(...)` and `{ ...; } > file`, and there is only
# one. But PS0 is expanded just before the line runs, so it signals the shell, whose trap does the work.
# Every name starts with __shellguard or __sg, so that no local hides one of the user's variables.
# shellcheck shell=bash disable=SC2016,SC2128,SC2154,SC2178

# Each hook runs with this after it. That hides it from `set -x`, and bash-preexec, seeing no terminal, does not
# mistake it for the user's command. Messages go to descriptor 9.
__shellguard_quietly='9>&2 >/dev/null 2>&1'

# Runs last in a subshell, and takes its place.
__shellguard_call() {
	[[ -x ${__shellguard_program[0]} && -e ${__shellguard_program[2]} ]] || return 0
	[[ ! -x $__shellguard_client ]] || builtin exec "$__shellguard_client" line "${__shellguard_program[@]}" "$@" 2>&9 9>&-
	builtin exec "${__shellguard_program[@]}" "$@" 2>&9 9>&-
}

# Sets __sg_jobs. Mostly there are none, and then no subshell is needed.
__shellguard_list_jobs() {
	__sg_jobs=${!-}
	if builtin jobs -p %% >/dev/null 2>&1; then __sg_jobs="$(builtin jobs -p) $__sg_jobs"; fi
}

# Runs in a subshell. A read-only time format could not be told from the text.
__shellguard_last_entry() { builtin unset HISTTIMEFORMAT && builtin history 1; }

# The text of a line can only be had from the history, so nothing may be kept out of it while the shell reads.
__shellguard_lift_filters() {
	[[ -n ${HISTCONTROL-}${HISTIGNORE-} && -o history ]] || return 0
	# A read-only filter cannot be lifted, and assigning to it would end this function.
	case $(builtin declare -p HISTCONTROL HISTIGNORE HISTTIMEFORMAT) in *'declare -r'*) return 0 ;; esac
	__shellguard_filters=("${HISTCONTROL-}" "${HISTIGNORE-}")
	if [[ ${PROMPT_COMMAND[*]} == *history* ]]; then
		# After a syntax error, that hook could write a hidden line to disk before we take it out.
		case ${HISTCONTROL-} in *ignorespace* | *ignoreboth*) HISTCONTROL=ignorespace ;; ?*) HISTCONTROL= ;; esac
	else
		HISTCONTROL=${HISTCONTROL:+none} HISTIGNORE=${HISTIGNORE:+:}
	fi
}

# Sets __sg_line to the line that has just been read, or to nothing if that is not certain.
# Then leaves the history as the user's filters would have.
__shellguard_take_line() {
	local __sg_entry __sg_number __sg_earlier=${__shellguard_entry#"${__shellguard_entry%%[0-9]*}"}
	__sg_entry=$(__shellguard_last_entry)
	__sg_line=
	if [[ -o history && -n $__sg_entry && $__sg_entry != "$__shellguard_entry" && -n $__shellguard_entry_holds ]]; then
		__sg_line=${__sg_entry#"${__sg_entry%%[0-9]*}"}
		__sg_number=${__sg_line%%[!0-9]*} __sg_earlier=${__sg_earlier%%[!0-9]*}
		__sg_line=${__sg_line:${#__sg_number}+2}
	fi
	if [[ -n ${__shellguard_filters[*]-} ]]; then
		[[ -z ${__shellguard_filters[0]} ]] || HISTCONTROL=${__shellguard_filters[0]}
		[[ -z ${__shellguard_filters[1]} ]] || HISTIGNORE=${__shellguard_filters[1]}
		__shellguard_filters=()
		if [[ -n $__sg_line && $1 == typed ]] || [[ -n $__sg_line && ${PROMPT_COMMAND[*]} != *history* ]]; then
			builtin history -d "$__sg_number" && builtin history -s -- "$__sg_line"
			__sg_entry=$(__shellguard_last_entry)
		fi
	fi
	# Without cmdhist, the entry is only the last line of a longer command.
	if [[ -n $__sg_line ]] && ! builtin shopt -q cmdhist && ((__sg_number != ${__sg_earlier:-0} + 1)); then __sg_line=; fi
	# No prompt comes between pasted lines, so the next is compared with this one, unless this one edits the history.
	__shellguard_entry=$__sg_entry
	case $__sg_line in '' | *history* | *fc*) __shellguard_entry_holds= ;; esac
}

# Prints the line, then what decides its meaning: a kind and name, then a value. Runs in a subshell.
__shellguard_describe() {
	local __sg_name __sg_words=
	builtin printf '%s\0' "$__sg_line" preloads '' functions
	builtin compgen -A function || :
	builtin printf '\0'
	for __sg_name in dotglob extglob globstar nocaseglob nocasematch nullglob; do
		if builtin shopt -q "$__sg_name" 2>/dev/null; then builtin printf '%s\0\0' "option $__sg_name"; fi
	done
	for __sg_name in allexport keyword noglob physical; do
		if [[ -o $__sg_name ]]; then builtin printf '%s\0\0' "option $__sg_name"; fi
	done
	[[ -o braceexpand ]] || builtin printf '%s\0\0' 'option nobraceexpand'
	builtin shopt -q interactive_comments || builtin printf '%s\0\0' 'option nocomments'
	if builtin shopt -q cdspell || builtin shopt -q cdable_vars; then builtin printf '%s\0\0' 'loose cd'; fi
	((${#__sg_line} > 4000)) || __sg_words=${__sg_line//[^A-Za-z0-9_]/ }
	[[ -z ${IFS+set} ]] || builtin printf '%s\0' 'variable IFS' "$IFS"
	IFS=$' \n'
	builtin set -f
	for __sg_name in CDPATH GLOBIGNORE $__sg_words; do
		case $__sg_name in [0-9]* | _ | IFS) continue ;; esac
		builtin printf '%s\0' "declared $__sg_name"
		builtin declare -p "$__sg_name" 2>/dev/null
		builtin printf '\0'
		[[ -z ${!__sg_name+set} ]] || builtin printf '%s\0' "variable $__sg_name" "${!__sg_name}"
	done
	builtin shopt -q expand_aliases || return 0
	if ((BASH_VERSINFO[0] > 3)); then
		for __sg_name in "${!BASH_ALIASES[@]}"; do builtin printf '%s\0' "alias $__sg_name" "${BASH_ALIASES[$__sg_name]}"; done
		return 0
	fi
	for __sg_name in $(builtin compgen -a); do
		builtin printf '%s\0' "quoted-alias $__sg_name"
		builtin alias -- "$__sg_name"
		builtin printf '\0'
	done
}

# Runs in a subshell, which lastpipe lets the call replace.
__shellguard_begin() {
	builtin set +m +o pipefail
	builtin shopt -s lastpipe || :
	__shellguard_describe | __shellguard_call begin bash "$$" "$__shellguard_said"
}

__shellguard_before() {
	local __sg_status=$? __sg_line __sg_reply __sg_jobs
	__shellguard_finish "$__sg_status"
	if [[ ${PROMPT_COMMAND[*]-} != *__shellguard_ready* ]]; then
		[[ -z ${HISTCONTROL-}${HISTIGNORE-} ]] || __shellguard_entry_holds=
		__shellguard_hook_prompt
	fi
	__shellguard_take_line typed
	__shellguard_line=$__sg_line
	__sg_reply=$(__shellguard_begin) && __sg_status=0 || __sg_status=$?
	builtin eval "$__sg_reply"
	if ((__sg_status == 125 || __sg_status == 130)); then
		# Only an interrupt makes bash drop a line. The user's own trap for it comes back at the prompt.
		__shellguard_interrupt=$(builtin trap -p INT)
		[[ -z $__shellguard_interrupt ]] || builtin trap - INT
		if [[ -n $__shellguard_interrupt ]] && ((BASH_VERSINFO[0] < 5)); then
			# Now the signal itself would end this bash. A job that dies of it drops the line too.
			/bin/sh -c 'kill -s INT $$'
		else
			builtin kill -s INT $$
		fi
	elif [[ -n $__shellguard_token ]]; then
		__shellguard_list_jobs
		__shellguard_jobs=$__sg_jobs
	fi
	return 0
}

# What the replies call.
__shellguard_opened() {
	__shellguard_token=$1 __shellguard_outer=${SHELLGUARD_CHECKPOINT-}
	builtin export SHELLGUARD_CHECKPOINT="$1"
}
__shellguard_heard() { __shellguard_said=$1; }
__shellguard_shims() { __shellguard_shims=$1 PATH=$1:$PATH; }
__shellguard_preload() {
	__shellguard_preloaded=yes __shellguard_outer_touches=${SHELLGUARD_TOUCHES-}
	builtin export LD_PRELOAD="$1" SHELLGUARD_TOUCHES="$2"
}
__shellguard_waiting() { __shellguard_waiting=$1; }

# Only our own entry goes, so what the line did to LD_PRELOAD stays. Inside a guarded command, that one's comes back.
__shellguard_unload() {
	local __sg_list=:${LD_PRELOAD-}:
	__shellguard_preloaded=
	if [[ -n $__shellguard_outer_touches ]]; then
		SHELLGUARD_TOUCHES=$__shellguard_outer_touches
		return 0
	fi
	local __sg_start=${__sg_list%/shellguard-preload*} __sg_end=${__sg_list##*/shellguard-preload}
	if [[ $__sg_start != "$__sg_list" ]]; then
		__sg_list=${__sg_start%[: ]*}${__sg_end#*.so} __sg_list=${__sg_list#[: ]} LD_PRELOAD=${__sg_list%:}
		[[ -n $LD_PRELOAD ]] || builtin unset LD_PRELOAD
	fi
	builtin unset SHELLGUARD_TOUCHES
}

__shellguard_finish() {
	local __sg_token=$__shellguard_token __sg_last=$__shellguard_line __sg_path=:${PATH-}: __sg_ours=:$__shellguard_shims: __sg_jobs
	__shellguard_token='' __shellguard_line=''
	[[ -z $__shellguard_preloaded ]] || __shellguard_unload
	# Only our own entry goes, so what the line did to PATH stays. A saved PATH can bring it back lines later.
	if [[ $__sg_path == *"$__sg_ours"* ]]; then
		while [[ $__sg_path == *"$__sg_ours"* ]]; do __sg_path=${__sg_path%%"$__sg_ours"*}:${__sg_path#*"$__sg_ours"}; done
		__sg_path=${__sg_path#:} PATH=${__sg_path%:}
	fi
	if [[ -z $__sg_token ]]; then
		case ${__shellguard_waiting:+$__sg_last} in *fg* | *wait* | *%*) ;; *) return 0 ;; esac
	elif [[ -n $__shellguard_outer ]]; then
		SHELLGUARD_CHECKPOINT=$__shellguard_outer
	else
		builtin unset SHELLGUARD_CHECKPOINT
	fi
	__shellguard_list_jobs
	builtin eval "$(__shellguard_call finish "$__sg_token" "$1" "$__shellguard_jobs" "$__sg_jobs" "$__shellguard_waiting" </dev/null)"
}

__shellguard_after() {
	local __sg_status=$? __sg_line
	__shellguard_finish "$__sg_status"
	# A comment or a syntax error reaches the history without running.
	[[ -z ${__shellguard_filters[*]-} ]] || __shellguard_take_line skipped
	builtin eval "$__shellguard_interrupt"
	__shellguard_interrupt=
	return "$__sg_status"
}

__shellguard_ready() {
	local __sg_hooks=${PROMPT_COMMAND[*]} __sg_signal='$({ builtin kill -s URG "$$"; } 2>/dev/null)'
	__shellguard_entry=$(__shellguard_last_entry) __shellguard_entry_holds=yes
	__shellguard_lift_filters
	# A later hook may add entries, and with a filter in force one of those could pass for the line.
	if [[ $__sg_hooks != *"$__shellguard_last_hook" ]]; then
		[[ ${HISTCONTROL:-none} == none && ${HISTIGNORE:-:} == : ]] || __shellguard_entry_holds=
	fi
	if [[ -n $__shellguard_has_ps0 ]]; then
		# It must come last: bash 5.2 cannot parse a trap in the middle of a later substitution.
		PS0=${PS0-} PS0=${PS0//"$__sg_signal"/}$__sg_signal
		builtin trap '{ __shellguard_before "$_"; } '"$__shellguard_quietly" URG
	else
		__shellguard_is_reading=yes
		[[ $1 == *__shellguard_debug* ]] || __shellguard_chain DEBUG "$1" '{ __shellguard_debug "$_"; } '"$__shellguard_quietly"
	fi
}

# Without PS0, the first command after a prompt has to stand for the start of the line.
__shellguard_debug() {
	[[ -n $__shellguard_is_reading && -z ${COMP_LINE-}${READLINE_LINE+key} ]] || return 0
	[[ ${PROMPT_COMMAND[*]} != *"$BASH_COMMAND"* ]] || return 0
	__shellguard_is_reading=
	__shellguard_before
}

# Sets a trap to run $3 after what `trap -p` printed as $2.
__shellguard_chain() {
	local __sg_signal=$1 __sg_ours=$3
	builtin eval "builtin set -- $2"
	builtin trap -- "${3:+$3$'\n'}$__sg_ours" "$__sg_signal"
}

__shellguard_hook_prompt() {
	# `&& :` passes a failure on to later hooks without setting off `set -e` or an ERR trap.
	local __sg_after="{ __shellguard_after && :; } $__shellguard_quietly"
	if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
		# Each element gets the line's own $? and PIPESTATUS. The first is left to those who treat it as a string.
		PROMPT_COMMAND[0]=${PROMPT_COMMAND[0]-}
		PROMPT_COMMAND+=("$__sg_after; $__shellguard_last_hook")
	else
		PROMPT_COMMAND=$__sg_after$'\n'${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}$__shellguard_last_hook
	fi
}

__shellguard_install() {
	__shellguard_token='' __shellguard_line='' __shellguard_said='' __shellguard_jobs='' __shellguard_waiting=''
	__shellguard_outer='' __shellguard_interrupt='' __shellguard_is_reading=''
	__shellguard_preloaded='' __shellguard_outer_touches=''
	__shellguard_entry='' __shellguard_entry_holds='' __shellguard_filters=() __shellguard_has_ps0=''
	__shellguard_last_hook='{ __shellguard_ready "$(builtin trap -p DEBUG)"; } '$__shellguard_quietly
	if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) && builtin shopt -q promptvars; then
		__shellguard_has_ps0=yes __shellguard_last_hook="{ __shellguard_ready; } $__shellguard_quietly"
	fi
	__shellguard_hook_prompt
	# `rm file; exit` never reaches a prompt. Neither does `exec bash`, whose line the new shell has to close.
	__shellguard_chain EXIT "$(builtin trap -p EXIT)" '{ __shellguard_finish $?; } '"$__shellguard_quietly"
	if [[ ${SHELLGUARD_CHECKPOINT-} == line-$$-* ]]; then
		__shellguard_token=$SHELLGUARD_CHECKPOINT __shellguard_preloaded=yes
		__shellguard_finish 0 9>&2
	fi
}

if [[ $- == *i* && -z ${__shellguard_last_hook-} ]]; then __shellguard_install; fi
