"""What becomes of each item of a database when one command is taken back. Nothing here reads a server or writes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shellguard.model.phrases import databases as say
from shellguard.model.phrases import restoring
from shellguard.model.remark import Remark
from shellguard.resources.files.verdicts import Options, Remedy, Verdict, kept
from shellguard.resources.sql.integrity import keep_keys_whole
from shellguard.resources.sql.items import (
    COUNTER,
    NULL,
    TABLE,
    UNSET,
    Edition,
    Item,
    Revision,
    difference,
    is_alike,
    picker,
)
from shellguard.resources.sql.rows import Manner, TablePlan, take_back_rows
from shellguard.store.records import Author
from shellguard.system.text import count


class Merged(NamedTuple):
    # The items that are to change. None removes one.
    goals: dict[str, Edition | None]
    # What stays of the command's changes, by the name of the item.
    kept: dict[str, Verdict]


def merge_database(
    changes: Mapping[str, Revision], now: Mapping[str, Edition], author: Author, options: Options
) -> Merged:
    return _Merge(changes, now, author, options).run()


class _Merge:
    def __init__(
        self, changes: Mapping[str, Revision], now: Mapping[str, Edition], author: Author, options: Options
    ) -> None:
        self._changes, self._now, self._is_late = changes, now, author == "late"
        is_sure = options.all or (not self._is_late and (author != "unsure" or options.inferred))
        self._manner = Manner(options.all, is_sure, options.merge)
        self._doubt = kept(restoring.SEEN_LATE()) if self._is_late else kept(restoring.AUTHOR_UNSURE(), "inferred")
        # Every item as it is to be defined.
        self._items = {name: edition.item for name, edition in now.items()}
        self._kept: dict[str, Verdict] = {}

    def run(self) -> Merged:
        kinds = {name: edition.item.kind for name, revision in self._changes.items() for edition in revision if edition}
        for name in (name for name, kind in kinds.items() if kind != COUNTER):
            self._define(name)
        while any(list(map(self._mind_needs, {*self._changes, *self._items}))):
            pass
        plans = {name: plan for name, kind in kinds.items() if kind == TABLE and (plan := self._plan_rows(name))}
        staying = {name: edition for name, edition in self._now.items() if name in self._items}
        keep_keys_whole(plans, {name: staying[name] for name in staying.keys() - plans}, force=self._manner.force)
        for name, plan in plans.items():
            self._note_rows(name, plan)
        for name in (name for name, kind in kinds.items() if kind == COUNTER):
            self._wind_back(name)
        return Merged(dict(self._goals(plans)), self._kept)

    def _define(self, name: str) -> None:
        (before, after), now = self._changes[name], self._now.get(name)
        old, new, present = (edition and edition.item.definition for edition in (before, after, now))
        if old != new and old != present:
            if not self._manner.force and (objection := self._objection(before, after, now)):
                self._kept[name] = objection
            else:
                self._set(name, before.item if before else None)
        elif before and after and not now:
            if self._manner.force:
                self._set(name, before.item)
            elif not is_alike(before, after):
                self._kept[name] = kept(restoring.DELETED())
        elif before and now:
            # A table's keys may have definitions of their own, and go back with those.
            sides = zip(before.item, after.item if after else now.item, now.item, strict=True)
            self._items[name] = Item._make(was if became == is_ else is_ for was, became, is_ in sides)

    def _objection(self, before: Edition | None, after: Edition | None, now: Edition | None) -> Verdict | None:
        if now is None or after is None:
            return kept(restoring.DELETED()) if after else kept(restoring.MADE_AGAIN()) if now else None
        if now.item.definition != after.item.definition:
            return kept(say.DEFINITION_CHANGED())
        if not self._manner.is_sure and (self._is_late or before is None):
            return self._doubt
        if now.item.kind != TABLE:
            return None
        if before is None:
            written = [] if is_alike(now, after) else difference(after.projected(now.item.columns), now.rows)[1]
            return kept(say.ROWS_IN_CONFLICT(rows=count(len(written), "row"))) if written else None
        used = (name for name in now.item.columns if name not in before.item.columns and _was_written(name, after, now))
        return kept(say.NEW_COLUMN_USED(column=column)) if (column := next(used, None)) else None

    def _set(self, name: str, item: Item | None) -> None:
        if item:
            self._items[name] = item
        else:
            self._items.pop(name, None)

    def _keep(self, name: str, reason: Remark, remedy: Remedy) -> bool:
        self._kept[name] = kept(reason, remedy)
        self._set(name, self._now[name].item if name in self._now else None)
        return True

    def _mind_needs(self, name: str) -> bool:
        """Nothing goes while something needs it, or comes without what it needs. True if the plan has changed."""
        item, present = self._items.get(name), self._now[name].item if name in self._now else None
        if (own := item or present) is None or own.kind == COUNTER:
            return False
        is_planned = (item and item.definition) != (present and present.definition)
        if is_planned and (owner := next(filter(self._is_kept_table, own.needs), None)):
            return self._keep(name, say.GOES_WITH(name=owner), self._kept[owner].remedy)
        return item is not None and self._mind_missing(name, item, is_planned)

    def _is_kept_table(self, name: str) -> bool:
        return name in self._kept and name in self._now and self._now[name].item.kind == TABLE

    def _mind_missing(self, name: str, item: Item, is_planned: bool) -> bool:
        parents = [parent for _, parent, _ in item.references if parent in self._now and not self._manner.force]
        for need in (need for need in (*item.needs, *parents) if need not in self._items):
            if need in self._now and self._manner.force:
                del self._items[name]
                return True
            if need in self._now:
                return self._keep(need, say.NEEDED_BY(name=name), "all")
            if is_planned:
                return self._keep(name, say.NEEDS_MISSING(name=need), "")
        return False

    def _plan_rows(self, name: str) -> TablePlan | None:
        (before, after), now, item = self._changes[name], self._now.get(name), self._items.get(name)
        if item is None or before is None or (after is None and name in self._kept):
            return None
        nothing = Edition.of(item)
        return take_back_rows(item, before, after if after and now else nothing, now or nothing, self._manner)

    def _note_rows(self, name: str, plan: TablePlan) -> None:
        if plan.conflicts:
            verdict = kept(say.ROWS_IN_CONFLICT(rows=count(plan.conflicts, "row")))
        elif plan.unsure:
            verdict = (
                self._doubt if self._is_late else kept(say.ROWS_UNSURE(rows=count(plan.unsure, "row")), "inferred")
            )
        elif plan.blocked:
            verdict = kept(say.ROWS_BREAK_KEYS(rows=count(plan.blocked, "row")), "" if self._manner.force else "all")
        else:
            return
        self._kept.setdefault(name, verdict)

    def _wind_back(self, name: str) -> None:
        """A counter never goes back past a number that some row may still have."""
        (before, after), now = self._changes[name], self._now.get(name)
        if before and now and not (is_alike(now, after) and not self._kept):
            self._items[name] = max(now.item, before.item, key=lambda item: tuple(map(abs, item.value)))
        elif before:
            self._items[name] = before.item

    def _goals(self, plans: Mapping[str, TablePlan]) -> Iterator[tuple[str, Edition | None]]:
        for name in sorted({*self._items, *self._now}):
            item, now = self._items.get(name), self._now.get(name)
            if item is None or (item.kind == COUNTER and not self._items.keys() >= set(item.needs)):
                yield from [(name, None)] if now else []
            elif not now or item != now.item or (name in plans and plans[name].edits):
                goal = Edition.of(item, list(plans[name].rows()) if name in plans else ())
                before = self._changes[name].before if name in self._changes else None
                yield name, before if before and before.item == item and is_alike(before, goal) else goal


def _was_written(column: str, after: Edition, now: Edition) -> bool:
    """Whether a column that the command added holds a later value, other than null or what every row got."""
    pick = picker(now.item, (column,))
    gone, came = difference(after.projected(now.item.columns), now.rows)
    filled = set(map(pick, after.projected(now.item.columns)))
    replaced, later = difference(map(pick, gone), map(pick, came))
    # The server has given a default to each cell that an undo left unset.
    return sum(cell != NULL and {cell} != filled for cell in later) > replaced.count(UNSET)
