"""Decides whose each inferred change is: people, servers and other commands work while a command runs."""

import time
from contextlib import suppress

from shellguard.capture.handing_on import until_handed_on
from shellguard.capture.touches.station import Station
from shellguard.capture.watch import WATCHERS
from shellguard.errors import MissingCopy
from shellguard.model.plan import Target
from shellguard.resources.context import Context
from shellguard.resources.files.targets import Names
from shellguard.resources.sqlite import holds_pages, is_database, is_log_index
from shellguard.store.content.objects import LARGE_BYTES
from shellguard.store.journal.query import Query
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import same_inode
from shellguard.system.paths import is_within
from shellguard.system.processes import Writer, carrying, open_writers


def attribute(context: Context, checkpoint: Checkpoint, changes: dict[str, Change]) -> dict[str, Change]:
    is_all_named = all(change.author == "named" for change in changes.values())
    # A command whose coverage is complete has changed its paths soon after naming them.
    if not changes or (is_all_named and checkpoint.coverage == "complete"):
        return changes
    others = neighbours(context, checkpoint)
    changes = until_handed_on(context.store.journal, checkpoint, others, changes)
    return changes if is_all_named else _with_authors(context, checkpoint, others, changes)


def _with_authors(
    context: Context, checkpoint: Checkpoint, others: list[Checkpoint], changes: dict[str, Change]
) -> dict[str, Change]:
    # Asked first, because that also brings their targets up to date.
    unseen = [other for other in others if _share_a_workspace(checkpoint, other) and not _is_seen_whole(context, other)]
    theirs, is_alone = claimed_by(context, checkpoint, others), not unseen
    is_trusted = is_alone and 0 <= time.time() - checkpoint.started <= context.settings.trust_seconds
    written_elsewhere = _written_elsewhere(context, checkpoint, changes)
    result = {}
    for path, change in changes.items():
        if change.author == "named" or any(is_within(path, git_dir) for git_dir in checkpoint.git_dirs):
            result[path] = change._replace(author="named")
        elif path in theirs or (path in written_elsewhere and _only_grew(context, change)):
            continue
        elif writer := written_elsewhere.get(path):
            if not _is_a_servers_own(context, checkpoint, change, writer):
                result[path] = change._replace(author="shared")
        else:
            result[path] = change._replace(author="inferred" if is_trusted else "unsure")
    return result


def neighbours(context: Context, checkpoint: Checkpoint) -> list[Checkpoint]:
    """The other checkpoints that ran at some time since this one started, but not the one that it runs inside."""
    journal = context.store.journal
    running = [other for other in journal.open_checkpoints() if other.state == "running"]
    others = {other.id: other for other in (*running, *journal.find(Query(ended_since_id=checkpoint.id)))}
    is_outer = {other.id for other in running if other.token == checkpoint.parent}
    return [other for other in others.values() if other.id != checkpoint.id and other.id not in is_outer]


def claimed_by(context: Context, checkpoint: Checkpoint, others: list[Checkpoint]) -> Names:
    journal = context.store.journal
    claims: list[Target] = []
    for other in others:
        # A command that ran wholly within this one's time saw its own changes from closer by.
        is_closer = other.id > checkpoint.id and (other.parent == checkpoint.token or checkpoint.ended)
        changes = journal.changes(other.id)
        claims += [Target(c.path, "write") for c in changes if c.author == "named" or is_closer]
        if other.state == "running":
            claims += journal.targets(other.id)
        if other.state == "running" and other.id > checkpoint.id:
            # A git command that has yet to record its changes names the whole of its repository's state.
            claims += [Target(git_dir, "write", recursive=True) for git_dir in other.git_dirs]
    return Names(claims)


def _is_seen_whole(context: Context, other: Checkpoint) -> bool:
    """Whether it is known of every change of another checkpoint that it is that one's."""
    if other.kind == "snapshot" or other.coverage == "traced":
        return True
    station = Station.find(context.store.home, other.token or "")
    return station is not None and station.flush() and station.has_missed_nothing()


def _share_a_workspace(one: Checkpoint, other: Checkpoint) -> bool:
    return one.workspace == other.workspace or any(
        is_within(place, root) for root in one.compares for place in (other.workspace, *other.compares)
    )


def _written_elsewhere(context: Context, checkpoint: Checkpoint, changes: dict[str, Change]) -> dict[str, Writer]:
    """The files changed in place that a process outside the command has open for writing."""
    in_place = {
        path
        for path, (_, before, after, author, *_) in changes.items()
        if author != "named" and before and before.kind == "file" and same_inode(before, after)
        if is_database(before) or not WATCHERS.was_closed(context.store.home, checkpoint.compares, path)
    }
    writers = {path: writer for path, writer in open_writers().items() if path in in_place} if in_place else {}
    if not writers:
        return {}
    own = {identity.partition(":")[0] for identity in carrying(checkpoint.token or "", None)}
    return {path: writer for path, writer in writers.items() if str(writer.pid) not in own}


def _is_a_servers_own(context: Context, checkpoint: Checkpoint, change: Change, writer: Writer) -> bool:
    """A command that wrote to a database has closed it by now. If nobody has, the server that holds it wrote."""
    path, before, after = change[:3]
    if not before or not after or before.mode != after.mode or not holds_pages(change):
        return False
    # A program that guards a block of its own code keeps its connection open.
    is_caller = any(identity.partition(":")[0] == str(writer.pid) for identity in checkpoint.processes)
    return not is_caller and WATCHERS.had_no_visitor(context.store.home, checkpoint.compares, path, checkpoint.started)


def _only_grew(context: Context, change: Change) -> bool:
    before, after = change.before, change.after
    if is_log_index(change):
        return True
    if not before or not after or after.size <= before.size or holds_pages(change):
        return False
    if before.gap or after.gap or after.size >= LARGE_BYTES:
        return True
    with suppress(MissingCopy):
        objects = context.store.objects
        return objects.read(after.content).startswith(objects.read(before.content))
    return False
