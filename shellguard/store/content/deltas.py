"""Makes git deltas in linear time. dulwich's come from a full diff, which is quadratic on files that differ much."""

from collections.abc import Iterator
from itertools import accumulate

# A copy costs up to 8 bytes to spell, and a line this short matches all over the place.
_SHORTEST_COPY = 16
_LONGEST_COPY, _LONGEST_INSERT = 0xFFFF, 0x7F


def make_delta(base: bytes, target: bytes) -> bytes | None:
    """How to build `target` from `base`. None unless that takes under half of its size."""
    delta = bytearray(_number(len(base)) + _number(len(target)))
    done, allowed = 0, len(target) // 2
    for start, source, length in (*_matches(base, target), (len(target), 0, 0)):
        if len(delta) + start - done >= allowed:
            return None
        for offset in range(done, start, _LONGEST_INSERT):
            literal = target[offset : min(offset + _LONGEST_INSERT, start)]
            delta += bytes([len(literal)]) + literal
        for offset in range(0, length, _LONGEST_COPY):
            delta += b"\xbf" + (source + offset).to_bytes(4, "little")
            delta += min(length - offset, _LONGEST_COPY).to_bytes(2, "little")
        done = start + length
    return bytes(delta) if len(delta) < allowed else None


def _matches(base: bytes, target: bytes) -> Iterator[tuple[int, int, int]]:
    """Runs that both have, in the target's order: where in the target, where in the base, and how long."""
    head = _common_length(base, 0, target, 0, min(len(base), len(target)))
    tail = _common_length(base[::-1], 0, target[::-1], 0, min(len(base), len(target)) - head)
    yield 0, 0, head
    position, end = head, len(target) - tail
    if end - position > max(256, len(target) // 200):
        # Lines are the anchors. In binary data a newline byte cuts pieces that serve as well.
        lines = base.split(b"\n")
        starts = dict(zip(lines, accumulate((len(line) + 1 for line in lines), initial=0), strict=False))
        while (line_end := target.find(b"\n", position, end)) >= 0:
            source = starts.get(target[position:line_end])
            length = 0 if source is None else _common_length(base, source, target, position, end - position)
            if source is not None and length >= _SHORTEST_COPY:
                yield position, source, length
                position += length
            else:
                position = line_end + 1
    yield end, len(base) - tail, tail


def _common_length(one: bytes, start: int, other: bytes, other_start: int, limit: int) -> int:
    """Compares slices that double and then halve, so the bytes themselves are compared in C."""
    limit = min(limit, len(one) - start)
    length, step, is_growing = 0, _SHORTEST_COPY, True
    while step:
        here, there = start + length, other_start + length
        if length + step <= limit and one[here : here + step] == other[there : there + step]:
            length += step
            step = step * 2 if is_growing else step // 2
        else:
            step, is_growing = step // 2, False
    return length


def _number(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])
