"""Takes one command's changes out of a table that may have been written since."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from shellguard.resources.sql.items import UNSET, Edition, Item, difference, picker

# The most comparisons that are spent on finding which old row an edited one was, in a table with no key.
_MAX_PAIRINGS = 200_000

# A row as it is and as it is to be. None is no row.
Edit = tuple[bytes | None, bytes | None]


class Manner(NamedTuple):
    # Conflicts are overridden.
    force: bool = False
    # The changes are known to be the command's. Otherwise only what was deleted comes back.
    is_sure: bool = True
    # A row that was written since in other columns is no conflict.
    by_cell: bool = True


class TablePlan:
    """What a table is to hold: the rows that stay, and the edits."""

    def __init__(self, item: Item, rows: Sequence[bytes]) -> None:
        self.item, self.rest = item, rows
        self.edits: list[Edit] = []
        # How many of the command's changes stay, for each reason.
        self.conflicts = self.unsure = self.blocked = 0

    def rows(self) -> Iterator[bytes]:
        yield from self.rest
        yield from (new for _, new in self.edits if new is not None)

    def give_up(self, is_harmful: Callable[[Edit], bool]) -> bool:
        """Returns whether there was any such edit."""
        if dropped := list(filter(is_harmful, self.edits)):
            self.edits = [edit for edit in self.edits if not is_harmful(edit)]
            self.rest = [*self.rest, *(old for old, _ in dropped if old is not None)]
            self.blocked += len(dropped)
        return bool(dropped)

    def evict(self, is_in_the_way: Callable[[bytes], bool]) -> bool:
        if evicted := list(filter(is_in_the_way, self.rest)):
            self.rest = [row for row in self.rest if not is_in_the_way(row)]
            self.edits += [(row, None) for row in evicted]
        return bool(evicted)


def take_back_rows(item: Item, before: Edition, after: Edition, now: Edition, manner: Manner) -> TablePlan:
    """`item` is the table as it is to be. The three editions may have other columns."""
    old, new, present = (edition.projected(item.columns) for edition in (before, after, now))
    plan = TablePlan(item, present)
    gone, came = difference(old, new)
    has_key = item.key and all(set(item.key) <= set(edition.item.columns) for edition in (before, after, now))
    if (gone or came) and not (has_key and _by_key(plan, gone, came, manner)):
        _by_count(plan, old, gone, came, manner)
    return plan


def _by_key(plan: TablePlan, gone: list[bytes], came: list[bytes], manner: Manner) -> bool:
    """False if the key does not tell the rows apart, as when the command dropped it."""
    key_of = picker(plan.item, plan.item.key)
    was, became = ({key_of(row): row for row in rows} for rows in (gone, came))
    rest, present = [], {}
    for row in plan.rest:
        if (key := key_of(row)) in was or key in became:
            present[key] = row
        else:
            rest.append(row)
    if (len(was), len(became), len(present) + len(rest)) != (len(gone), len(came), len(plan.rest)):
        return False
    for key in was | became:
        now = present.get(key)
        goal = _judge_row(plan, was.get(key), became.get(key), now, manner)
        if goal != now:
            plan.edits.append((now, goal))
        elif now is not None:
            rest.append(now)
    plan.rest = rest
    return True


def _judge_row(
    plan: TablePlan, before: bytes | None, after: bytes | None, now: bytes | None, manner: Manner
) -> bytes | None:
    if before is not None and after is not None and now is not None:
        return _judge_cells(plan, before, after, now, manner)
    # A row that differs only by a column that came or went was not written by the command.
    if _matches(before, now) or _matches(before, after):
        return now
    if manner.force or (_matches(after, now) and (manner.is_sure or after is None)):
        return before
    if _matches(after, now):
        plan.unsure += 1
    else:
        plan.conflicts += 1
    return now


def _judge_cells(plan: TablePlan, before: bytes, after: bytes, now: bytes, manner: Manner) -> bytes:
    """The row is taken back whole or not at all, but a dropped column's value returns in any case."""
    cells = list(zip(*(row.split(b"\t") for row in (before, after, now)), strict=True))
    written = [(was, became, is_) for was, became, is_ in cells if was not in (became, is_, UNSET) and is_ != UNSET]
    is_conflict = any(became != is_ for _, became, is_ in written) or not (manner.by_cell or _matches(after, now))
    if written and not manner.force and (is_conflict or not manner.is_sure):
        plan.conflicts += is_conflict
        plan.unsure += not is_conflict
        return b"\t".join([was if is_ == UNSET else is_ for was, _, is_ in cells])
    return b"\t".join([is_ if was in (became, UNSET) else was for was, became, is_ in cells])


def _matches(one: bytes | None, other: bytes | None) -> bool:
    if one is None or other is None or one == other:
        return one == other
    return all(a == b or UNSET in (a, b) for a, b in zip(one.split(b"\t"), other.split(b"\t"), strict=True))


def _by_count(plan: TablePlan, old: Sequence[bytes], gone: list[bytes], came: list[bytes], manner: Manner) -> None:
    """With no key, a row is known only by all of its cells."""
    had, has = Counter(old), Counter(plan.rest)
    returning = [row for row in gone if has[row] != had[row]]
    going = Counter({row: min(extra, has[row] - had[row]) for row, extra in Counter(came).items()})
    going = +going
    if not manner.force:
        edited = list((Counter(came) - going).elements())
        returning, plan.conflicts = _without_likes(returning, edited)
        if not manner.is_sure:
            returning, _ = _without_likes(returning, list(going.elements()))
            plan.unsure, going = going.total(), Counter()
    plan.rest = list((has - going).elements())
    plan.edits = [*((row, None) for row in going.elements()), *((None, row) for row in returning)]


def _without_likes(old: list[bytes], staying: list[bytes]) -> tuple[list[bytes], int]:
    """Leave out the old form of each row that stays, or it would be there twice. Also says how many those are."""
    if len(old) * len(staying) > _MAX_PAIRINGS:
        return [], len(old)
    rest = [row.split(b"\t") for row in old]
    for cells in (row.split(b"\t") for row in staying):
        likeness = [sum(map(bytes.__eq__, cells, other)) for other in rest]
        if any(likeness):
            del rest[likeness.index(max(likeness))]
    return list(map(b"\t".join, rest)), len(old) - len(rest)
