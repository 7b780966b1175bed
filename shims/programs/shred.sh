# Whoever shreds a file has to hear that a copy of it is kept.
sg_is_safe() {
	[ "$*" = --help ] || [ "$*" = --version ]
}
