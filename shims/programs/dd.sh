sg_is_safe() {
	for sg_word; do
		case $sg_word in of=*) sg_writable "${sg_word#of=}" || return 1 ;; esac
	done
}
