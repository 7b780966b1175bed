"""Where later commands took a path over, a command's own change to it ends where theirs began.

That may be all of it: the library in an agent or a shell also sees what the guarded commands inside it do.
"""

from typing import NamedTuple

from shellguard.store.journal import Journal
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State, same


class _Takeover(NamedTuple):
    start: State | None
    end: State | None
    # The first of those commands ran inside this one, or in its session.
    is_inner: bool


def until_handed_on(
    journal: Journal, checkpoint: Checkpoint, others: list[Checkpoint], changes: dict[str, Change]
) -> dict[str, Change]:
    result = changes.copy()
    for path, (start, end, is_inner) in _takeovers(journal, checkpoint, others).items():
        if (own := changes.get(path)) is None or own.author != "named" or not same(own.after, end):
            continue
        if same(own.before, start):
            if is_inner:
                del result[path]
        elif start and not start.gap and _was_written_after(start, own.before, checkpoint):
            result[path] = own._replace(after=start)
    return result


def _takeovers(journal: Journal, checkpoint: Checkpoint, others: list[Checkpoint]) -> dict[str, _Takeover]:
    found: dict[str, _Takeover] = {}
    for other in sorted((other for other in others if other.id > checkpoint.id), key=lambda other: other.id):
        is_inner = other.parent == checkpoint.token or bool(other.session and other.session == checkpoint.session)
        for path, before, after, author, *_ in journal.changes(other.id):
            if author == "named" or (is_inner and author != "witness"):
                found[path] = found.get(path, _Takeover(before, after, is_inner))._replace(end=after)
    return found


def _was_written_after(state: State, first: State | None, checkpoint: Checkpoint) -> bool:
    """A command that began later may still have come to the path first."""
    return state.mtime_ns >= checkpoint.started * 1e9 and (first is None or state.mtime_ns > first.mtime_ns)
