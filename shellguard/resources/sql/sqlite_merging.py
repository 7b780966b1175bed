"""Takes one command's rows out of a SQLite file that has been written since."""

from collections.abc import Callable, Mapping

from shellguard.errors import MissingCopy
from shellguard.model.phrases.units import MEMBER_FALLS_SHORT
from shellguard.resources.base import UnitCase
from shellguard.resources.files.verdicts import UNCHANGED, Verdict
from shellguard.resources.sql.items import Edition, Revision, is_alike
from shellguard.resources.sql.merging import merge_database
from shellguard.resources.sql.sqlite_file import FAILURES, private_copy
from shellguard.store.state import State, same_content

# All three versions are held in memory.
MAX_MERGED_BYTES = 128 << 20


def files_at(root: str, states: Mapping[str, State | None], read: Callable[[str, State], bytes]) -> dict[str, bytes]:
    """The database and its logs, by suffix. The log's index is made again from the log."""
    present = {path: state for path, state in states.items() if state and not path.endswith("-shm")}
    return {path.removeprefix(root): read(path, state) for path, state in present.items()}


def revisions_between(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> dict[str, Revision]:
    old, new = _read(before), _read(after)
    pairs = {name: Revision(old.get(name), new.get(name)) for name in sorted({*old, *new})}
    return {name: pair for name, pair in pairs.items() if not is_alike(*pair)}


def _read(files: Mapping[str, bytes]) -> dict[str, Edition]:
    with private_copy(files) as copy:
        return copy.read()


def merge_sqlite(case: UnitCase) -> dict[str, Verdict] | None:
    """None where it cannot be done, as for a file that is encrypted, or was not saved."""
    try:
        return _merge(case)
    except (MissingCopy, *FAILURES):
        return None


def _merge(case: UnitCase) -> dict[str, Verdict] | None:
    root, draft, changes = case.root, case.draft, case.changes
    now = {path: draft.state(path, change.after, change.before) for path, change in changes.items()}
    sides = [{path: c.before for path, c in changes.items()}, {path: c.after for path, c in changes.items()}, now]
    if (present := now.get(root)) is None or any(_is_unfit(root, side) for side in sides):
        return None

    def read(path: str, state: State) -> bytes:
        if not state.gap or state is now[path]:
            return draft.read_whole(path, state)
        # A large file that the command did not change was not copied.
        if (own := now[path]) and same_content(own, state):
            return draft.read_whole(path, own)
        raise MissingCopy("it was not saved")

    changed = revisions_between(*(files_at(root, side, read) for side in sides[:2]))
    with private_copy(files_at(root, now, read)) as copy:
        items = copy.read()
        if _touches_virtual_table(changed, items):
            return None
        merged = merge_database(changed, items, "named", case.options)
        data = copy.write(items, merged.goals) if merged.goals else None
    verdicts = dict.fromkeys(changes, UNCHANGED)
    short = [each._replace(reason=MEMBER_FALLS_SHORT(name=name, why=each.reason)) for name, each in merged.kept.items()]
    if data is None:
        return verdicts | {root: short[0]} if short else verdicts
    verdicts |= {path: Verdict("removed") for path, state in now.items() if state}
    verdicts[root] = Verdict("merged", draft.make(present, data))
    # A report gives these under the file's own name.
    return verdicts | {f"{root}#{number}": verdict for number, verdict in enumerate(short)}


def _is_unfit(root: str, states: Mapping[str, State | None]) -> bool:
    present = [state for state in states.values() if state]
    is_plain = all(state.kind == "file" for state in present)
    return not states.get(root) or not is_plain or sum(state.size for state in present) > MAX_MERGED_BYTES


def _touches_virtual_table(changed: Mapping[str, Revision], items: Mapping[str, Edition]) -> bool:
    """A full-text index and its like keep their own structures in tables named after them. Those are no rows."""
    editions = [*items.items(), *((name, each) for name, pair in changed.items() for each in pair if each)]
    virtual = tuple(f"{name}_" for name, edition in editions if edition.item.kind == "virtual table")
    return any(f"{name}_".startswith(virtual) for name in changed)
