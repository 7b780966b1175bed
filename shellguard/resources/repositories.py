"""Mercurial and Jujutsu. In both, a later commit builds on the files that an earlier one added."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress

from shellguard.gitrepo.config import read_text
from shellguard.resources.scene import Scene
from shellguard.resources.whole import WholeFolder

# An entry of a dirstate: its state, mode, size and time, and the length of the name that follows.
_DIRSTATE_ENTRY, _PARENTS_BYTES = struct.Struct(">cllll"), 40


class Mercurial(WholeFolder):
    kind, title = "mercurial", "Mercurial repository"
    sentinels = ("store/00changelog.i", "store/phaseroots", "store/obsstore", "bookmarks", "dirstate")
    incidental = ("cache", "wcache", "undo.", "store/undo", "last-message.txt", "blackbox.log", "wlock", "store/lock")
    settings = ("/hgrc",)
    refreshed = "dirstate"

    def is_at(self, scene: Scene, folder: str) -> bool:
        return scene.has(folder, "requires") and any(scene.has(folder, n) for n in ("00changelog.i", "sharedpath"))

    def meaning(self, data: bytes) -> object:
        """The parents, and each file with its state. The sizes and times only spare `hg status` some reading."""
        entries, position = set(), _PARENTS_BYTES
        while position + _DIRSTATE_ENTRY.size <= len(data) and not data.startswith(b"dirstate-v2"):
            state, _, size, _, length = _DIRSTATE_ENTRY.unpack_from(data, position)
            start = position + _DIRSTATE_ENTRY.size
            position = start + max(length, 0)
            # A size of -2 marks a file that comes from the second parent.
            entries.add((state, size == -2, data[start:position]))
        return (data[:_PARENTS_BYTES], entries) if position == len(data) else data


class Jujutsu(WholeFolder):
    kind, title = "jujutsu", "Jujutsu repository"
    sentinels = ("repo/op_heads/heads", "working_copy/checkout")
    # Whatever matters in the working copy's state also makes an operation.
    incidental = ("working_copy/tree_state", "repo/index/")
    settings = ("config.toml",)

    def is_at(self, scene: Scene, folder: str) -> bool:
        return (
            scene.has(folder, "working_copy") and scene.has(folder, "repo") and scene.has(folder, "working_copy/type")
        )

    def partners(self, root: str) -> Iterator[str]:
        """The git directory that holds its commits, and for a second workspace the first one."""
        for pointer in (f"{root}/repo/store/git_target", f"{root}/repo"):
            with suppress(ValueError):
                if target := read_text(pointer):
                    yield os.path.realpath(os.path.join(os.path.dirname(pointer), target)).removesuffix("/repo")
