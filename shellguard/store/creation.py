"""Makes a store on first use."""

import os

from shellguard.store import disk
from shellguard.store.journal.migration import new_journal
from shellguard.store.version import check_format, journal_path, write_format


def create(home: str) -> None:
    """Make whatever is missing. The format file comes last, so a creation that was cut off is simply done again."""
    os.chmod(home, 0o700)
    with disk.locked(f"{home}/locks/create"):
        if not os.path.exists(f"{home}/store"):
            _create_repository(f"{home}/store", f"{home}/tmp")
        if not os.path.exists(journal_path(home)) and check_format(home):
            from shellguard.store.journal.recovery import replace_lost_journal

            replace_lost_journal(home)
        if not os.path.exists(journal_path(home)):
            with new_journal(home) as (temporary, _):
                pass
            disk.rename(temporary, journal_path(home))
            disk.sync_path(home)
        if not check_format(home):
            write_format(home)


def _create_repository(path: str, scratch: str) -> None:
    from dulwich.repo import Repo

    temporary = os.path.join(scratch, os.urandom(12).hex())
    with Repo.init_bare(temporary, mkdir=True, default_branch=b"main") as repository:
        config = repository.get_config()
        # Only the journal knows which objects are needed, so stock git must never prune any.
        config.set(b"gc", b"auto", b"0")
        config.set(b"gc", b"pruneExpire", b"never")
        config.write_to_path()
    for name in ("HEAD", "config", "objects", ""):
        disk.sync_path(os.path.join(temporary, name))
    disk.rename(temporary, path)
