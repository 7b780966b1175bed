"""A file that was held by a hard link goes back itself, at any size. The store must then let go of it."""

from collections.abc import Collection, Iterable

from shellguard.store import Store, disk
from shellguard.store.journal.references import references, rewrite
from shellguard.store.records import Change
from shellguard.store.state import RETURNED, State, file_id


def let_go(store: Store, keys: Collection[str]) -> None:
    """Otherwise the next write to the file would change what passes for a saved copy."""
    if keys:
        rewrite(store.journal, list(references(store.journal, set(keys))), lambda state: state._replace(gap=RETURNED))
        for key in keys:
            disk.remove(store.objects.path(key))


def take_again(store: Store, steps: Iterable[Change]) -> None:
    """A redo has removed files that had gone back, and so has saved them for the checkpoints that let go of them."""
    saved = {_version(step.before): step.before.content for step in steps if step.before and not step.before.gap}
    found = (r for r in references(store.journal, hashes_too=True) if f" {RETURNED} " in r.text)
    again = [reference for reference in found if saved.get(_version(reference.state))]
    rewrite(store.journal, again, lambda state: state._replace(content=saved[_version(state)], gap=""))


def _version(state: State) -> tuple[int, ...]:
    return *file_id(state), state.size, state.mtime_ns
