"""A git directory, compared and restored by what it means."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.gitrepo.layout import is_head, role_of
from shellguard.resources.base import ContentReader, OnDisk, UnitCase
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import Verdict
from shellguard.resources.git import judging, meaning
from shellguard.resources.scene import Scene
from shellguard.store.records import Change


class GitDirectory(OnDisk):
    kind, title = "git", "git state"
    is_one_entry = True

    def is_at(self, scene: Scene, folder: str) -> bool:
        if not (scene.has(folder, "HEAD") and scene.has(folder, "objects")):
            return False
        heads = list(scene.heads(folder + "/HEAD"))
        # A HEAD that was not saved cannot speak against it.
        return any(map(is_head, heads)) if heads else scene.has(folder, "refs")

    def ends_at(self, scene: Scene, folder: str) -> bool:
        """A submodule has a git directory of its own, and people keep work trees inside bare repositories."""
        return scene.has(folder, ".git") or self.is_at(scene, folder)

    def compare(self, scene: Scene, root: str, changes: Mapping[str, Change]) -> Iterable[Change]:
        return meaning.compare(scene, root, changes)

    def judge(self, case: UnitCase) -> dict[str, Verdict]:
        return judging.judge_repository(case)

    def settle(self, draft: Draft, root: str) -> None:
        judging.unpack_removed_refs(draft, root)

    def is_routine(self, change: Change, name: str) -> bool:
        """Staging, committing and switching are, since git itself remembers where it was."""
        if name == "logs/refs/stash":
            return bool(change.before and change.after and change.after.size > change.before.size)
        role = role_of(name)
        if role in ("ref", "object"):
            return change.after is not None
        return role in ("index", "incidental") or name.rpartition("/")[2].isupper() or name.startswith("MERGE_")

    def describe(self, change: Change, name: str, read: ContentReader) -> str | None:
        role, what = role_of(name), super().describe(change, name, read)
        if what is None or role in ("object", "incidental"):
            return None
        if role == "ref" or name == "HEAD":
            with suppress(MissingCopy):
                old, new = (os.fsdecode(read(change.path, s)).strip() if s else "nothing" for s in change[1:3])
                return " -> ".join(value.removeprefix("ref: ") if " " in value else value[:10] for value in (old, new))
        return what
