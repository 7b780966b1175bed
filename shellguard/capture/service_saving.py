"""Saves the services that a command's effects name, and finds what it changed in them."""

from collections.abc import Sequence
from typing import NamedTuple

from shellguard.model.phrases import services as say
from shellguard.model.plan import Effect, Ref
from shellguard.model.remark import Remark
from shellguard.resources.context import Context
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.table import service_of
from shellguard.store.content.objects import Batch
from shellguard.store.journal.parts import parts
from shellguard.store.records import Change, Checkpoint


class SavedServices(NamedTuple):
    # All of them, each marked with whether it is `saved`.
    effects: tuple[Effect, ...]
    parts: dict[Ref, list[Change]]
    remarks: list[Remark]


def save_services(context: Context, effects: Sequence[Effect], cwd: str, host: Checkpoint | None) -> SavedServices:
    """What the `host` has saved is not read again: the first state seen is the one that counts."""
    known = host.services if host else ()
    found, remarks = {}, []
    for ref in dict.fromkeys(effect.ref for effect in effects if effect.ref and effect.ref not in known):
        try:
            with Batch(context.store.objects) as batch:
                states = service_of(ref).read(Visit(ref.address, context, cwd, batch))
                batch.commit()
            found[ref] = [Change(name, state, None) for name, state in states.items()]
        except Unreachable as error:
            remarks.append(say.SERVICE_NOT_SAVED(title=service_of(ref).title, address=ref.address, why=error))
    marked = (effect._replace(saved=effect.ref in found or effect.ref in known) for effect in effects)
    return SavedServices(tuple(marked), found, remarks)


def changes_in_services(context: Context, checkpoint: Checkpoint, *, is_late: bool) -> dict[Ref, list[Change]]:
    saved = parts(context.store.journal, checkpoint.id) if checkpoint.services else {}
    return {ref: _changes(context, checkpoint.cwd, ref, saved.get(ref, []), is_late) for ref in checkpoint.services}


def _changes(context: Context, cwd: str, ref: Ref, saved: list[Change], is_late: bool) -> list[Change]:
    service = service_of(ref)
    try:
        with Batch(context.store.objects) as batch:
            after = service.read(Visit(ref.address, context, cwd, batch))
            batch.commit()
    except Unreachable:
        # Any of its parts may be lost, so all are kept.
        return [change._replace(author="late") for change in saved]
    changes = service.compare({change.path: change.before for change in saved if change.before}, after)
    return [change._replace(author="late") if is_late else change for change in changes]
