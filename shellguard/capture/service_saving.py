"""Saves the services that a command's effects name, and finds what it changed in them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from shellguard.analysis.secrets import mask
from shellguard.errors import MissingCopy
from shellguard.model.phrases import services as say
from shellguard.model.plan import Effect, Ref
from shellguard.model.remark import Remark
from shellguard.resources.context import Context
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.table import service_of
from shellguard.store.content.objects import Batch
from shellguard.store.journal.parts import parts, set_parts
from shellguard.store.records import Author, Change, Checkpoint

_MOST_REMEMBERED = 1000


class _Access(NamedTuple):
    """What a service was reached with. It may hold passwords, so it lives in memory only."""

    env: Mapping[str, str]
    cwd: str


# By token. The look after a command needs what the command was given, and its end does not bring that again.
_ACCESS: dict[tuple[str | None, Ref], _Access] = {}


class SavedServices:
    """The services of one piece of work. The caller holds the store `in_use` until the parts are recorded."""

    def __init__(self, context: Context, cwd: str, host: Checkpoint | None) -> None:
        self._context, self._cwd = context, cwd
        # What the host has saved is not read again: the first state seen is the one that counts.
        self._known = host.services if host else []
        self._deadline = time.monotonic() + context.settings.effect_seconds
        self._access: dict[Ref, _Access] = {}
        self._failed: set[Ref] = set()
        self.parts: dict[Ref, list[Change]] = {}
        self.remarks: list[Remark] = []

    def save(self, effects: Sequence[Effect]) -> list[Effect]:
        """The effects, once for each service that they come down to, and marked with whether that is `saved`."""
        return [each for effect in effects for each in self._save_for(effect)]

    def record(self, checkpoint: Checkpoint, earlier: Sequence[Ref]) -> None:
        """Inside a transaction. The `earlier` services were in the checkpoint when that began."""
        new = {ref: own for ref, own in self.parts.items() if ref not in earlier}
        set_parts(self._context.store.journal, checkpoint.id, new)
        _ACCESS.update({(checkpoint.token, ref): self._access[ref] for ref in new})
        for key in list(_ACCESS)[:-_MOST_REMEMBERED]:
            _ACCESS.pop(key, None)

    def _save_for(self, effect: Effect) -> list[Effect]:
        if effect.ref is None or not self._context.settings.save_effects:
            return [effect]
        access = _Access({**self._context.env, **dict(effect.env)}, effect.folder or self._cwd)
        service = service_of(effect.ref)
        with self._attempt(effect.ref, access) as visit:
            if obstacle := service.obstacle(visit.address, access.env):
                raise Unreachable(obstacle)
            refs = [Ref(service.kind, address) for address in service.locate(visit)]
            found = [effect._replace(ref=ref, saved=self._read(ref, access)) for ref in refs]
            # It names nothing that is there, so there is nothing to lose.
            return found or [effect._replace(ref=None, destructive=False)]
        return [effect._replace(ref=None)]

    def _read(self, ref: Ref, access: _Access) -> bool:
        if ref not in self._known and ref not in self.parts and ref not in self._failed:
            with self._attempt(ref, access) as visit:
                states = service_of(ref).read(visit)
                visit.batch.commit()
                self.parts[ref] = [Change(name, state, None) for name, state in states.items()]
                self._access[ref] = access
        return ref in self._known or ref in self.parts

    @contextmanager
    def _attempt(self, ref: Ref, access: _Access) -> Iterator[Visit]:
        try:
            with _visiting(self._context, ref, access, self._deadline) as visit:
                yield visit
        except Unreachable as error:
            self._failed.add(ref)
            name, why = (mask(text, access.env) for text in (service_of(ref).name(ref.address), str(error)))
            self.remarks.append(say.SERVICE_NOT_SAVED(name=name, why=why))


@contextmanager
def _visiting(context: Context, ref: Ref, access: _Access, deadline: float) -> Iterator[Visit]:
    with Batch(context.store.objects) as batch:
        yield Visit(ref.address, context._replace(env=access.env), access.cwd, batch, deadline)


class Compared(NamedTuple):
    parts: dict[Ref, list[Change]]
    # Those in which the command provably lost nothing.
    spared: set[Ref]

    def settle(self, checkpoint: Checkpoint, seen: Sequence[Effect]) -> tuple[Effect, ...]:
        """A checkpoint's effects, with those that were only `seen`, in the light of the comparison."""
        effects = [*checkpoint.effects, *(effect for effect in seen if not _is_known(effect, checkpoint))]
        news = (effect for effect in effects if not self._is_needless(effect, effects))
        return tuple(
            dict.fromkeys(e._replace(destructive=False) if e.saved and e.ref in self.spared else e for e in news)
        )

    def _is_needless(self, effect: Effect, effects: Sequence[Effect]) -> bool:
        if not effect.saved or effect.ref not in self.parts:
            return False
        if self.parts[effect.ref]:
            # A connection is no news if the command names that service.
            return effect.observed and any(e.saved and not e.observed and e.ref == effect.ref for e in effects)
        # Of the services that one effect may have changed, only those that it did change are worth keeping.
        return effect.observed or any(e.reason == effect.reason and e.ref and self.parts.get(e.ref) for e in effects)


def _is_known(seen: Effect, checkpoint: Checkpoint) -> bool:
    """Whether sampling has only found again what was read, or was held."""
    if any(effect.ref and (effect.kind, effect.reason) == (seen.kind, seen.reason) for effect in checkpoint.effects):
        return True
    place = seen.reason.rpartition(" at ")[2]
    places = (*dict(checkpoint.connections), *(ref.address for ref in checkpoint.services))
    return seen.kind in ("database", "container") and any(place in each for each in places)


def compare_services(
    context: Context, checkpoint: Checkpoint, others: Sequence[Checkpoint], *, is_late: bool
) -> Compared:
    """The `others` ran beside it."""
    saved = parts(context.store.journal, checkpoint.id)
    compared = Compared({}, set())
    shared = {ref for other in others for ref in other.services}
    for ref in checkpoint.services:
        before = {change.path: change.before for change in saved.get(ref, ()) if change.before}
        access = _ACCESS.pop((checkpoint.token, ref), _Access(context.env, checkpoint.cwd))
        service, deadline = service_of(ref), time.monotonic() + context.settings.effect_seconds
        # If it cannot be read now, any of its parts may be lost, so all are kept.
        compared.parts[ref] = [Change(name, state, None, "late") for name, state in before.items()]
        with suppress(Unreachable, MissingCopy), _visiting(context, ref, access, deadline) as visit:
            visit = visit._replace(earlier=before)
            after = service.read(visit)
            visit.batch.commit()
            changes = list(service.compare(before, after))
            author: Author | None = "late" if is_late else None
            if changes and not is_late and (ref in shared or service.had_company(visit, after, checkpoint)):
                author = "unsure"
            compared.parts[ref] = [change._replace(author=author or change.author) for change in changes]
            if not changes or not service.loses(visit, changes):
                compared.spared.add(ref)
    return compared
