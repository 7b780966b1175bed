# The end of every shim: find the real program, and run it directly or through shellguard.
# For a call that needs no saving, the preload library does the same without a shell (shims/native/shortcut.c).
# Names start with sg_, because assigning to a variable that the caller exported would change the program's environment.

# Sets sg_real to the next program of this name on PATH: the first one after the shim's folder, else one before it.
# A wrapper that searches PATH in the same way comes back here, so what has been tried is remembered and skipped.
sg_find_real() {
	sg_real='' sg_earlier='' sg_tried='' sg_passed=''
	IFS=:
	for sg_folder in ${PATH-} /usr/bin /bin; do
		sg_file=${sg_folder:-.}/$sg_name
		if [ ! -f "$sg_file" ] || [ ! -x "$sg_file" ]; then
			continue
		elif [ "$sg_file" -ef "$0" ]; then
			sg_passed=yes
			continue
		elif [ -e "${sg_folder:-.}/.shellguard-shims" ]; then
			continue
		fi
		case :${SHELLGUARD_SHIM_TRIED-}: in
		*:"$sg_file":*)
			sg_is_shim "$sg_file" || sg_tried=$sg_file
			continue
			;;
		esac
		if [ -n "$sg_passed" ]; then
			sg_real=$sg_file
			break
		fi
		sg_earlier=${sg_earlier:-$sg_file}
	done
	unset IFS
	sg_real=${sg_real:-${sg_earlier:-$sg_tried}}
}

sg_is_shim() {
	{ read -r sg_line && read -r sg_line; } 2>/dev/null <"$1" && [ "$sg_line" = '# shellguard shim' ]
}

sg_run_real() {
	# These hand PATH to their children.
	case $sg_name in git | crontab | docker* | podman*) exec "$sg_real" "$@" ;; esac
	# The others put argv[0] in their messages, and a search of PATH is the only way for sh to set it.
	PATH=${sg_real%/*}${PATH:+:$PATH}
	exec "$sg_name" "$@"
}

sg_is_installed() {
	[ -f "$sg_start" ] && [ -e "$sg_stdlib" ] && [ -x "$sg_python" ]
}

sg_run_python() {
	# After exec there is no way back, so make sure that this Python can start.
	if sg_is_installed && "$sg_python" -V </dev/null >/dev/null 2>&1; then
		exec "$sg_python" -I "$sg_start" "$sg_site" "$sg_store" "$sg_real" "$@"
	fi
	if [ -t 2 ]; then echo "shellguard: it is gone or broken, so $sg_name runs without undo; to stop this message, remove ${0%/*}" >&2; fi
	unset SHELLGUARD_SHIM_ENVIRONMENT SHELLGUARD_HANDED
	sg_run_real "$@"
}

# The native client comes back here when it hands over.
if [ "${1-}" = --shellguard-handed ]; then
	sg_real=$3
	shift 3
	sg_run_python "$@"
fi
set -f
sg_find_real
if [ -z "$sg_real" ]; then
	echo "$sg_name: command not found" >&2
	exit 127
fi
case :${SHELLGUARD_SHIM_TRIED-}: in
*:"$sg_real":*) ;;
*) export SHELLGUARD_SHIM_TRIED="${SHELLGUARD_SHIM_TRIED:+$SHELLGUARD_SHIM_TRIED:}$sg_real" ;;
esac
case ${SHELLGUARD_ENABLED-} in false | no | off | 0) sg_run_real "$@" ;; esac
# Under --deep, a supervisor saves whatever the real program changes.
if [ -n "${SHELLGUARD_TRACED-}" ] && [ -d "/proc/$SHELLGUARD_TRACED" ]; then sg_run_real "$@"; fi
if sg_is_safe "$@"; then sg_run_real "$@"; fi
# Under sudo, saving would leave root's files in the user's store.
if [ ! -O "$0" ]; then sg_run_real "$@"; fi

# sh drops exported functions and variables with odd names. git's hooks may need them, and Linux still has them.
if [ "$sg_name" = git ] && [ -r /proc/$$/environ ]; then
	sg_environment=$(command -p od -An -v -tx1 /proc/$$/environ 2>/dev/null) || sg_environment=''
	if [ ${#sg_environment} -lt 100000 ]; then export SHELLGUARD_SHIM_ENVIRONMENT="$sg_environment"; fi
fi
if [ -x "$sg_client" ] && sg_is_installed; then
	exec "$sg_client" shim /bin/sh ${sg_flag:+"$sg_flag"} "$0" --shellguard-handed "$sg_store" "$sg_real" "$@"
fi
sg_run_python "$@"
