"""Reads a trapped call's arguments, and finds the files that they name as the calling process would."""

import errno
import os
from contextlib import suppress

from shellguard.capture.touches.mounts import outside_name
from shellguard.system.paths import is_within

AT_FDCWD = -100
_PAGE, _PATH_MAX, _MAX_SYMLINKS = 4096, 4096, 40
_SELVES = ("/proc/self", "/proc/thread-self")


class CallFails(Exception):
    """The kernel will reject the call, or its process is gone, so nothing will change."""


class TrappedThread:
    """A thread that waits in a trapped call. If it hides itself (see PR_SET_DUMPABLE), looking raises OSError."""

    def __init__(self, thread: int, our_mounts: str) -> None:
        self.proc = f"/proc/{thread}"
        self._our_mounts = our_mounts

    def read(self, address: int, length: int) -> bytes:
        """Up to `length` bytes of its memory: fewer if the mapping ends."""
        try:
            memory = os.open(self.proc + "/mem", os.O_RDONLY)
        except (FileNotFoundError, ProcessLookupError):
            raise CallFails from None
        try:
            # The top byte of a pointer may be a tag.
            return os.pread(memory, length, address & (1 << 56) - 1)
        except OSError as error:
            if error.errno == errno.EIO:
                raise CallFails from None
            raise
        finally:
            os.close(memory)

    def text(self, address: int) -> str:
        for length in (min(256, _PAGE - address % _PAGE), _PATH_MAX):
            name, ended, _ = self.read(address, length).partition(b"\0")
            if ended:
                return os.fsdecode(name)
        raise CallFails

    def locate(self, name: str, start: int = AT_FDCWD, *, follow: bool, is_root: bool = False) -> str:
        """Our real path for `name`, from the descriptor `start`, or for that descriptor itself if `name` is empty."""
        own_root = self._link("root").rstrip("/")
        is_elsewhere = self._link("ns/mnt") != self._our_mounts
        base = root = own_root
        if is_root or not name.startswith("/"):
            base = self._link("cwd" if start == AT_FDCWD else f"fd/{start}")
            if not base.startswith("/"):
                raise CallFails
            base = base.rstrip("/")
            root = base if is_root else root
        path = self._walk(base, name, root, follow, own_root if is_elsewhere else None)
        if is_elsewhere and not is_within(path, "/proc"):
            # What has no name out here, such as a private tmpfs, holds none of the user's files.
            return outside_name(self.proc, path.removeprefix(own_root)) or self.proc
        return path

    def _walk(self, path: str, name: str, root: str, follow: bool, hidden_root: str | None) -> str:
        pending, symlinks = name.rstrip("/").split("/")[::-1], 0
        while pending:
            part = pending.pop()
            if part == "..":
                path = path if path == root else path.rpartition("/")[0]
            if part in ("", ".", ".."):
                continue
            folder, path = path, f"{path}/{part}"
            if path.removeprefix(root) in _SELVES:
                path = self.proc
            elif (pending or follow) and (target := self._symlink(path, hidden_root)):
                if (symlinks := symlinks + 1) > _MAX_SYMLINKS:
                    raise CallFails
                # The kernel's own links give whole paths, whatever the caller's root is.
                path = folder if target[0] != "/" else "" if folder.startswith("/proc/") else root
                pending += target.rstrip("/").split("/")[::-1]
        return path or "/"

    def _symlink(self, path: str, hidden_root: str | None) -> str | None:
        if hidden_root is not None and not path.startswith("/proc/"):
            path = f"{self.proc}/root{path.removeprefix(hidden_root)}"
        try:
            return os.readlink(path)
        except OSError as error:
            # Short steps can lead deeper than any one path may be, and nothing can be saved from there.
            if error.errno == errno.ENAMETOOLONG and len(os.fsencode(path)) >= _PATH_MAX:
                raise
            return None

    def _link(self, name: str) -> str:
        try:
            return os.readlink(f"{self.proc}/{name}")
        except (FileNotFoundError, ProcessLookupError):
            raise CallFails from None


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            children.setdefault(int(file.read().rpartition(b")")[2].split()[1]), []).append(int(name))
    found = [os.getpid()]
    for pid in found:
        found += children.pop(pid, ())
    return found[1:]
