"""Which lines of two texts belong together.

A diff takes any one alignment. A merge may rely only on the lines that every likely alignment pairs alike, which no
diff library tells. Nothing here recurses, and time and memory grow in step with the number of lines.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate

Lines = Sequence[bytes]
# The numbers of an old line and of the new line that it became.
Pair = tuple[int, int]
# The start and end of some old lines, and of the new lines that stand in their place.
Span = tuple[int, int, int, int]

# More lines than this are not aligned at all.
MAX_LINES = 500_000
# Texts up to this long are aligned exactly. Longer ones are first cut at the lines that occur once in each.
_EXACT_LINES = 4096
# A merge weighs this many pairs of equal lines at most. What it has not weighed counts as unsure.
_MOST_PAIRS = 500_000
_FEW_LINES = 8


def differences(old: Lines, new: Lines) -> list[Span]:
    """What differs, by one alignment: a shortest one, unless the texts are long."""
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    return [(a + start, b + start, c + start, d + start) for a, b, c, d in _differences(old, new, _any_pairs)]


def possible_differences(old: Lines, new: Lines) -> list[Span]:
    """What differs, each span widened over all the repeated lines among which the edit may have been made."""
    # Among few distinct lines, two edits often look like one by chance, so a longer script is likely too.
    slack = 1 if len(set(old)) <= max(_FEW_LINES, len(old) // 2) else 0
    return _differences(old, new, _SurePairs(slack))


def _differences(old: Lines, new: Lines, pair_up: Callable[[Lines, Lines], Iterable[Pair]]) -> list[Span]:
    if max(len(old), len(new)) > MAX_LINES:
        return [(0, len(old), 0, len(new))]
    shared = set(old) & set(new)
    old_numbers, new_numbers = ([n for n, line in enumerate(lines) if line in shared] for lines in (old, new))
    pairs = _in_pieces([old[n] for n in old_numbers], [new[n] for n in new_numbers], pair_up)
    spans = _between(((old_numbers[i], new_numbers[j]) for i, j in pairs), len(old), len(new))
    return [(a, b, c, d) for a, b, c, d in spans if old[a:b] != new[c:d]]


def _between(pairs: Iterable[Pair], old_length: int, new_length: int) -> Iterator[Span]:
    a = c = 0
    for b, d in pairs:
        if a < b or c < d:
            yield a, b, c, d
        a, c = b + 1, d + 1
    yield a, old_length, c, new_length


def _in_pieces(old: Lines, new: Lines, pair_up: Callable[[Lines, Lines], Iterable[Pair]]) -> Iterator[Pair]:
    if max(len(old), len(new)) <= _EXACT_LINES:
        yield from pair_up(old, new)
        return
    i = j = 0
    for a, b, c, d in _between(_anchors(old, new), len(old), len(new)):
        yield from zip(range(i, a), range(j, c), strict=True)
        if old[a:b] == new[c:d]:
            i, j = a, c
        else:
            yield from ((a + x, c + y) for x, y in pair_up(old[a:b], new[c:d]))
            i, j = b, d
    yield from zip(range(i, len(old)), range(j, len(new)), strict=True)


def _anchors(old: Lines, new: Lines) -> list[Pair]:
    """The longest chain, in order on both sides, of lines that occur once on each."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if new_counts[line] == 1 == old_counts[line]}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    ends: list[int] = []
    depths = []
    for _, j in pairs:
        depths.append(depth := bisect_left(ends, j))
        ends[depth : depth + 1] = [j]
    chain: list[Pair] = []
    for pair, depth in zip(reversed(pairs), reversed(depths), strict=True):
        if depth == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _common_start(old: Lines, new: Lines) -> int:
    unequal = (n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unequal, min(len(old), len(new)))


class _Table:
    """How many lines any two beginnings have in common. Each row is one integer (Hyyrö's bit-parallel method)."""

    def __init__(self, old: Lines, new: Lines) -> None:
        places: dict[bytes, int] = defaultdict(int)
        for j, line in enumerate(new):
            places[line] |= 1 << j
        self._rows = [row := (everything := (1 << len(new)) - 1)]
        for line in old:
            hits = row & places[line]
            self._rows.append(row := ((row + hits) | (row - hits)) & everything)

    def common(self, i: int, j: int) -> int:
        return j - (self._rows[i] & ((1 << j) - 1)).bit_count()

    def needs_new_line(self, i: int, j: int) -> bool:
        return not self._rows[i] >> (j - 1) & 1


def _any_pairs(old: Lines, new: Lines) -> Iterator[Pair]:
    """A long stretch is aligned through a sliding window, of which only the first half is trusted."""
    i = j = 0
    while i < len(old) and j < len(new):
        ours, theirs = old[i : i + _EXACT_LINES], new[j : j + _EXACT_LINES]
        is_last = i + len(ours) == len(old) and j + len(theirs) == len(new)
        # From the far end, so that equal lines pair up as early as they can.
        table, x, y = _Table(ours[::-1], theirs[::-1]), len(ours), len(theirs)
        stop = 0 if is_last else x + y - _EXACT_LINES // 2
        while x and y and x + y > stop:
            if old[i] == new[j]:
                yield i, j
                i, j, x, y = i + 1, j + 1, x - 1, y - 1
            elif table.needs_new_line(x, y):
                i, x = i + 1, x - 1
            else:
                j, y = j + 1, y - 1


class _SurePairs:
    """Finds the pairs that no likely alignment contradicts: none within `slack` pairs of the longest."""

    def __init__(self, slack: int) -> None:
        self._slack, self._pairs_left = slack, _MOST_PAIRS

    def __call__(self, old: Lines, new: Lines) -> Iterator[Pair]:
        if max(len(old), len(new)) > _EXACT_LINES or self._pairs_left < 0:
            return
        rows = list(self._likely_partners(old, new))
        if self._pairs_left < 0:
            return
        latest = [-1, *accumulate((max(row, default=-1) for row in rows), max)]
        earliest = [len(new), *accumulate((min(row, default=len(new)) for row in reversed(rows)), min)][::-1]
        yield from ((i, row[0]) for i, row in enumerate(rows) if len(row) == 1 and latest[i] < row[0] < earliest[i + 1])

    def _likely_partners(self, old: Lines, new: Lines) -> Iterator[list[int]]:
        ahead, behind, n, m = _Table(old, new), _Table(old[::-1], new[::-1]), len(old), len(new)
        enough = ahead.common(n, m) - self._slack
        places = defaultdict(list)
        for j, line in enumerate(new):
            places[line].append(j)
        for i, line in enumerate(old):
            equal = places[line]
            near = equal[bisect_left(equal, i - (n - enough)) : bisect_left(equal, i + (m - enough) + 1)]
            self._pairs_left -= len(near)
            if self._pairs_left < 0:
                return
            yield [j for j in near if ahead.common(i, j) + 1 + behind.common(n - i - 1, m - j - 1) >= enough]
