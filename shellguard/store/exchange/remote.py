"""Moves git objects to and from a bundle, a local repository or a remote one, a few at a time."""

import os
import re
import shutil
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, Literal, NamedTuple

from dulwich import client, errors
from dulwich.config import StackedConfig
from dulwich.object_format import DEFAULT_OBJECT_FORMAT
from dulwich.objects import ObjectID, ShaFile
from dulwich.pack import UnpackedObject, full_unpacked_object, write_pack_data
from dulwich.refs import Ref
from dulwich.repo import Repo
from urllib3.exceptions import HTTPError

from shellguard.errors import ShellguardError
from shellguard.store import disk
from shellguard.system.text import printable

# Not under refs/heads, so that a push starts no CI job and a clone brings no secrets.
REF_PREFIX = b"refs/shellguard/"
_SIGNATURES = (b"# v2 git bundle\n", b"# v3 git bundle\n")
_FAILURES = (
    *(OSError, ValueError, KeyError, AssertionError, NotImplementedError, MemoryError, zlib.error, struct.error),
    *(errors.GitProtocolError, errors.NotGitRepository, errors.ChecksumMismatch, errors.FileFormatException),
    *(errors.ApplyDeltaError, client.HTTPUnauthorized, client.HTTPProxyUnauthorized, HTTPError),
)

Refs = dict[Ref, ObjectID]
# Objects by id, each made only when it is sent.
Outgoing = Mapping[ObjectID, Callable[[], ShaFile]]


class Place(NamedTuple):
    kind: Literal["bundle", "repository", "remote"]
    address: str

    def __str__(self) -> str:
        return printable(re.sub(r"(?<=://)[^/]*@", "", self.address))


def find_place(name: str, cwd: str) -> Place:
    """As git reads it: the name of a remote, a URL, `host:path`, or else a path."""
    name, cwd = _remote_url(name, cwd) or (name, cwd)
    path = os.path.join(cwd, name.removeprefix("file://"))
    # A time in a file's name is likelier than a host that serves a bundle.
    is_file = name.startswith("file://") or os.path.lexists(path) or (name.endswith(".bundle") and "://" not in name)
    if re.match(r"[^/]+:", name) and not is_file:
        return Place("remote", name)
    return Place("repository" if os.path.isdir(path) or path.endswith(("/", ".git")) else "bundle", path)


def _remote_url(name: str, cwd: str) -> tuple[str, str] | None:
    try:
        with Repo.discover(cwd) as repository:
            return os.fsdecode(repository.get_config().get((b"remote", os.fsencode(name)), b"url")), repository.path
    except _FAILURES:
        return None


def send(place: Place, refs: Refs, objects: Outgoing) -> None:
    def pack(*_: Any, **__: Any) -> tuple[int, Iterator[UnpackedObject]]:
        return len(objects), (full_unpacked_object(make()) for make in objects.values())

    with _failing_as(f"cannot export to {place}"):
        if place.kind == "bundle":
            _write_bundle(place.address, refs, *pack())
        elif place.kind == "repository":
            with Repo(place.address) as repository:
                if not refs.items() <= repository.get_refs().items():
                    repository.object_store.fsync_object_files = True
                    repository.object_store.add_pack_data(*pack())
                    disk.sync_path(os.fsdecode(repository.object_store.pack_dir))
                    repository.refs.add_packed_refs(refs)
                    disk.sync_path(repository.commondir())
        else:
            remote, path = client.get_transport_and_path(place.address, StackedConfig.default(), "push")
            result = remote.send_pack(os.fsencode(path), lambda _: refs, pack)
            if refusal := next(filter(None, (result.ref_status or {}).values()), None):
                raise errors.GitProtocolError(refusal)


def _write_bundle(path: str, refs: Refs, count: int, records: Iterator[UnpackedObject]) -> None:
    descriptor, temporary = disk.create(os.path.dirname(path))

    def write(data: bytes) -> None:
        disk.write(descriptor, data)

    try:
        write(b"".join([_SIGNATURES[0], *(b"%b %b\n" % (commit, ref) for ref, commit in refs.items()), b"\n"]))
        write_pack_data(write, records, DEFAULT_OBJECT_FORMAT, num_records=count, compression_level=1)
        disk.sync(descriptor)
        disk.rename(temporary, path)
        disk.sync_path(os.path.dirname(path))
    finally:
        os.close(descriptor)
        disk.remove(temporary)


@contextmanager
def receive(place: Place, scratch_folder: str) -> Iterator[tuple[Refs, Callable[[bytes], ShaFile]]]:
    """The exported refs, and a reader of verified objects. Nothing that arrives touches the store's own repository."""
    temporary = os.path.join(scratch_folder, os.urandom(12).hex())
    failure = f"cannot import from {place}"

    def read(object_id: bytes) -> ShaFile:
        with _failing_as(failure):
            found = repository.object_store[ObjectID(object_id)]
            if ShaFile.from_raw_chunks(found.type_num, found.as_raw_chunks()).id != object_id:
                raise ValueError("it is damaged")
            return found

    try:
        with _failing_as(failure):
            repository = Repo(place.address) if place.kind == "repository" else Repo.init_bare(temporary, mkdir=True)
        with repository:
            with _failing_as(failure):
                refs = _fetch(place, repository)
            yield refs, read
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _fetch(place: Place, repository: Repo) -> Refs:
    if place.kind == "repository":
        return _ours(repository.get_refs())
    if place.kind == "bundle":
        with open(place.address, "rb") as file:
            if refs := _ours(_bundle_refs(file)):
                repository.object_store.add_thin_pack(file.read, None)
            return refs

    def wants(refs: Mapping[Ref, ObjectID], depth: int | None = None) -> list[ObjectID]:
        return list(set(_ours(refs).values()))

    remote, path = client.get_transport_and_path(place.address, StackedConfig.default(), "pull")
    return _ours(remote.fetch(path, repository, wants).refs)


def _bundle_refs(file: IO[bytes]) -> Refs:
    """Read up to the pack. dulwich's own reader would load all of that into memory."""
    if file.readline(100) not in _SIGNATURES:
        raise ValueError("it is not a git bundle")
    refs = {}
    while line := file.readline(4096).rstrip(b"\n"):
        commit, _, ref = line.partition(b" ")
        refs[Ref(ref)] = ObjectID(commit)
    return refs


def _ours(refs: Mapping[Ref, ObjectID | None]) -> Refs:
    return {ref: commit for ref, commit in refs.items() if commit and ref.startswith(REF_PREFIX)}


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except errors.NotGitRepository as error:
        hint = "name a bundle file, or make a repository first with git init --bare"
        raise ShellguardError(f"{what}: it is not a git repository", hint) from error
    except (KeyError, AssertionError, zlib.error, struct.error, errors.ChecksumMismatch) as error:
        raise ShellguardError(f"{what}: it is damaged or cut short", "copy or export it again") from error
    except _FAILURES as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error) or type(error).__name__
        raise ShellguardError(f"{what}: {printable(re.sub(r'(?<=://)[^/ ]*@', '', cause))}") from error
