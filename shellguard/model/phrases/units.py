"""Why a repository or a database is kept whole."""

from shellguard.model.remark import Phrase

MEMBER_FALLS_SHORT = Phrase("member-falls-short", "{name}: {why}")
WRITTEN_SINCE = Phrase("written-since", "written to since")

GIT_AT_WORK = Phrase("git-at-work", "git is at work in it (index.lock exists)")
REF_MOVED = Phrase("ref-moved", "{name} has moved since, so the git state is kept whole")
GIT_FILE_CHANGED = Phrase("git-file-changed", "{name} has changed since, so the git state is kept whole")
GIT_FILE_NEWER = Phrase("git-file-newer", "{name} is newer than the command, so the git state is kept whole")
BRANCH_TAKEN_UP = Phrase("branch-taken-up", "{name} has been checked out since, so the git state is kept whole")
REF_IN_THE_WAY = Phrase("ref-in-the-way", "{name} would clash with another ref, so the git state is kept whole")
REFS_NOT_SEPARABLE = Phrase(
    "refs-not-separable", "its reftable has changed since, and this command's part cannot be taken out of it"
)
SHARED_INDEX_DROPPED = Phrase("shared-index-dropped", "git has since dropped {name}, which its index needs")
COMMITS_DROPPED = Phrase("commits-dropped", "git has since dropped the commits that its refs pointed at")

USED_SINCE = Phrase("used-since", "it has been used since ({name} has changed), so it is kept whole")
NOT_SAVED_WHOLE = Phrase(
    "not-saved-whole", "it has been used since, and there is no sound copy of all of it to go back to"
)
PARTNER_KEPT = Phrase("partner-kept", "it belongs with {path}, which is kept")
IN_USE_BY = Phrase("in-use-by", "{server} is using it; stop that server first")
PID_FILE_LEFT = Phrase(
    "pid-file-left",
    "its {name} says that a server is using it; stop that server first, or if it has crashed, start and stop it",
)
