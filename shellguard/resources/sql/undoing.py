"""Turns the merge of a server's database into verdicts on its parts, and has its engine write them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from shellguard.analysis.logins.login import POSTGRES
from shellguard.resources.files.verdicts import UNCHANGED, Options, Result, Verdict
from shellguard.resources.service import Parts, Visit
from shellguard.resources.sql import TRAFFIC
from shellguard.resources.sql.items import TABLE, Edition, Item, Revision, revisions
from shellguard.resources.sql.merging import merge_database
from shellguard.resources.sql.notes import UNFINISHED, drop_note, read_note
from shellguard.resources.sql.reaching import linked
from shellguard.resources.tools import keep, scratch_file
from shellguard.store.records import Change
from shellguard.store.state import State

if TYPE_CHECKING:
    from shellguard.resources.sql.mysql import MysqlLink
    from shellguard.resources.sql.postgres import PostgresLink


def judge_database(visit: Visit, changes: Sequence[Change], now: Parts, options: Options) -> dict[str, Verdict]:
    objects, author = visit.context.store.objects, changes[0].author
    present = {name: Edition.stored(objects, state) for name, state in now.items() if name != TRAFFIC}
    own = revisions(objects, changes)
    if author == "late":
        # What the command left was never seen, so all that differs now may be its doing.
        own = {name: Revision(before, after or present.get(name)) for name, (before, after) in own.items()}
    merged = merge_database(own | _unfinished(visit, own, present), present, author, options)
    verdicts = dict.fromkeys(own, UNCHANGED) | merged.kept
    for name, goal in merged.goals.items():
        if name in merged.kept:
            verdicts[f"the rest of {name}"] = merged.kept[name]
        result: Result = "merged" if goal and goal.item.kind == TABLE and not goal.state else "restored"
        verdicts[name] = Verdict(result, goal.state or _stored(visit, goal)) if goal else Verdict("removed")
    return verdicts


def _unfinished(visit: Visit, own: dict[str, Revision], present: dict[str, Edition]) -> dict[str, Revision]:
    """What an undo that was cut off had dropped, or made and not yet filled, is as good as lost by the command."""
    lost = {}
    for name, heading in read_note(visit, UNFINISHED).items():
        if name not in present or (present[name].item.kind == TABLE and not present[name].rows):
            before = own[name].before if name in own else Edition.of(Item.parse(heading))
            lost[name] = Revision(before, None)
    if not lost:
        drop_note(visit, UNFINISHED)
    return lost


def _stored(visit: Visit, edition: Edition) -> State:
    with scratch_file(visit) as file:
        file.write(edition.item.heading)
        file.writelines(row + b"\n" for row in edition.rows)
        return keep(visit, file)


def write_database(kind: str, visit: Visit, steps: Sequence[Change]) -> None:
    own = revisions(visit.context.store.objects, steps)
    with linked(kind, visit) as link:
        if kind == POSTGRES:
            from shellguard.resources.sql.postgres_writing import write_postgres

            write_postgres(cast("PostgresLink", link), own)
        else:
            from shellguard.resources.sql.mysql_writing import write_mysql

            write_mysql(cast("MysqlLink", link), own)
