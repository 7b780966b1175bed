"""Turns the chosen checkpoints into the layers of changes that a restore takes back, and says how each one fares."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from shellguard.capture.after import since_snapshot
from shellguard.errors import NothingToDo
from shellguard.operations.report import is_shortfall, losses_within
from shellguard.operations.selection import only
from shellguard.operations.sparing import OtherWorktrees
from shellguard.resources.context import Context
from shellguard.resources.files.moves.whereabouts import ends_of, moves_in, nearest, with_both_ends
from shellguard.resources.files.verdicts import Verdict
from shellguard.restore.planner import Planner
from shellguard.restore.standing import entry_at, remaining
from shellguard.store.journal import trees
from shellguard.store.journal.query import RESTORES
from shellguard.store.records import Attempt, Change, Checkpoint
from shellguard.store.state import State
from shellguard.system.text import printable, quoted


class Scope(NamedTuple):
    """What a restore is to take back."""

    # Newest first.
    checkpoints: Sequence[Checkpoint]
    # Absolute. With none, everything.
    paths: Sequence[str] = ()
    # The checkpoints were named by id, so even what has been taken back already is looked at again.
    is_named: bool = False
    # For a rollback, the first checkpoint.
    back_to: Checkpoint | None = None
    # Whatever else differs from the snapshots of `back_to` goes too.
    resets: bool = False


class _Share(NamedTuple):
    """One checkpoint's part in a restore."""

    checkpoint: Checkpoint
    changes: list[Change]
    # The entries that are asked for and in force, and whether that is all of a checkpoint that is not undone.
    asked: set[str]
    is_whole: bool
    # Other entries of it are in force too.
    has_more: bool


class Layers:
    """Reads the journal, so make it while the store is in use."""

    def __init__(self, context: Context, scope: Scope) -> None:
        self._journal = context.store.journal
        self._others = OtherWorktrees(self._journal, scope.back_to, scope.checkpoints)
        # A file is followed to the names that later commands gave it.
        for checkpoint in reversed(scope.checkpoints) if scope.paths and scope.checkpoints[1:] else ():
            scope = scope._replace(paths=with_both_ends(self._journal.changes(checkpoint.id), scope.paths))
        self._paths = scope.paths
        shares = [self._share(checkpoint, scope) for checkpoint in scope.checkpoints]
        self._shares = [share for share in shares if share.changes or share.asked or not scope.paths]
        self._layers = [(share.changes, share.checkpoint.id) for share in self._shares]
        self._with_more = {share.checkpoint.id for share in self._shares if share.has_more}
        if scope.back_to and scope.resets:
            self._go_straight_to(context, scope.back_to)
        if scope.paths and not self._shares and not any(changes for changes, _ in self._layers):
            ids = [str(checkpoint.id) for checkpoint in scope.checkpoints[:10]]
            raise NothingToDo(
                f"checkpoint {', '.join(ids)} did not change {printable(scope.paths[0])}, or that is undone already",
                f"shellguard log {quoted(scope.paths[0])}",
            )

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """Those that have anything to do with the paths."""
        return [share.checkpoint for share in self._shares if share.checkpoint.kind != "snapshot"]

    @property
    def spared_worktrees(self) -> list[str]:
        return sorted(self._others.spared)

    @property
    def spared_refs(self) -> frozenset[str]:
        return frozenset(self._others.refs)

    def leaves_files(self, attempt: Attempt) -> bool:
        return bool(attempt.kept) or attempt.checkpoint in self._with_more

    def plan(self, planner: Planner) -> list[Attempt]:
        own: dict[int, dict[str, Verdict]] = {}
        moved_back = set()
        for changes, checkpoint_id in self._layers:
            places = planner.moves.where.places
            own.setdefault(checkpoint_id, {}).update(planner.take_back(changes, partial(self._saved_by, checkpoint_id)))
            moved_back |= {checkpoint_id} if planner.moves.where.places != places else set()
        commands = (share for share in self._shares if share.checkpoint.kind != "snapshot")
        attempts = (self._attempt(share, own[share.checkpoint.id], planner.verdicts) for share in commands)
        # A file may go back to its old name, though an edit in it has to stay.
        return [each._replace(took=each.took or each.checkpoint in moved_back) for each in attempts]

    def _share(self, checkpoint: Checkpoint, scope: Scope) -> _Share:
        everything = self._journal.changes(checkpoint.id)
        changes = everything if scope.is_named or scope.resets else _pending(everything, checkpoint)
        changes = self._others.without_theirs(only(changes, scope.paths))
        asked = {entry_at(change.path, change.unit) for change in changes if change.author != "witness"}
        rest = set(everything).difference(changes) if len(changes) < len(everything) else ()
        left_out = {entry_at(change.path, change.unit) for change in rest if change.author != "witness"}
        asked -= left_out
        asked.update(loss.path for loss in losses_within(checkpoint, scope.paths))
        is_whole = len(changes) == len(everything) and not scope.paths and not checkpoint.undone
        force = remaining(checkpoint, asked | left_out)
        return _Share(checkpoint, changes, asked & force, is_whole, not force <= asked)

    def _go_straight_to(self, context: Context, first: Checkpoint) -> None:
        """What a snapshot sees goes straight back to it, since the commands after it began from the user's edits."""
        differences, sees = since_snapshot(context, first)
        # A snapshot that joined a running command is younger than what that command had saved already.
        earlier = [changes for changes, number in self._layers if number == first.id and first.joined_roots]
        self._layers = [(_unseen(changes, sees), number) for changes, number in self._layers]
        differences = self._others.without_theirs(only(differences, self._paths), even_files_alone=True)
        self._layers += [(changes, first.id) for changes in (differences, *earlier)]

    def _saved_by(self, checkpoint_id: int) -> dict[str, State]:
        snapshots = self._journal.snapshots(checkpoint_id)
        return {path: state for taken in snapshots for path, state in trees.states(self._journal, taken).items()}

    def _attempt(self, share: _Share, own: Mapping[str, Verdict], last: Mapping[str, Verdict]) -> Attempt:
        """`last` is the last word on each path: an older checkpoint may make good what this one could not."""
        checkpoint, changes, asked, is_whole, _ = share
        verdicts = {**{c.path: last[c.path] for c in changes if c.path in last}, **own}
        short = {
            entry_at(p, last.get(p, v).unit)
            for p, v in verdicts.items()
            if is_shortfall(v) and is_shortfall(last.get(p, v))
        }
        short.update(loss.path for loss in losses_within(checkpoint, self._paths) if loss.path not in last)
        kept = asked & (short | _partly_merged(changes, short, last))
        has_acted = any(v.acts and entry_at(p, last.get(p, v).unit) not in short for p, v in verdicts.items())
        is_settled = not kept and bool(asked or (is_whole and checkpoint.kind in RESTORES))
        some = None if is_whole else tuple(sorted(asked))
        return Attempt(checkpoint.id, some, tuple(sorted(kept)), has_acted or is_settled)


def _partly_merged(changes: list[Change], short: set[str], last: Mapping[str, Verdict]) -> set[str]:
    """Rows that stay in a file which is merged are told under names of their own. These are the files."""
    others = short.difference(change.path for change in changes) if short else ()
    units = {last[name].unit for name in others if name in last} - {None}
    return {change.path for change in changes if change.unit in units} if units else set()


def _unseen(changes: list[Change], sees: Callable[[str], bool]) -> list[Change]:
    """What a snapshot does not see, and all of a move of which it sees only one end."""
    ends = set(with_both_ends(changes, [end for end in ends_of(moves_in(changes)) if not sees(end)]))
    return [change for change in changes if not sees(change.path) or nearest(change.path, ends)]


def _pending(changes: list[Change], checkpoint: Checkpoint) -> list[Change]:
    if checkpoint.undone:
        return only(changes, checkpoint.kept) if checkpoint.kept else []
    taken = set(checkpoint.taken_back)
    return [change for change in changes if entry_at(change.path, change.unit) not in taken] if taken else changes
