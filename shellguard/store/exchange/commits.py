"""Checkpoints as git commits: `manifest.json`, and `content/` with each file as a blob, or a tree of its pieces."""

import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree
from dulwich.refs import Ref

from shellguard.errors import MissingCopy, ShellguardError
from shellguard.store import disk
from shellguard.store.content.objects import LARGE_BYTES, Batch, Objects, is_blob, is_held, large_key
from shellguard.store.exchange.manifest import (
    MAX_MANIFEST_BYTES,
    Parcel,
    has_copy,
    identity,
    read_manifest,
    write_manifest,
)
from shellguard.store.exchange.remote import REF_PREFIX, Refs
from shellguard.store.state import State
from shellguard.system.text import to_bytes

_FILE, _FOLDER = stat.S_IFREG | 0o644, stat.S_IFDIR
_Object = TypeVar("_Object", bound=ShaFile)
Reader = Callable[[bytes], ShaFile]


class Packer:
    """Works out the objects to send. Content is read once to name it and again to send it, and is never held."""

    def __init__(self, objects: Objects) -> None:
        self._store = objects
        self._entries: dict[str, tuple[int, ObjectID] | None] = {}
        self.refs: Refs = {}
        self.objects: dict[ObjectID, Callable[[], ShaFile]] = {}
        # Paths whose saved copy is missing or damaged.
        self.missing: set[str] = set()

    def add(self, parcel: Parcel) -> None:
        content = Tree()

        def travelling(path: str, state: State) -> State:
            if not has_copy(state):
                return state._replace(content="") if is_held(state.content) else state
            if state.content not in self._entries:
                self._entries[state.content] = self._entry(state)
            if (entry := self._entries[state.content]) is None:
                self.missing.add(path)
                return state._replace(content="" if is_held(state.content) else state.content, gap="unexported")
            content.add(entry[1], *entry)
            return state._replace(content=entry[1].decode())

        manifest = write_manifest(parcel.map_states(travelling))
        if len(manifest) > MAX_MANIFEST_BYTES:
            raise ShellguardError(f"checkpoint {parcel.checkpoint.id} has too many paths to export", "narrow --root")
        top, commit = Tree(), Commit()
        top.add(b"manifest.json", _FILE, self._keep(Blob.from_string(manifest)))
        top.add(b"content", _FOLDER, self._keep(content))
        commit.tree = self._keep(top)
        commit.author = commit.committer = b"shellguard <shellguard@localhost>"
        commit.author_time = commit.commit_time = int(parcel.checkpoint.started)
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = to_bytes(parcel.checkpoint.command[:200].replace("\0", " ")) + b"\n"
        self.refs[Ref(REF_PREFIX + identity(parcel.checkpoint).encode())] = self._keep(commit)

    def _entry(self, state: State) -> tuple[int, ObjectID] | None:
        key = state.content
        try:
            if is_blob(key) or state.size < LARGE_BYTES:
                data = self._store.read(key)
                return (_FILE, self._later(data, partial(self._store.read, key))) if len(data) == state.size else None
            if os.path.getsize(self._store.path(key)) != state.size:
                return None
            pieces = Tree()
            for number, piece in enumerate(self._store.chunks(key)):
                pieces.add(b"%08d" % number, _FILE, self._later(piece, partial(self._piece, key, number)))
            return _FOLDER, self._keep(pieces)
        except (MissingCopy, OSError):
            return None

    def _piece(self, key: str, number: int) -> bytes:
        with open(self._store.path(key), "rb") as file:
            return os.pread(file.fileno(), disk.CHUNK, number * disk.CHUNK)

    def _keep(self, made: ShaFile) -> ObjectID:
        self.objects[made.id] = lambda: made
        return made.id

    def _later(self, data: bytes, read_again: Callable[[], bytes]) -> ObjectID:
        object_id = Blob.from_string(data).id

        def make() -> Blob:
            if (blob := Blob.from_string(read_again())).id != object_id:
                raise MissingCopy("a saved copy changed while it was being exported", "shellguard check")
            return blob

        self.objects[object_id] = make
        return object_id


def open_parcel(read: Reader, commit: bytes, root: str) -> tuple[str, Parcel]:
    """The root that a commit came from, and its parcel as placed under `root`. Raises ValueError."""
    top = _expect(read(_expect(read(commit), Commit).tree), Tree)
    if b"manifest.json" not in top:
        raise ValueError("it has no manifest")
    return read_manifest(_expect(read(top[b"manifest.json"][1]), Blob).data, root)


def store_content(read: Reader, batch: Batch, object_id: str, size: int) -> str:
    """Copy one file's content into the store, and give its key. Raises ValueError unless it has the declared size."""
    found = read(object_id.encode())
    if size < LARGE_BYTES:
        return batch.add(b"".join(_of_size(size, iter([_expect(found, Blob).data]))))
    pieces = (_expect(read(entry.sha), Blob).data for entry in _expect(found, Tree).iteritems())
    descriptor, temporary = disk.create(batch.objects.scratch_folder)

    def copying() -> Iterator[bytes]:
        for piece in _of_size(size, pieces):
            disk.write_sparse(descriptor, piece)
            yield piece

    try:
        key = large_key(size, copying())
        disk.sync(descriptor)
        folder = os.path.dirname(batch.objects.path(key))
        disk.make_folder(folder, below=batch.objects.home)
        disk.rename(temporary, batch.objects.path(key))
        disk.sync_path(folder)
    finally:
        os.close(descriptor)
        disk.remove(temporary)
    return key


def _of_size(size: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        if (size := size - len(piece)) < 0:
            break
        yield piece
    if size:
        raise ValueError("a file is not of the size that its manifest gives")


def _expect(found: ShaFile, kind: type[_Object]) -> _Object:
    if not isinstance(found, kind):
        raise ValueError("it is not laid out as an export")
    return found
