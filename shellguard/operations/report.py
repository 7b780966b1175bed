"""What a restore did, or would do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shellguard.model.phrases.moving import NAME_TAKEN
from shellguard.model.plan import Effect, Ref
from shellguard.model.remark import Remark
from shellguard.operations.jsonform import effects_json, path_json, readable
from shellguard.resources.files.verdicts import Remedy, Result, Verdict, never_saved
from shellguard.resources.table import ON_DISK, entry_of, kind_of
from shellguard.store.records import Attempt, Checkpoint, CheckpointKind, Unsaved
from shellguard.system.paths import is_within

_REBUILDABLE = never_saved("rebuildable").reason
_WORST_FIRST: tuple[Result, ...] = ("kept", "unsaved", "merged", "restored", "removed", "unchanged")


class PathResult(NamedTuple):
    # A repository or a data folder is one entry.
    path: str
    result: Result
    remark: Remark | None = None
    remedy: Remedy = ""
    is_folder: bool = False
    # What kind of unit it is, in words. Empty for a plain path.
    title: str = ""
    # The service that it is, or is a part of. The path is then a label.
    service: Ref | None = None

    @property
    def reason(self) -> str:
        return str(self.remark or "")


class Tried(NamedTuple):
    # As it was before the restore.
    checkpoint: Checkpoint
    attempt: Attempt
    # Some of its files stay as it left them.
    leaves_files: bool


class Report(NamedTuple):
    # The restore's own checkpoint. None for a dry run, and where nothing could be taken back.
    id: int | None
    kind: CheckpointKind
    is_preview: bool
    # Newest first.
    tried: tuple[Tried, ...]
    paths: tuple[PathResult, ...]
    # What stays done.
    effects: tuple[Effect, ...]
    notes: tuple[str, ...]
    # It brought back saved versions, and took back no checkpoint.
    is_of_versions: bool = False

    @property
    def undid(self) -> tuple[Checkpoint, ...]:
        """The checkpoints of which it took anything back."""
        return tuple(each.checkpoint for each in self.tried if each.attempt.took)

    @property
    def has_acted(self) -> bool:
        return any(entry.result in ("restored", "merged", "removed") for entry in self.paths)

    @property
    def shortfalls(self) -> list[PathResult]:
        return [entry for entry in self.paths if entry.result in ("kept", "unsaved")]

    @property
    def told_shortfalls(self) -> list[PathResult]:
        """For people. A move whose old name is taken is told once, at that name."""
        short = self.shortfalls
        taken = [(e.remark, e.path) for e in short if e.remark and e.remark.phrase is NAME_TAKEN]
        echoes = {(remark, dict(remark.facts)["new"]) for remark, path in taken if path == dict(remark.facts)["old"]}
        return [entry for entry in short if (entry.remark, entry.path) not in echoes]

    @property
    def saved_effects(self) -> list[Effect]:
        """Those that stay done only because it was not asked to take them back."""
        tried = {entry.service for entry in self.paths}
        return [effect for effect in self.effects if effect.saved and effect.ref not in tried]

    @property
    def exit_status(self) -> int:
        return 3 if self.effects or self.shortfalls else 0

    def json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "undid": [checkpoint.id for checkpoint in self.undid],
            "effects": effects_json(self.effects),
            "paths": [
                {**path_json(p.path), "result": p.result, "reason": readable(p.reason) or None} for p in self.paths
            ],
            "notes": [readable(note) for note in self.notes],
        }


def is_shortfall(verdict: Verdict | None) -> bool:
    return verdict is not None and verdict.falls_short and verdict.reason != _REBUILDABLE


def concerns(gap: Unsaved, paths: Sequence[str]) -> bool:
    return not paths or any(is_within(gap.path, path) or is_within(path, gap.path) for path in paths)


def losses_within(checkpoint: Checkpoint, paths: Sequence[str]) -> list[Unsaved]:
    return [loss for loss in checkpoint.losses if concerns(loss, paths)]


def path_results(verdicts: Mapping[str, Verdict], gaps: list[Unsaved]) -> tuple[PathResult, ...]:
    """One entry for each path, and one for each repository or data folder. A rebuildable folder gets a note instead."""
    verdicts = {**{gap.path: never_saved(gap.gap) for gap in gaps}, **verdicts}
    verdicts |= {gap.path: never_saved(gap.gap) for gap in gaps if gap.gap == "pruned"}
    results: list[PathResult] = []
    units: dict[Ref, list[Verdict]] = defaultdict(list)
    for path, verdict in verdicts.items():
        if verdict.reason == _REBUILDABLE:
            continue
        if verdict.unit and verdict.unit.kind not in ON_DISK:
            results.append(PathResult(path, verdict.result, verdict.reason, verdict.remedy, service=verdict.unit))
        elif unit := entry_of(verdict.unit):
            units[unit].append(verdict)
        elif verdict.unit and path.startswith(f"{verdict.unit.address}#"):
            results.append(PathResult(verdict.unit.address, verdict.result, verdict.reason, verdict.remedy))
        else:
            results.append(PathResult(path, verdict.result, verdict.reason, verdict.remedy, verdict.is_folder))
    for unit, parts in units.items():
        worst = min(parts, key=lambda verdict: _WORST_FIRST.index(verdict.result))
        is_gone = unit.address in verdicts and verdicts[unit.address].result == "removed"
        # To remove a ref is to restore the repository.
        result = "removed" if is_gone else "restored" if worst.result == "removed" else worst.result
        results.append(PathResult(unit.address, result, worst.reason, worst.remedy, title=kind_of(unit).title))
    return tuple(sorted(results))
