# rm, unlink and rmdir change nothing but their operands, apart from `rmdir -p`.
sg_is_safe() {
	sg_options=yes
	for sg_word; do
		case $sg_options:$sg_word in
		yes:--) sg_options='' ;;
		*:-*p*) return 1 ;;
		yes:-?*) ;;
		*)
			# To BSD, every later word is a file.
			sg_options=''
			! sg_exists "$sg_word" || sg_covered "$sg_word" || return 1
			;;
		esac
	done
}
