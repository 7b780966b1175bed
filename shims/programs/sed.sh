# sed is harmless unless it edits in place, or its script writes a file or runs a command.
sg_is_safe() {
	sg_in_place=''
	for sg_word; do
		case $sg_word in
		--expression=*) ! sg_may_act "${sg_word#*=}" || return 1 ;;
		--i*) sg_in_place=yes ;;
		--*) ;;
		-*)
			# Letters after -e, -f or -l are its value.
			case ${sg_word%%[efl]*} in *[iI]*) sg_in_place=yes ;; esac
			! sg_may_act "${sg_word#*e}" || return 1
			;;
		*) ! sg_may_act "$sg_word" || return 1 ;;
		esac
	done
	[ -z "$sg_in_place" ] || sg_edits_are_covered "$@"
}

# Looks for `w FILE`, `e COMMAND` and the same flags of `s`. To parse the script here would cost more than sed does.
sg_may_act() {
	case ";$1" in *[!A-Za-z_-][wW][\ /.]* | *[!A-Za-z_\ -][gpI][wW][\ /.]* | *[\;\{0-9\$/"$sg_nl"]e\ * | *\;\ e\ *) return 0 ;; esac
	case $1 in e | *s[/\|,#]*[/\|,#]e | *s[/\|,#]*[/\|,#]ge | *s[/\|,#]*[/\|,#]eg) return 0 ;; esac
	return 1
}

sg_edits_are_covered() {
	sg_next=script sg_suffix=''
	for sg_word; do
		case $sg_next:$sg_word in
		script:-e | files:-e) sg_next=value ;;
		value:*) sg_next=files ;;
		script:-[Enrsz] | script:-i | script:-Ei | script:-ri | script:--in-place | files:-i) ;;
		script:-i.*[/*]*) return 1 ;;
		script:-i.*) sg_suffix=${sg_word#-i} ;;
		*:-* | script:.*) return 1 ;;
		# An empty word is the suffix to BSD and the script to GNU, so whatever follows may be a file.
		script:) sg_next=files ;;
		script:*) sg_next=only-files ;;
		*)
			sg_next=only-files
			[ "$sg_word" != /dev/null ] && sg_writable "$sg_word" && sg_writable "$sg_word$sg_suffix" || return 1
			;;
		esac
	done
}
