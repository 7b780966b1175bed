"""The values that the journal holds."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from shellguard.model.plan import Effect, Ref
from shellguard.store.state import GAP_REASONS, State

CheckpointKind = Literal["command", "edit", "snapshot", "undo", "redo"]
CheckpointState = Literal["running", "done", "interrupted", "rolled-back"]
Coverage = Literal["complete", "traced", "workspace", "partial", "none"]
Author = Literal[
    # The command named the path, or was seen to change it.
    "named",
    # Known from comparing snapshots around a short command that ran alone.
    "inferred",
    # Known from snapshots too, but somebody else may have made the change.
    "unsure",
    # Unsure, and another process was writing the file.
    "shared",
    # The after-state was taken some unknown time after the command died.
    "late",
    # Not changed at all. It belongs with paths that did change, and tells whether they have moved on since.
    "witness",
]


class Change(NamedTuple):
    path: str
    before: State | None
    after: State | None
    author: Author = "named"
    # The repository or database that the path is part of, as its content showed when the command ended.
    unit: Ref | None = None


class Unsaved(NamedTuple):
    path: str
    # A key of GAP_REASONS.
    gap: str
    # The command changed it, or may have.
    changed: bool = False

    @property
    def reason(self) -> str:
        return GAP_REASONS.get(self.gap, self.gap)


class Snapshot(NamedTuple):
    """One generation of one folder tree."""

    root_id: int
    root: str
    generation: int


class Attempt(NamedTuple):
    """A restore's try at taking back one checkpoint. A repository's state counts as one path."""

    checkpoint: int
    # The paths that it was for. None is all of them.
    only: tuple[str, ...] | None = None
    kept: tuple[str, ...] = ()
    # False if it took back nothing at all.
    took: bool = True
    # The services in which it left nothing of that checkpoint's.
    services: tuple[Ref, ...] = ()


class Checkpoint(NamedTuple):
    id: int
    kind: CheckpointKind
    state: CheckpointState
    command: str
    cwd: str
    workspace: str
    started: float
    ended: float | None = None
    agent: str | None = None
    session: str | None = None
    turn: str | None = None
    exit: int | None = None
    coverage: Coverage = "complete"
    undone: bool = False
    pinned: bool = False
    # False while it has neither a change nor an effect, and is kept only for a background child.
    listed: bool = True
    # How many changes bare `undo` may take as the command's own.
    claims: int = 0
    effects: tuple[Effect, ...] = ()
    unsaved: tuple[Unsaved, ...] = ()
    # For an undo or redo, the checkpoints that it took back, and those of them that it took whole.
    undid: tuple[int, ...] = ()
    undid_whole: tuple[int, ...] = ()
    # Set while the checkpoint is open: its name for `finish`, and the processes that keep it open.
    token: str | None = None
    processes: tuple[str, ...] = ()
    # The token of the guarded command that this one runs inside.
    parent: str | None = None
    # The roots whose snapshots are compared to find what it changed.
    compares: tuple[str, ...] = ()
    # Those of them that a joining command added, so that its earlier targets were saved before the snapshot.
    joined_roots: tuple[str, ...] = ()
    # The git directories that it names, so that changes in them are surely its own.
    git_dirs: tuple[str, ...] = ()
    # The `exclude` setting of its caller, which holds whoever takes its after-state.
    exclude: tuple[str, ...] = ()
    # The highest id that had been given out when it ended. Unlike a clock, that never goes back.
    ended_after: int = 0
    # The paths that a restore tried to take back, and that are still in force.
    kept: tuple[str, ...] = ()
    # While it is not `undone`, the paths that were taken back one by one.
    taken_back: tuple[str, ...] = ()
    # For an undo or redo.
    attempts: tuple[Attempt, ...] = ()
    # Those of its `services` in which a restore has taken it back.
    services_back: tuple[Ref, ...] = ()
    # How often its processes were seen to connect to each database server on this machine.
    connections: tuple[tuple[str, int], ...] = ()
    # Why it was rolled back, where its exit status does not tell.
    failure: str = ""
    # The newest pid as it began, where its owner is much older than the command or unknown.
    newest_pid: int = 0

    @property
    def losses(self) -> list[Unsaved]:
        """What it changed, or may have, without a copy."""
        return [entry for entry in self.unsaved if entry.changed and entry.gap != "rebuildable"]

    @property
    def is_partly_undone(self) -> bool:
        return bool(self.kept or self.effects_in_force) if self.undone else bool(self.taken_back)

    @property
    def effects_in_force(self) -> list[Effect]:
        return self.effects_beside(())

    def effects_beside(self, services: Collection[Ref]) -> list[Effect]:
        """Those that stay in force once it is taken back in these services too."""
        back = {*self.services_back, *services}
        return [effect for effect in self.effects if not (effect.saved and effect.ref in back)]

    @property
    def services(self) -> list[Ref]:
        """Those that were saved before it ran."""
        return list(dict.fromkeys(effect.ref for effect in self.effects if effect.ref and effect.saved))
