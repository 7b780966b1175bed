# The queries that prompts, editors and builds make all the time. Python judges the rest.
sg_is_safe() {
	while :; do
		case ${1-}:${2-} in
		-C:?* | --git-dir:?* | --work-tree:?* | -c:color.* | -c:core.quote[pP]ath=* | -c:log.* | -c:status.*) shift 2 ;;
		--no-pager:* | -P:* | --no-optional-locks:* | --literal-pathspecs:* | --git-dir=* | --work-tree=*) shift ;;
		*) break ;;
		esac
	done
	case ${1-} in
	'' | --version | version | --exec-path | status | rev-parse | describe | ls-files | ls-tree | cat-file | merge-base | \
		name-rev | for-each-ref | show-ref | check-ignore | check-attr | check-ref-format | var | count-objects)
		return 0
		;;
	log | show | diff | blame | grep | shortlog | rev-list | diff-tree | diff-files | diff-index)
		for sg_word; do
			case $sg_word in --ou* | --op* | --ext-* | -O* | -[!-]*O*) return 1 ;; esac
		done
		return 0
		;;
	esac
	case $#:$1:${2-}:${3-} in
	1:branch:* | 1:tag:* | 1:remote:* | 2:remote:-v: | 3:remote:get-url:* | 2:stash:list: | 2:worktree:list:) return 0 ;;
	2:branch:--show-current: | 2:branch:--no-color: | 2:branch:--list: | 2:branch:-[arv]: | 2:branch:-vv:) return 0 ;;
	2:symbolic-ref:HEAD: | 3:symbolic-ref:-q:HEAD | 3:symbolic-ref:--quiet:HEAD | 3:symbolic-ref:--short:HEAD) return 0 ;;
	2:config:-l: | 2:config:--list: | 2:config:[a-z]*.* | 3:config:--bool:[a-z]*.* | 3:config:--get*:[!-]*) return 0 ;;
	esac
	[ "$*" = 'symbolic-ref --short -q HEAD' ] || [ "$*" = 'symbolic-ref -q --short HEAD' ]
}
