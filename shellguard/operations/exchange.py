"""What `export` and `import` share: which checkpoints travel, and which of their files."""

from collections.abc import Sequence

from shellguard.errors import NothingToDo, UsageError
from shellguard.resources.context import Context
from shellguard.store.exchange.manifest import Parcel, has_copy
from shellguard.store.records import Checkpoint
from shellguard.store.state import State


def choose(checkpoints: list[Checkpoint], ids: Sequence[int], session: str | None) -> list[Checkpoint]:
    """From checkpoints that are oldest first."""
    if unknown := set(ids) - {checkpoint.id for checkpoint in checkpoints}:
        raise NothingToDo(f"there is no finished checkpoint {min(unknown)}")
    if session is not None:
        names = [found.session for found in checkpoints if found.session]
        matching = {name for name in names if name.startswith(session)}
        matching = {session} if session in matching else set(names[-1:]) if session == "last" else matching
        if len(matching) > 1:
            raise UsageError(f"several sessions start with {session!r}: {', '.join(sorted(matching)[:5])}")
        if not matching:
            raise NothingToDo(f"no session starts with {session!r}")
        checkpoints = [found for found in checkpoints if found.session in matching]
    return [found for found in checkpoints if not ids or found.id in ids]


def without_excluded(context: Context, parcel: Parcel) -> tuple[Parcel, set[str]]:
    """A pattern that was added after a file was saved still keeps it from travelling."""
    is_excluded, found = context.excluded, set()

    def withhold(path: str, state: State) -> State:
        if not (is_excluded and has_copy(state) and is_excluded(path)):
            return state
        found.add(path)
        return state._replace(content="", gap="excluded", xattrs=())

    return parcel.map_states(withhold), found
