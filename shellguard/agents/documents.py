"""An agent's settings file: read as users save it, changed in memory, and written whole or not at all."""

import os
import stat
from contextlib import suppress
from functools import reduce
from typing import Any

from shellguard.agents import jsonedit
from shellguard.agents.jsonedit import Path
from shellguard.errors import ShellguardError
from shellguard.system.encoding import decode

_MAX_BYTES = 4 << 20


def unusable(path: str, cause: str) -> ShellguardError:
    return ShellguardError(f"{path} was left alone: {cause}", "mend that file or move it away, then try again")


def read_bytes(path: str) -> bytes:
    """Empty for a file that is missing."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise unusable(path, "it is not a file")
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise unusable(path, f"it cannot be read ({error.strerror})") from error
    if len(data) > _MAX_BYTES:
        raise unusable(path, "it is larger than 4 MB")
    return data


def write_bytes(path: str, data: bytes) -> None:
    """A symlink, as a dotfile manager makes, stays one."""
    real = os.path.realpath(path)
    temporary = f"{real}.{os.urandom(4).hex()}"
    try:
        old = os.stat(real) if os.path.exists(real) else None
        if old and not (old.st_mode & 0o222 and os.access(real, os.W_OK)):
            raise unusable(path, "it is read-only")
        os.makedirs(os.path.dirname(real), exist_ok=True)
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666), "wb") as file:
            file.write(data)
            file.flush()
            if old:
                with suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            os.fsync(file.fileno())
        os.rename(temporary, real)
    except OSError as error:
        with suppress(OSError):
            os.unlink(temporary)
        raise unusable(path, f"it cannot be written ({error.strerror})") from error


def delete(path: str) -> None:
    try:
        os.unlink(path)
    except OSError as error:
        raise unusable(path, f"it cannot be removed ({error.strerror})") from error


class Document:
    """JSON, or YAML if its name says so. Each change is checked against the same change made to the parsed value."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._syntax: Any = jsonedit
        if path.endswith(".yaml"):
            from shellguard.agents import yamledit

            self._syntax = yamledit
        self._data = read_bytes(path)
        try:
            self._decoded = decode(self._data)
            self.text = self._decoded.text
            if self._syntax is jsonedit and not self.text.strip():
                self.text = "{}\n"
            self.value = self._syntax.load(self.text)
        except (ValueError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            raise unusable(path, f"it cannot be read ({cause})") from None
        if not isinstance(self.value, dict):
            raise unusable(path, "it does not hold a table of settings")
        self._first_text = self.text

    def get(self, *keys: str) -> Any:
        return reduce(lambda value, key: value.get(key) if isinstance(value, dict) else None, keys, self.value)

    def put(self, keys: list[str], value: Any, *, append: bool = False) -> None:
        """Set a key that has no value yet, or append to its list. Tables on the way are made as needed."""
        existing = self.get(*keys)
        if append and isinstance(existing, list):
            return self._add(keys, None, value)
        *above, key = keys
        parent = self.get(*above)
        if existing is not None or not isinstance(parent, dict | None):
            name, kind = (keys, "list") if existing is not None else (above, "table")
            raise unusable(self.path, f"{'.'.join(name)} is not a {kind}")
        value = [value] if append else value
        if parent is None:
            return self.put(above, {key: value})
        if key in parent:
            self.remove(keys)
            return self.put(keys, value)
        return self._add(above, key, value)

    def remove(self, path: Path) -> None:
        """A list or table goes with its last entry."""
        while len(path) > 1 and len(_at(self.value, path[:-1])) == 1:
            path = path[:-1]
        expected = _copied_along(self.value, path[:-1])
        del _at(expected, path[:-1])[path[-1]]
        self._change(expected, self._syntax.remove, path)

    def save(self) -> bool:
        """Whether anything had changed."""
        if self.text == self._first_text:
            return False
        with suppress(UnicodeError):
            if self._decoded.encode(self._decoded.text) == self._data:
                write_bytes(self.path, self._decoded.encode(self.text))
                return True
        raise unusable(self.path, f"it cannot be written back exactly as {self._decoded.encoding}; save it as UTF-8")

    def _add(self, path: Path, key: str | None, value: Any) -> None:
        expected = _copied_along(self.value, path)
        if key is None:
            _at(expected, path).append(value)
        else:
            _at(expected, path)[key] = value
        self._change(expected, self._syntax.add, path, key, value)

    def _change(self, expected: Any, edit: Any, *arguments: Any) -> None:
        with suppress(ValueError):
            text = edit(self.text, *arguments)
            if self._syntax.dump(self._syntax.load(text)) == self._syntax.dump(expected):
                self.text, self.value = text, expected
                return
        raise unusable(self.path, "its layout (an alias, or a key given twice) cannot be edited safely")


def _copied_along(value: Any, path: Path) -> Any:
    """A copy in which the end of the path can be changed alone, even where an alias shares it."""
    value = value.copy()
    if path:
        value[path[0]] = _copied_along(value[path[0]], path[1:])
    return value


def _at(value: Any, path: Path) -> Any:
    return reduce(lambda inner, key: inner[key], path, value)
