"""Text as lines: comparing and three-way merging, on bytes so that encodings and line ends survive."""

from collections.abc import Iterator
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

from shellguard.resources.files.alignment import MAX_LINES, Lines, Span, differences, possible_differences
from shellguard.store.state import count_lines
from shellguard.system.encoding import decode

# Longer files are treated as binary: they are restored whole, and never merged or diffed.
MAX_TEXT_BYTES = 8 << 20
CONTEXT = 3


def split(data: bytes) -> list[bytes]:
    """Lines end at LF alone, as they do for git."""
    return BytesIO(data).readlines()


def hunks(old: Lines, new: Lines) -> list[list[Span]]:
    """The differences, grouped where their lines of context would meet."""
    groups: list[list[Span]] = []
    for span in differences(old, new):
        if not groups or span[0] - groups[-1][-1][1] > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(span)
    return groups


def count_changes(old: bytes, new: bytes) -> tuple[int, int]:
    """Lines added and lines removed."""
    spans = differences(split(old), split(new))
    return sum(end - start for *_, start, end in spans), sum(end - start for start, end, *_ in spans)


def merge(base: bytes, wanted: bytes, current: bytes) -> bytes | None:
    """`current` with the edits that lead from `base` to `wanted`. None for a conflict, or for what is not text."""
    versions = (base, wanted, current)
    if any(count_lines(data) < 0 for data in versions):
        return _merge_wide(base, wanted, current)
    # A file with no LF at all may end its lines with CR.
    has_lf = any(b"\n" in data for data in versions)
    if any(data.count(b"\n" if has_lf else b"\r") > MAX_LINES for data in versions):
        return None
    return _merged(*(split(data) if has_lf else data.splitlines(keepends=True) for data in versions))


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


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]
    # It lies somewhere among repeated lines, all of which the range takes in.
    is_vague: bool = False


def _merged(base: Lines, wanted: Lines, current: Lines) -> bytes | None:
    # Of a file that was rewritten whole, nothing is left to go by.
    if set(base).isdisjoint(current) and not len(base) == len(wanted) == len(current):
        return None
    ours, theirs = set(_edits(base, wanted)), set(_edits(base, current))
    edits = sorted(ours | theirs)
    # Two like edits among repeated lines may be one edit, or two.
    if any(edit.is_vague for edit in ours & theirs) or any(_collide(base, *pair) for pair in pairwise(edits)):
        return None
    lines: list[bytes] = []
    done = 0
    for edit in edits:
        lines += [*base[done : edit.start], *edit.lines]
        done = edit.end
    lines += base[done:]
    return b"".join(lines) if all(line.endswith((b"\n", b"\r")) for line in lines[:-1]) else None


def _edits(old: Lines, new: Lines) -> Iterator[_Edit]:
    """Line by line, where none came or went."""
    for start, end, new_start, new_end in possible_differences(old, new):
        lines = tuple(new[new_start:new_end])
        is_vague = not set(lines).isdisjoint(old[start:end])
        if len(lines) == end - start and not is_vague:
            yield from (_Edit(n, n + 1, (line,)) for n, line in enumerate(lines, start))
        else:
            yield _Edit(start, end, lines, is_vague)


def _collide(base: Lines, first: _Edit, second: _Edit) -> bool:
    """Edits that merely touch do not, unless both may put lines at that place, in an order that nobody knows."""
    if first.end != second.start:
        return first.end > second.start
    if first.is_vague or second.is_vague:
        return _may_insert(base, first) and _may_insert(base, second)
    return first.start == second.end


def _may_insert(base: Lines, edit: _Edit) -> bool:
    if not edit.is_vague:
        return len(edit.lines) > edit.end - edit.start
    old = iter(base[edit.start : edit.end])
    return not all(line in old for line in edit.lines)
