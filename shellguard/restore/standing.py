"""What of each checkpoint is still in force. It counts entries: paths, with a repository or a data folder as one."""

from collections.abc import Iterable, Sequence

from shellguard.model.plan import Ref
from shellguard.resources.table import entry_of
from shellguard.store.journal import Journal
from shellguard.store.journal.query import RESTORES, Query
from shellguard.store.records import Attempt, Checkpoint


def entry_at(path: str, unit: Ref | None) -> str:
    return whole.address if (whole := entry_of(unit)) else path


def remaining(checkpoint: Checkpoint, entries: Iterable[str]) -> set[str]:
    """Those of its entries, and of the paths that it lost unsaved, that no restore has taken back."""
    if checkpoint.undone:
        return set(checkpoint.kept)
    return {*entries, *(loss.path for loss in checkpoint.losses)} - set(checkpoint.taken_back)


def in_force(journal: Journal, checkpoint: Checkpoint) -> set[str]:
    return remaining(checkpoint, () if checkpoint.undone else _entries(journal, checkpoint))


def _entries(journal: Journal, checkpoint: Checkpoint) -> set[str]:
    return {entry_at(c.path, c.unit) for c in journal.changes(checkpoint.id) if c.author != "witness"}


def with_failures(journal: Journal, attempts: Sequence[Attempt], failed: set[str]) -> tuple[Attempt, ...]:
    """The attempts as they turned out, given the entries that could not be written after all."""
    result = []
    for attempt in attempts:
        if failed and (checkpoint := journal.get(attempt.checkpoint)):
            asked = _asked(attempt, in_force(journal, checkpoint))
            kept = {*attempt.kept, *(asked & failed)}
            attempt = attempt._replace(kept=tuple(sorted(kept)), took=attempt.took and not (kept and kept >= asked))
        result.append(attempt)
    return tuple(result)


def _asked(attempt: Attempt, force: set[str]) -> set[str]:
    return force if attempt.only is None else force.intersection(attempt.only)


def settle(journal: Journal, attempts: Sequence[Attempt]) -> tuple[int, ...]:
    """Record what a restore took back and what it kept. Returns the checkpoints that it has made `undone`."""
    whole = []
    for attempt in attempts:
        if checkpoint := journal.get(attempt.checkpoint):
            # What a command no longer has in force needs no name, which spares reading a large one again.
            is_plain = attempt.only is None and checkpoint.kind not in RESTORES
            force = {*checkpoint.kept, *attempt.kept} if is_plain else in_force(journal, checkpoint)
            taken = _asked(attempt, force) - set(attempt.kept) if attempt.took else set()
            kept = force.intersection((*checkpoint.kept, *attempt.kept))
            is_whole = attempt.took and not checkpoint.undone and force <= taken | kept
            _take(journal, checkpoint._replace(kept=tuple(kept)), taken, is_whole)
            _turn_services(journal, checkpoint, set(attempt.services), is_back=True)
            whole += [checkpoint.id] if is_whole else []
    return tuple(whole)


def _turn_services(journal: Journal, checkpoint: Checkpoint, services: set[Ref], *, is_back: bool) -> None:
    if services and checkpoint.kind not in RESTORES:
        now = {*checkpoint.services_back, *services} if is_back else set(checkpoint.services_back) - services
        journal.update(checkpoint, services_back=tuple(sorted(now)))
    for attempt in checkpoint.attempts if services else ():
        if inner := journal.get(attempt.checkpoint):
            _turn_services(journal, inner, services.intersection(attempt.services), is_back=not is_back)


def _take(journal: Journal, checkpoint: Checkpoint, entries: set[str], is_whole: bool) -> None:
    undone = checkpoint.undone or is_whole
    taken_back = () if undone else tuple(sorted({*checkpoint.taken_back, *entries}))
    journal.update(checkpoint, undone=undone, kept=tuple(sorted(set(checkpoint.kept) - entries)), taken_back=taken_back)
    # Taking back a restore puts what it took back in force again.
    for inner, moved, flips in _passed_on(journal, checkpoint, entries, is_whole):
        _give_back(journal, inner, moved, flips)


def _give_back(journal: Journal, checkpoint: Checkpoint, entries: set[str], is_whole: bool) -> None:
    is_undone = checkpoint.undone and not is_whole
    if is_undone:
        exceptions = entries.union(checkpoint.kept)
    else:
        restores = (r for r in journal.find(Query(after=checkpoint.id, kinds=RESTORES)) if checkpoint.id in r.undid)
        exceptions = set().union(*(in_force(journal, restore) for restore in restores))
    own = tuple(sorted(exceptions and exceptions & in_force(journal, checkpoint._replace(undone=False, taken_back=()))))
    journal.update(checkpoint, undone=is_undone, kept=own if is_undone else (), taken_back=() if is_undone else own)
    for inner, moved, flips in _passed_on(journal, checkpoint, entries, is_whole):
        force = in_force(journal, inner)
        _take(journal, inner._replace(kept=tuple(force)) if flips else inner, moved & force, flips)


def _passed_on(
    journal: Journal, restore: Checkpoint, entries: set[str], is_whole: bool
) -> Iterable[tuple[Checkpoint, set[str], bool]]:
    """Each checkpoint that a restore took back, with its share of the entries and whether its `undone` turns too."""
    attempts = {attempt.checkpoint: attempt for attempt in restore.attempts}
    for inner in filter(None, map(journal.get, restore.undid)):
        yield (
            inner,
            _asked(attempts.get(inner.id, Attempt(inner.id)), entries),
            is_whole and inner.id in restore.undid_whole,
        )


def originals(journal: Journal, record: Checkpoint, *, even_in_vain: bool = False) -> list[Checkpoint]:
    """The commands that a restore concerns, through any undo of an undo."""
    ids = (even_in_vain and [attempt.checkpoint for attempt in record.attempts]) or record.undid
    found = filter(None, map(journal.get, ids))
    return [command for c in found for command in (originals(journal, c) if c.kind in RESTORES else [c])]
