# cp and mv, with the options that leave the meaning of the operands alone.
sg_is_safe() {
	while :; do
		case ${1-} in
		--help | --version) return 0 ;;
		-*[!adfHiLnPpRruv]*) return 1 ;;
		-?*) shift ;;
		*) break ;;
		esac
	done
	for sg_destination; do
		case $sg_destination in -*) return 1 ;; esac
	done
	sg_left=$#
	for sg_word; do
		sg_left=$((sg_left - 1))
		[ "$sg_left" -gt 0 ] || break
		# A missing source may appear, behind a symlink, as the earlier ones are moved.
		[ $# -eq 2 ] || sg_exists "$sg_word" || return 1
		[ "$sg_name" = cp ] || sg_covered "$sg_word" || return 1
		sg_target=$sg_destination
		if [ -d "$sg_destination" ]; then
			sg_word=${sg_word%/}
			sg_target=$sg_destination/${sg_word##*/}
		fi
		# mv replaces a name that cp would write to.
		[ "$sg_name:$sg_target" != mv:/dev/null ] && sg_writable "$sg_target" || return 1
	done
}
