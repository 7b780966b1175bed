"""Does the writing that the resident process has put off so as to answer sooner."""

from contextlib import suppress

from shellguard.errors import StoreError
from shellguard.store import open_store
from shellguard.system.backlog import BACKLOG
from shellguard.system.bugs import record_bug

_QUIET_SECONDS = 1
_MOST_STAGED = 32


def keep_up(home: str) -> None:
    is_behind = False
    while True:
        has_news = BACKLOG.wait(_QUIET_SECONDS)
        try:
            if has_news or is_behind:
                is_behind = has_news
                catch_up(home, is_quiet=not has_news)
        except Exception as error:
            record_bug(error, {"SHELLGUARD_HOME": home})


def catch_up(home: str, *, is_quiet: bool) -> None:
    """What fails here is safe in the journal, and the next command or collection tries again."""
    with suppress(StoreError, OSError), open_store(home, may_create=False) as store:
        store.sync_journal()
        # Otherwise it would compete with the next command.
        if is_quiet or len(store.staged.keys()) > _MOST_STAGED:
            store.unstage()
