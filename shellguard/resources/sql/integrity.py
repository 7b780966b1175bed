"""Gives up the edits that would break a unique or foreign key, so that all the others can be written."""

from collections import Counter
from collections.abc import Callable, Mapping

from shellguard.resources.sql.items import NULL, TABLE, UNSET, Columns, Edition, picker
from shellguard.resources.sql.rows import Edit, TablePlan

# A row's value in some columns. None if there is no row, or if a null puts it outside the key.
_Value = Callable[[bytes | None], bytes | None]


def keep_keys_whole(plans: dict[str, TablePlan], others: Mapping[str, Edition], *, force: bool) -> None:
    """`others` are the items that are to stay as they are. With `force`, later rows that are in the way go."""
    items = {name: other.item for name, other in others.items() if other.item.kind == TABLE}
    items |= {name: plan.item for name, plan in plans.items()}

    def plan_of(name: str) -> TablePlan:
        if name not in plans:
            plans[name] = TablePlan(items[name], others[name].rows)
        return plans[name]

    is_settled = False
    while not is_settled:
        edited = {name for name, plan in plans.items() if plan.edits}
        moves = [
            _keep_unique(plans[name], columns, force)
            for name in edited
            for columns in items[name].uniques
            if set(columns) <= set(items[name].columns)
        ]
        moves += [
            _keep_reference(plan_of(name), columns, plan_of(parent), its_columns, force)
            for name, item in items.items()
            for columns, parent, its_columns in item.references
            if parent in items and {name, parent} & edited
            if set(columns) <= set(item.columns) and set(its_columns) <= set(items[parent].columns)
        ]
        is_settled = not any(moves)


def _value(plan: TablePlan, columns: Columns) -> _Value:
    pick = picker(plan.item, columns)

    def value(row: bytes | None) -> bytes | None:
        found = None if row is None else pick(row)
        is_void = found is not None and b"\\" in found and not {NULL, UNSET}.isdisjoint(found.split(b"\t"))
        return None if is_void else found

    return value


def _brings(value: _Value, wanted: set[bytes | None]) -> Callable[[Edit], bool]:
    return lambda edit: value(edit[1]) in wanted and value(edit[1]) != value(edit[0])


def _keep_unique(plan: TablePlan, columns: Columns, force: bool) -> bool:
    value = _value(plan, columns)
    if not (arriving := {value(new) for old, new in plan.edits if value(new) != value(old)} - {None}):
        return False
    counts = Counter(filter(arriving.__contains__, map(value, plan.rows())))
    doubled = {each for each, number in counts.items() if number > 1}
    if not doubled:
        return False
    return (force and plan.evict(lambda row: value(row) in doubled)) or plan.give_up(_brings(value, doubled))


def _keep_reference(child: TablePlan, columns: Columns, parent: TablePlan, its_columns: Columns, force: bool) -> bool:
    value, target = _value(child, columns), _value(parent, its_columns)
    # A collation may ignore case.
    present = {each.lower() for each in map(target, parent.rows()) if each is not None}
    dangling: set[bytes | None] = {
        each for each in map(value, child.rows()) if each is not None and each.lower() not in present
    }
    if not dangling:
        return False
    leaving = dangling & {target(old) for old, _ in parent.edits}
    if force and child.evict(lambda row: value(row) in leaving):
        return True
    return parent.give_up(lambda edit: target(edit[0]) in leaving) or child.give_up(_brings(value, dangling))
