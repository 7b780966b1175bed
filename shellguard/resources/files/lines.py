"""Text as lines: comparing and three-way merging, on bytes so that encodings and line ends survive."""

from collections.abc import Iterator, Sequence
from typing import Any, AnyStr

from shellguard.resources.files.reader import count_lines
from shellguard.system.encoding import decode

# Longer files are treated as binary: they are restored whole, and never merged or diffed.
MAX_TEXT_BYTES = 8 << 20
_CONTEXT = 3

# difflib's: a tag, then the range of old lines and the range of new ones.
Opcode = tuple[str, int, int, int, int]
_Lines = Sequence[bytes]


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
    if any(count_lines(data) < 0 for data in versions):
        return _merge_wide(base, wanted, current)
    # A file with no LF at all may end its lines with CR.
    has_lf = any(b"\n" in data for data in versions)
    try:
        return b"".join(_merged(*(split(data) if has_lf else data.splitlines(keepends=True) for data in versions)))
    except _Conflict:
        return None


def _merge_wide(*versions: bytes) -> bytes | None:
    """UTF-16 and UTF-32 hold zero bytes, as binary files do. They merge as text where the encoding is certain."""
    try:
        texts = [decode(data) for data in versions]
    except ValueError:
        return None
    first = texts[0]
    for one, data in zip(texts, versions, strict=True):
        if one.confidence < 1 or "\0" in one.text or first.encode(one.text) != data:
            return None
    merged = merge(*(one.text.encode() for one in texts))
    return None if merged is None else first.encode(merged.decode())


class _Conflict(Exception):
    pass


def _merged(base: list[bytes], wanted: list[bytes], current: list[bytes]) -> Iterator[bytes]:
    from merge3 import Merge3
    from patiencediff import PatienceSequenceMatcher

    matcher: Any = PatienceSequenceMatcher
    is_rewritten = set(base).isdisjoint(current)
    for kind, *sides in Merge3(base, wanted, current, sequence_matcher=matcher).merge_groups():
        if kind != "conflict":
            yield from sides[0]
        else:
            yield from _side_by_side(sides[0], sides[1], sides[2], is_rewritten)


def _side_by_side(base: _Lines, wanted: _Lines, current: _Lines, is_rewritten: bool) -> _Lines:
    """Edits that merely touch are one conflict to merge3. They merge, unless nothing of the file is left to go by."""
    if is_rewritten and not len(base) == len(wanted) == len(current):
        raise _Conflict
    lines: list[bytes] = []
    last = (-1, 0)
    for start, end, new in sorted({*_edits(base, wanted), *_edits(base, current)}):
        if start < last[1] or (start, end) == last:
            raise _Conflict
        lines += [*base[last[1] : start], *new]
        last = start, end
    lines += base[last[1] :]
    if not all(line.endswith((b"\n", b"\r")) for line in lines[:-1]):
        raise _Conflict
    return lines


def _edits(old: _Lines, new: _Lines) -> Iterator[tuple[int, int, tuple[bytes, ...]]]:
    """Each range of old lines that was replaced, with what replaced it. Line by line, where none came or went."""
    for tag, start, end, new_start, new_end in (opcode for hunk in hunks(old, new) for opcode in hunk):
        lines = tuple(new[new_start:new_end])
        if tag == "replace" and len(lines) == end - start:
            yield from ((n, n + 1, (line,)) for n, line in enumerate(lines, start))
        elif tag != "equal":
            yield start, end, lines
