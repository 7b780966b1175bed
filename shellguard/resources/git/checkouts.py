"""Keeps a restore from taking a branch or its git directory from under a work tree."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.gitrepo.heads import Reader, checked_out
from shellguard.gitrepo.worktrees import pointers
from shellguard.resources.base import UnitCase, name_in
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import UNCHANGED, Verdict
from shellguard.store.state import State


def taken_up_since(
    case: UnitCase, verdicts: Mapping[str, Verdict], stacked: Iterable[tuple[str, bytes | None]]
) -> str | None:
    """The branch that the command made and the user has switched to. Removing it would leave a HEAD on nothing.

    `stacked` are the refs in reftables, with the values that they go back to.
    """
    going = {name for name, verdict in verdicts.items() if verdict.result == "removed" and name.startswith("refs/")}
    going.update(name for name, value in stacked if value is None)
    if not going:
        return None
    draft = case.draft

    def afterwards(path: str) -> State | None:
        verdict = verdicts.get(name_in(case.root, path), UNCHANGED)
        return verdict.goal if verdict.acts else draft.state(path, State("file"))

    git_dirs = [case.root]
    with suppress(OSError):
        git_dirs += draft.children(f"{case.root}/worktrees")
    for git_dir in git_dirs:
        if (branch := checked_out(git_dir, _reader(draft, afterwards))) in going:
            then = case.snapshot()
            # A work tree may have been on it before it had a commit.
            if f"{case.root}/HEAD" in then and checked_out(git_dir, _reader(draft, then.get)) != branch:
                return branch
    return None


def new_pointers(case: UnitCase) -> Iterator[str]:
    """The `.git` files of the work trees that the command added. They must stay if the git state does."""
    for git_dir, pointer in pointers(case.root).items():
        if (change := case.changes.get(git_dir)) and change.before is None and os.path.isfile(pointer):
            yield pointer


def _reader(draft: Draft, state_of: Callable[[str], State | None]) -> Reader:
    def read(path: str) -> bytes | None:
        with suppress(MissingCopy):
            return draft.read_whole(path, state) if (state := state_of(path)) else None
        return None

    return read
