# Only a call that may remove a volume has anything to save.
sg_is_safe() {
	case " $* " in
	*' volume rm '* | *' volume remove '* | *' volume prune '* | *' system prune '*) return 1 ;;
	*' down '*-v* | *' down '*-[!-]*v*) case "$sg_name $* " in *compose' '*) return 1 ;; esac ;;
	esac
}
