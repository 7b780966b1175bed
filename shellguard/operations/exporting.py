"""`export`: history that outlives its machine."""

import os
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from shellguard.errors import NothingToDo
from shellguard.operations.exchange import choose, without_excluded
from shellguard.resources.context import Context
from shellguard.resources.files.scope import workspace_of
from shellguard.store.exchange.commits import Packer
from shellguard.store.exchange.manifest import Parcel, identity
from shellguard.store.exchange.remote import Place, send
from shellguard.store.journal import Journal, trees
from shellguard.store.journal.parts import parts
from shellguard.store.journal.query import ENDED, Query
from shellguard.store.records import Change, Checkpoint, Unsaved
from shellguard.store.state import GAP_REASONS, State, is_folder
from shellguard.system.paths import is_within, parents
from shellguard.system.text import count, printable


class Exported(NamedTuple):
    root: str
    ids: list[int]
    # Changed paths that stay behind, with the reason for each.
    left_out: dict[str, str]


def export_checkpoints(
    context: Context,
    place: Place,
    cwd: str,
    ids: Sequence[int] = (),
    *,
    session: str | None = None,
    root: str | None = None,
    snapshots: bool = False,
) -> Exported:
    """Without ids or a session, everything that touched the root, which is by default the current workspace."""
    journal = context.store.journal
    left_out: dict[str, str] = {}
    packer, sent = Packer(context.store.objects), []
    with context.store.in_use():
        history = journal.find(Query(listed=True, states=ENDED))[::-1]
        chosen, is_named = choose(history, ids, session), bool(ids or session)
        root = root or _default_root(context, cwd, chosen if is_named else [])
        moments = dict(zip((c.id for c in history), accumulate((c.started for c in history), max), strict=True))
        for checkpoint in chosen:
            changes = journal.changes(checkpoint.id)
            if is_named or any(is_within(p, root) for p in (checkpoint.workspace, *(c.path for c in changes))):
                context.progress(f"exporting checkpoint {checkpoint.id}")
                parcel = _parcel(context, root, checkpoint, changes, snapshots or checkpoint.kind == "snapshot")
                parcel, excluded = without_excluded(context, parcel._replace(moment=moments[checkpoint.id]))
                left_out.update(dict.fromkeys(_outside(root, changes), f"it is outside {root}"))
                left_out.update(dict.fromkeys(excluded, GAP_REASONS["excluded"]))
                packer.add(parcel)
                sent.append(checkpoint.id)
        if not sent:
            raise NothingToDo(f"no finished checkpoint to export for {printable(root)}", "shellguard log --everywhere")
        context.progress(f"sending {count(len(sent), 'checkpoint')}")
        send(place, packer.refs, packer.objects)
    return Exported(root, sent, left_out | dict.fromkeys(packer.missing, "its saved copy is missing or damaged"))


def _parcel(context: Context, root: str, checkpoint: Checkpoint, changes: list[Change], with_snapshot: bool) -> Parcel:
    journal = context.store.journal
    inside = [change for change in changes if is_within(change.path, root) and change.path != root]
    unsaved = tuple(entry for entry in checkpoint.unsaved if is_within(entry.path, root))
    checkpoint = checkpoint._replace(unsaved=unsaved)
    if _outside(root, changes):
        checkpoint = checkpoint._replace(coverage="partial", unsaved=(*unsaved, Unsaved(root, "outside", changed=True)))
    snapshot = _snapshot(journal, checkpoint, root) if with_snapshot else {}
    undid = {number: identity(found) for number in checkpoint.undid if (found := journal.get(number))}
    return Parcel(root, checkpoint, inside, snapshot, undid, parts(journal, checkpoint.id))


def _outside(root: str, changes: list[Change]) -> list[str]:
    beside = [change.path for change in changes if not is_within(change.path, root) and change.author != "witness"]
    return beside + [c.path for c in changes if c.path == root and not is_folder(c.before or c.after)]


def _snapshot(journal: Journal, checkpoint: Checkpoint, root: str) -> dict[str, State]:
    """Without the stale rows below a gap."""
    taken = [found for found in journal.snapshots(checkpoint.id) if found.root == root]
    states = trees.states(journal, taken[0]) if taken else {}
    masked = {path for path, state in states.items() if state.gap}
    return {path: state for path, state in states.items() if root not in masked and masked.isdisjoint(parents(path))}


def _default_root(context: Context, cwd: str, named: list[Checkpoint]) -> str:
    root = workspace_of(cwd, context.env)
    if not named or any(is_within(found.workspace, root) for found in named):
        return root
    return os.path.commonpath([found.workspace for found in named])
