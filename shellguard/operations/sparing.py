"""A rollback never moves what another work tree of the repository has checked out or committed."""

from collections.abc import Callable, Sequence

from shellguard.gitrepo.worktrees import private_refs, private_test, siblings
from shellguard.store.journal import Journal
from shellguard.store.journal.query import WORK, Query
from shellguard.store.records import Change, Checkpoint
from shellguard.system.paths import is_within


class OtherWorktrees:
    def __init__(self, journal: Journal, first: Checkpoint | None, chosen: Sequence[Checkpoint]) -> None:
        # The folders of those of which something was left out.
        self.spared: set[str] = set()
        self.refs: set[str] = set()
        self._git_tests: dict[str, Callable[[str], bool]] = {}
        self._committed: dict[str, str] = {}
        if not first or not (others := siblings(first.workspace)):
            return
        ours = [checkpoint.id for checkpoint in chosen]
        self._workspace, self._common = first.workspace, next(iter(others.values())).common_dir
        for folder, repository in others.items():
            theirs = journal.ids(Query(after=first.id, kinds=WORK, workspace=folder, undone=False))
            touching = journal.ids(Query(ids=ours, paths=[folder + "/.git"]))
            made = (c for number in touching for c in journal.changes(number) if c.path == folder + "/.git")
            # One that the commands made, and that nobody has worked in, goes with them.
            if theirs or not any(change.before is None for change in made):
                self._git_tests[folder] = private_test(repository)
                self.refs |= private_refs(repository)
                changes = (c for number in theirs for c in journal.changes(number) if c.author != "witness")
                refs = [c.path[len(self._common) :] for c in changes if is_within(c.path, self._common + "/refs")]
                self._committed |= {self._common + logs + ref: folder for ref in refs for logs in ("", "/logs")}

    def without_theirs(self, changes: list[Change], *, even_files_alone: bool = False) -> list[Change]:
        """A command that merely changed a file over there is taken back like any other."""
        owners = {c.path: owner for c in changes if (owner := self._owner(c.path))} if self._git_tests else {}
        if not even_files_alone and not any(is_within(path, self._common) for path in owners):
            return changes
        self.spared.update(owners.values())
        return [change for change in changes if change.path not in owners]

    def _owner(self, path: str) -> str | None:
        if is_within(path, self._common):
            tests = self._git_tests.items()
            return self._committed.get(path) or next((folder for folder, test in tests if test(path)), None)
        nearest = max((f for f in (*self._git_tests, self._workspace) if is_within(path, f)), key=len, default=None)
        return None if nearest == self._workspace else nearest
