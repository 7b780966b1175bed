sg_is_safe() {
	sg_is_size=''
	for sg_word; do
		case $sg_is_size:$sg_word in
		yes:*) sg_is_size='' ;;
		:-s | :--size) sg_is_size=yes ;;
		:-c | :-s?* | :--size=* | :--help | :--version) ;;
		:-*) return 1 ;;
		*) sg_writable "$sg_word" || return 1 ;;
		esac
	done
}
