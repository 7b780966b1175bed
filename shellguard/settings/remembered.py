"""The store remembers the config file's text, because finding its encoding takes longer than guarding a command."""

import marshal
import os
from contextlib import suppress

from shellguard.system.encoding import decode


def text_of(data: bytes, home: str) -> str:
    """Raises ValueError for what is not text."""
    path = os.path.join(home, "settings")
    with suppress(OSError, ValueError, EOFError, TypeError), open(path, "rb") as file:
        known, text = marshal.load(file)
        if known == data:
            return str(text)
    text = decode(data).text
    if os.path.exists(os.path.join(home, "format")):
        scratch = os.path.join(home, "tmp", f"settings-{os.urandom(6).hex()}")
        with suppress(OSError):
            with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
                marshal.dump((data, text), new)
            os.rename(scratch, path)
    return text
