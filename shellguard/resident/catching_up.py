"""Does the writing that the resident process has put off so as to answer sooner."""

from contextlib import suppress

from shellguard.errors import StoreError
from shellguard.store import open_store
from shellguard.system.backlog import BACKLOG
from shellguard.system.bugs import record_bug

_QUIET_SECONDS = 1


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
        # After-states wait, since whoever comes straight after a command expects a store that holds still.
        if is_quiet or store.journal.open_checkpoints():
            store.unstage()
