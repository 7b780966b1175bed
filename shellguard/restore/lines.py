"""Text as lines: comparing and three-way merging, on bytes so that encodings and line ends survive."""

from collections.abc import Iterator, Sequence
from typing import Any, AnyStr

from shellguard.capture.reader import count_lines

# Longer files are treated as binary: they are restored whole, and never merged or diffed.
MAX_TEXT_BYTES = 8 << 20
_CONTEXT = 3
_WIDE_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}

# difflib's: a tag, then the range of old lines and the range of new ones.
Opcode = tuple[str, int, int, int, int]


def split(data: bytes) -> list[bytes]:
    """Lines end at LF alone, as they do for git."""
    *lines, last = data.split(b"\n")
    return [line + b"\n" for line in lines] + ([last] if last else [])


def hunks(old: Sequence[AnyStr], new: Sequence[AnyStr]) -> list[list[Opcode]]:
    from patiencediff import PatienceSequenceMatcher

    return [list(group) for group in PatienceSequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)]


def count_changes(old: bytes, new: bytes) -> tuple[int, int]:
    """Lines added and lines removed."""
    edits = [opcode for hunk in hunks(split(old), split(new)) for opcode in hunk if opcode[0] != "equal"]
    return sum(end - start for *_, start, end in edits), sum(end - start for _, start, end, *_ in edits)


def merge(base: bytes, wanted: bytes, current: bytes) -> bytes | None:
    """`current` with the edits that lead from `base` to `wanted`. None for a conflict, or for what is not text."""
    versions = (base, wanted, current)
    if encoding := _WIDE_ENCODINGS.get(base[:2]):
        try:
            merged = merge(*(data.decode(encoding).encode() for data in versions))
        except UnicodeError:
            return None
        return merged and merged.decode().encode(encoding)
    if any(count_lines(data) < 0 for data in versions):
        return None
    # A file with no LF at all may end its lines with CR.
    has_lf = any(b"\n" in data for data in versions)
    try:
        return b"".join(_merged(*(split(data) if has_lf else data.splitlines(keepends=True) for data in versions)))
    except _Conflict:
        return None


class _Conflict(Exception):
    pass


def _merged(base: list[bytes], wanted: list[bytes], current: list[bytes]) -> Iterator[bytes]:
    from merge3 import Merge3
    from patiencediff import PatienceSequenceMatcher

    matcher: Any = PatienceSequenceMatcher
    for kind, *sides in Merge3(base, wanted, current, sequence_matcher=matcher).merge_groups():
        if kind != "conflict":
            yield from sides[0]
            continue
        # Edits to neighbouring lines are one conflict to merge3. Where no line came or went, they need not be.
        if len({len(side) for side in sides}) > 1:
            raise _Conflict
        for old, ours, theirs in zip(*sides, strict=True):
            if old not in (ours, theirs) and ours != theirs:
                raise _Conflict
            yield theirs if ours == old else ours
