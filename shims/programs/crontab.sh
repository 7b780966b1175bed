# A listing changes nothing.
sg_is_safe() {
	case $#:${1-}:${3-} in 1:-l: | 3:-l:* | 3:-u:-l) return 0 ;; esac
	return 1
}
