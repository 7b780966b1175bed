# Proves, without starting a process, that the running command has saved a path already or made it itself.
# The facts come from its cover file, which shellguard/capture/cover.py writes. Any doubt is a "no".

sg_nl='
'
sg_covers=$sg_store/covers sg_cover=''

sg_load_cover() {
	[ -z "$sg_cover" ] || return 0
	# An agent's hook cannot set the variable, so its command is found by session. The newer command is the inner one.
	sg_own=$sg_covers/${SHELLGUARD_CHECKPOINT-}
	sg_hooked=${SHELLGUARD_SESSION:-${CODEX_SESSION_ID:-${CODEX_THREAD_ID:-${HERMES_SESSION_ID-}}}}
	sg_hooked=$sg_covers/session.${sg_hooked:-${COPILOT_AGENT_SESSION_ID:-${CLAUDE_CODE_SESSION_ID-}}}
	if [ -f "$sg_hooked" ] && { [ ! -f "$sg_own" ] || [ ! "$sg_own" -nt "$sg_hooked" ]; }; then sg_own=$sg_hooked; fi
	case ${sg_own#"$sg_covers"/} in '' | */*) return 1 ;; esac
	sg_token='' sg_owner='' sg_roots='' sg_temporary='' sg_gaps='' sg_older=''
	# `command` keeps the shell alive if the command has just ended and the file is gone.
	command . "$sg_own" 2>/dev/null || return 1
	[ -z "$sg_owner" ] || kill -0 "$sg_owner" 2>/dev/null || return 1
	cd -P . 2>/dev/null || return 1
	sg_cover=$sg_covers/$sg_token
}

# Sets sg_path to the absolute name of $1, with no symlink among its parents.
sg_resolve() {
	case $1 in
	'' | *"$sg_nl"*) return 1 ;;
	/*) sg_path='' ;;
	*) sg_path=${PWD%/} ;;
	esac
	sg_linked=''
	IFS=/
	# A final slash makes the program follow a symlink, as a final dot does.
	case $1 in */) set -- "$1." ;; esac
	for sg_part in $1; do
		if [ -L "$sg_path" ]; then sg_linked=yes; fi
		if [ -n "$sg_linked" ]; then sg_find_known_folder; fi
		case $sg_part in
		'' | .) ;;
		..) sg_path=${sg_path%/*} ;;
		*) sg_path=$sg_path/$sg_part ;;
		esac
		if [ -n "$sg_linked" ] && [ "$sg_part" = .. ]; then break; fi
	done
	unset IFS
	[ -z "$sg_linked" ]
}

# A way through symlinks is fine if it arrives at a folder whose real name is known, as /tmp does on macOS.
sg_find_known_folder() {
	IFS=$sg_nl
	for sg_known in $sg_roots $sg_temporary; do
		if [ "$sg_path" -ef "$sg_known" ]; then sg_path=$sg_known sg_linked=''; fi
	done
}

# Whether $1 and all below it may be removed, moved or replaced.
sg_covered() {
	sg_load_cover && sg_resolve "$1" || return 1
	! sg_gap_starts "$sg_path/" || return 1
	sg_above=$sg_path
	while [ -n "$sg_above" ]; do
		sg_below=$sg_above sg_above=${sg_above%/*}
		! sg_gap_starts "$sg_below$sg_nl" || return 1
		case $sg_roots in *"$sg_nl$sg_above$sg_nl"*)
			case $sg_path/ in */.git/*) return 1 ;; *) return 0 ;; esac
			;;
		esac
		case $sg_temporary in *"$sg_nl$sg_above$sg_nl"*) if sg_is_new "$sg_below"; then return 0; fi ;; esac
	done
	return 1
}

# Whether a path that the snapshot left out starts with $1. The disks of macOS, where sh is bash, ignore case.
sg_gap_starts() {
	[ -z "${BASH_VERSINFO-}" ] || shopt -s nocasematch
	case $sg_gaps in *"$sg_nl$1"*) sg_status=0 ;; *) sg_status=1 ;; esac
	[ -z "${BASH_VERSINFO-}" ] || shopt -u nocasematch
	return "$sg_status"
}

# Whether an entry of a temporary folder was made after the command began.
sg_is_new() {
	[ -n "$sg_older" ] || command . "$sg_cover.older" 2>/dev/null || return 1
	case $sg_older in '' | *"$sg_nl$1$sg_nl"*) return 1 ;; esac
	[ ! -e "$1" ] || { [ -O "$1" ] && [ ! "$1" -ot "$sg_cover" ]; }
}

sg_exists() {
	[ -e "$1" ] || [ -L "$1" ]
}

# Whether $1 may be opened for writing. A symlink leads elsewhere, and a database may be in use.
sg_writable() {
	[ "$1" != /dev/null ] || return 0
	if sg_exists "$1"; then
		case $1 in *.db | *.sqlite | *.sqlite3) return 1 ;; esac
		[ -f "$1" ] && [ ! -L "$1" ] && [ ! -e "$1-wal" ] || return 1
	fi
	sg_covered "$1"
}
