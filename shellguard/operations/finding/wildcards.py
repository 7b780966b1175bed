"""The patterns that `find` takes."""

import fnmatch
import os
import re
from typing import NamedTuple

from shellguard.errors import UsageError
from shellguard.system.text import printable, shorten

_SET = re.compile(r"\[!?+\]?+[^\]]*+\]")
_LONGEST = 1000


class Wildcard(NamedTuple):
    pattern: re.Pattern[str]
    # Every path that matches holds this text, which has no slash.
    fragment: str
    # The fragment may be in the name of a folder above the file.
    in_folders: bool
    # It says where to look.
    is_absolute: bool


def read_glob(text: str, cwd: str, home: str) -> Wildcard:
    """It matches the end of a path, in whole names and in any case. One with no wildcard may also name a folder."""
    _check(text)
    text = home + text[1:] if (text + "/").startswith("~/") else text
    if text.partition("/")[0] in (".", ".."):
        text = os.path.normpath(os.path.join(re.sub(r"[*?[]", r"[\g<0>]", cwd), text))
    is_folder = text.endswith("/") or not re.search("[*?[]", text)
    is_absolute, text = text.startswith("/"), text.rstrip("/")
    is_name = "/" not in text and not is_folder
    # A star takes slashes too, so `**/` only has to allow for no folder at all.
    text = text.replace("**/", "*")
    start = "" if is_absolute else "(?:.*/)?"
    forms = [fnmatch.translate(text + end) for end in ["", *["/*"] * is_folder]]
    pattern = f"(?>.*/){forms[0]}" if is_name else f"{start}(?:{'|'.join(forms)})"
    pieces = re.split("[*?/]", _SET.sub("*", text))
    # The last name tells files apart best, since the folders above it hold many.
    fragment = pieces[-1] if pieces[-1][2:] else max(pieces, key=len)
    fragment = max(re.split("[^\0-\x7f]", fragment), key=len)
    return Wildcard(re.compile(pattern, re.IGNORECASE | re.DOTALL), fragment, not is_name, is_absolute)


def _check(text: str) -> None:
    problem = ""
    if not text or len(text) > _LONGEST or "\0" in text:
        problem = "it is empty" if not text else "it holds a NUL" if "\0" in text else "it is too long"
    elif "[" in _SET.sub("", text):
        problem = "a [ is never closed"
    elif any(
        low > high for found in _SET.findall(text) for low, high in re.findall("(.)-(.)", found[1:-1].lstrip("!"))
    ):
        problem = "a range runs backwards"
    if problem:
        hint = "* is any text, ? any one character, [a-z] one of a set, and [[] a plain ["
        raise UsageError(f"cannot read {shorten(printable(text), 60)!r} as a glob: {problem}", hint)
