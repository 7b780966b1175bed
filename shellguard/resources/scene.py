"""The disk as a command left it and as it was before, for telling by their content what folders and files are."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from shellguard.errors import MissingCopy
from shellguard.resources.files.reader import describe, look, read_file, stamp_of
from shellguard.store.content.objects import LARGE_BYTES, Batch
from shellguard.store.records import Change
from shellguard.store.state import State

_HEAD_BYTES = 64


class Scene:
    def __init__(self, batch: Batch, seen: Mapping[str, Change]) -> None:
        """`seen` has every difference, even of a time alone, and its content is in the store."""
        self.batch, self.seen = batch, seen

    def has(self, folder: str, name: str) -> bool:
        """Whether a folder has this entry, or had it."""
        if f"{folder}/{name}" in self.seen:
            return True
        # All that went with a folder has been seen.
        own = self.seen.get(folder)
        return (own is None or own.after is not None) and os.access(f"{folder}/{name}", os.F_OK)

    def changed_in(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.seen:
            paths[path.rpartition("/")[0]].append(path)
        return paths

    def heads(self, path: str) -> Iterator[bytes]:
        """The first bytes of a file as it is, and then as it was."""
        if os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                yield file.read(_HEAD_BYTES)
        if (change := self.seen.get(path)) and (before := change.before) and before.content and not before.gap:
            with suppress(MissingCopy):
                yield next(self.batch.objects.chunks(before.content), b"")[:_HEAD_BYTES]

    def starts_with(self, path: str, *signatures: bytes) -> bool:
        return any(head.startswith(signatures) for head in self.heads(path))

    def read(self, state: State | None) -> bytes:
        if state and (state.gap or not state.content):
            raise MissingCopy("it was not saved")
        return self.batch.objects.read(state.content) if state else b""

    def witnesses(self, paths: set[str]) -> Iterator[Change]:
        """How some paths stand that the command did not change."""
        for path in paths:
            with suppress(OSError):
                if (info := look(path)) and info.st_size >= LARGE_BYTES:
                    state: State | None = describe(path, stamp_of(info), "large")
                else:
                    state = info and read_file(path, stamp_of(info), self.batch)[0]
                yield Change(path, state, state, "witness")
