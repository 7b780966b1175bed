"""A volume's files as a tar archive: straight from its folder if that is ours, and otherwise through the engine."""

import hashlib
import os
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from typing import IO, Literal, cast

from shellguard.resources.container_volumes.engine import Engine
from shellguard.resources.service import Unreachable
from shellguard.resources.tools import ToolFailed, keep, run_tool, scratch_file
from shellguard.store.state import State

# An archive goes back the way it came, since a container may know its owners by other numbers than this machine does.
Way = Literal["folder", "export", "container"]

# The fingerprint of a volume with nothing in it.
EMPTY = hashlib.sha1(b"[]").hexdigest()
_MOST_COPIES = 4
_CHANGED_WHILE_READ = 1
_MOUNT = "volume"


def save_files(engine: Engine, name: str, folder: str) -> State:
    """A volume that a running container has is copied until two copies in a row agree."""
    way: Way = "folder" if _is_ours(engine, folder) else "export" if engine.words[0] == "podman" else "container"
    is_live, last = bool(engine.users(name, stopped_too=False)), None
    for _ in range(_MOST_COPIES):
        with scratch_file(engine.visit) as file:
            try:
                _copy_out(engine, way, name, folder, file)
            except ToolFailed as failure:
                if way == "folder" and is_live and failure.status == _CHANGED_WHILE_READ:
                    continue
                raise
            if (fingerprint := _fingerprint(file, way)) == last or not is_live:
                return keep(engine.visit, file)._replace(target=fingerprint, xattrs=(("way", way.encode()),))
            last = fingerprint
    raise Unreachable("a running container keeps writing to it")


def put_files(engine: Engine, name: str, state: State) -> None:
    """Into a new, empty volume."""
    archive, way = engine.visit.context.store.objects.chunks(state.content), dict(state.xattrs)["way"]
    if way == b"folder":
        _unpack(engine, name, archive)
    elif way == b"export":
        engine.ask("volume", "import", "--", name, "-", feed=archive)
    else:
        with _carrier(engine, f"{name}:/{_MOUNT}") as container, scratch_file(engine.visit) as result:
            engine.ask("cp", "-", f"{container}:/", feed=archive)
            engine.ask("cp", f"{container}:/{_MOUNT}", "-", into=result)
            if _fingerprint(result, "container") != state.target:
                raise Unreachable("the engine did not put its files back as they were")


def _copy_out(engine: Engine, way: Way, name: str, folder: str, file: IO[bytes]) -> None:
    if way == "folder":
        run_tool(engine.visit, ["tar", "--numeric-owner", "--xattrs", "-cf", "-", "-C", folder, "."], into=file)
    elif way == "export":
        engine.ask("volume", "export", "--", name, into=file)
    else:
        with _carrier(engine, f"{name}:/{_MOUNT}:ro") as container:
            engine.ask("cp", f"{container}:/{_MOUNT}", "-", into=file)


def _unpack(engine: Engine, name: str, archive: Iterable[bytes]) -> None:
    folder = engine.ask("volume", "inspect", "--format={{.Mountpoint}}", "--", name).removesuffix("\n")
    # Beside it first, so that an undo that is cut off leaves no half of a database.
    draft = f"{folder}.shellguard"
    try:
        os.mkdir(draft)
        run_tool(engine.visit, ["tar", "--numeric-owner", "--xattrs", "-xpf", "-", "-C", draft], feed=archive)
        os.rename(draft, folder)
    except OSError as error:
        raise Unreachable(f"{folder} cannot be written: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _is_ours(engine: Engine, folder: str) -> bool:
    """Whether we could put every file back with its owner. It also gives up at once on a volume that is too large."""
    user, size, folders = os.geteuid(), 0, [folder]
    with suppress(OSError):
        if user not in (0, os.stat(folder).st_uid):
            return False
        while folders:
            for entry in list(os.scandir(folders.pop())):
                if user not in (0, (info := entry.stat(follow_symlinks=False)).st_uid):
                    return False
                size += info.st_size
                folders += [entry.path] * entry.is_dir(follow_symlinks=False)
            engine.visit.check(size)
        return True
    return False


@contextmanager
def _carrier(engine: Engine, mount: str) -> Iterator[str]:
    """Docker copies only to and from containers. This one has an empty image, and is never started."""
    if engine.is_podman():
        raise Unreachable("podman's socket does not keep the owners of files; the podman command does")
    # Clearing up must not fail for lack of time.
    patient = Engine(engine.visit._replace(deadline=engine.visit.deadline + 10))
    image = f"shellguard-{os.urandom(6).hex()}"
    engine.ask("import", "-", image, feed=bytes(tarfile.RECORDSIZE))
    try:
        container = engine.ask("create", "--network=none", f"--volume={mount}", image, "/none").split()[-1]
        try:
            yield container
        finally:
            patient.ask("rm", container)
    finally:
        with suppress(Unreachable):
            patient.ask("rmi", image)


def _fingerprint(file: IO[bytes], way: Way) -> str:
    """Of the files below the top folder, whatever their order and dates."""
    file.seek(0)
    entries = []
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() or member.islnk() else None
                digest = hashlib.file_digest(cast(BufferedReader, content), "sha1").hexdigest() if content else ""
                if (name := os.path.relpath(f"/{member.name}", f"/{_MOUNT}" if way == "container" else "/")) != ".":
                    entries.append((name, member.mode & 0o7777, digest or member.linkname))
    except tarfile.TarError as error:
        raise Unreachable(f"its archive is malformed: {error}") from None
    return hashlib.sha1(ascii(sorted(entries)).encode()).hexdigest()
