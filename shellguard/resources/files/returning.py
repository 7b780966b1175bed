"""A file that was held by a hard link goes back itself, at any size. The store must then let go of it."""

import os
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import contextmanager, suppress

from shellguard.gitrepo.layout import has_object_name
from shellguard.store import Store, disk
from shellguard.store.content.objects import is_held
from shellguard.store.journal.references import Reference, give_gap, references, rewrite
from shellguard.store.records import Change
from shellguard.store.state import RETURNED, State, file_id


@contextmanager
def letting_go(store: Store, keys: Collection[str]) -> Iterator[None]:
    """The transaction that ends a restore. If the links stayed, the next write would change what passes for a copy."""
    with store.journal.transaction():
        yield
        if keys:
            give_gap(store.journal, keys, RETURNED)
    for key in keys:
        # What is left is collected.
        with suppress(OSError):
            disk.remove(store.objects.path(key))


def already_returned(store: Store, steps: Iterable[Change]) -> set[str]:
    """The keys of the files that a restore had put back by their links when it was cut off."""
    keys = set()
    for path, _, goal, *_ in steps:
        if goal and is_held(goal.content) and not has_object_name(os.fsencode(path)):
            with suppress(OSError):
                if os.path.samestat(os.lstat(path), os.lstat(store.objects.path(goal.content))):
                    keys.add(goal.content)
    return keys


def take_again(store: Store, steps: Iterable[Change], concerned: Container[int | None]) -> None:
    """To take a restore back removes files that had gone back, and so saves them for whatever let go of them.

    The checkpoints `concerned` know a file by its path too, since other restores may have given it a new inode.
    """
    by_path = {s.path: s.before for s in steps if s.before and s.before.content and not s.before.gap}
    by_inode = {file_id(copy): copy for copy in by_path.values()}
    copies: dict[Reference, State] = {}
    for found in (r for r in references(store.journal, hashes_too=True) if f" {RETURNED} " in r.text):
        state, namesake = found.state, by_path.get(found.path) if found.checkpoint in concerned else None
        for copy in (namesake, by_inode.get(file_id(state))):
            if copy and (copy.size, copy.mtime_ns) == (state.size, state.mtime_ns):
                copies[found] = copy
    by_key = {found.key: copy for found, copy in copies.items()}

    def with_copy(state: State) -> State:
        copy = by_key[state.content]
        return state._replace(content=copy.content, lines=copy.lines, gap="")

    rewrite(store.journal, copies, with_copy)
