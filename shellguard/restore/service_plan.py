"""Takes back what commands changed in services, in the same order as for files: plan, save, record, write."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from shellguard.analysis.secrets import mask
from shellguard.errors import MissingCopy
from shellguard.model.phrases import services as say
from shellguard.model.plan import Ref
from shellguard.resources.context import Context
from shellguard.resources.files.verdicts import Options, Verdict, kept
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.table import service_of
from shellguard.restore.standing import originals
from shellguard.store.content.objects import Batch
from shellguard.store.journal.parts import label, parts
from shellguard.store.records import Attempt, Change, Checkpoint

# Nothing waits for an undo but its user, and to write takes longer than to read.
_PATIENCE, _LEAST_SECONDS = 10, 60


class ServicePlan:
    def __init__(self, context: Context, options: Options) -> None:
        self._context, self._options = context, options
        self.steps: dict[Ref, list[Change]] = {}
        # By label. A service that cannot be reached has one verdict, under its own name.
        self.verdicts: dict[str, Verdict] = {}
        self._of_checkpoint: dict[int, set[Ref]] = {}
        self._back: dict[int, set[Ref]] = defaultdict(set)
        self._folders: dict[Ref, str] = {}

    def take_back(self, ids: Iterable[int]) -> None:
        """Plan for some checkpoints, newest first. What the steps replace is saved on return."""
        journal = self._context.store.journal
        self._plan([(checkpoint, parts(journal, checkpoint.id)) for checkpoint in filter(None, map(journal.get, ids))])

    def carry_on(self, record: Checkpoint) -> None:
        """Plan what is left of a restore that was cut off."""
        intended = parts(self._context.store.journal, record.id)
        turned = {ref: [c._replace(before=c.after, after=c.before) for c in own] for ref, own in intended.items()}
        self._plan([(record, turned)])

    def _plan(self, layers: Sequence[tuple[Checkpoint, Mapping[Ref, list[Change]]]]) -> None:
        by_service = defaultdict(list)
        for checkpoint, changed in layers:
            self._of_checkpoint[checkpoint.id] = {*checkpoint.services, *changed}
            self._back[checkpoint.id] = set(checkpoint.services_back)
            for ref, changes in changed.items():
                # Whatever it holds now is later work, however much it looks like the command's.
                if ref in checkpoint.services_back and not self._options.all:
                    continue
                by_service[ref].append(changes)
                # Passwords are found from where the command ran, not from where its undo was typed.
                self._folders[ref] = (originals(self._context.store.journal, checkpoint) or [checkpoint])[0].cwd
        for ref, own in by_service.items():
            try:
                with Batch(self._context.store.objects) as batch:
                    self._plan_one(ref, self._visit(ref, batch), own)
            except (Unreachable, MissingCopy) as error:
                self._give_up(ref, error)

    def _plan_one(self, ref: Ref, visit: Visit, layers: Sequence[list[Change]]) -> None:
        service = service_of(ref)
        visit = visit._replace(only={change.path for changes in layers for change in changes})
        present = service.read(visit)
        visit.batch.commit()
        goals = dict(present)
        for changes in layers:
            for name, verdict in service.judge(visit, changes, dict(goals), self._options).items():
                if verdict.acts and verdict.goal:
                    goals[name] = verdict.goal
                elif verdict.acts:
                    del goals[name]
                earlier = self.verdicts.get(label(ref, name))
                if not earlier or (verdict.result != "unchanged" and not earlier.falls_short):
                    self.verdicts[label(ref, name)] = verdict._replace(unit=ref)
            visit.batch.commit()
        if steps := list(service.compare(present, goals)):
            self.steps[ref] = steps

    def write(self) -> list[Ref]:
        """Returns the services that could not be written, and takes them out of the steps."""
        planned = dict(self.steps)
        for ref, steps in planned.items():
            try:
                with Batch(self._context.store.objects) as batch:
                    service_of(ref).write(self._visit(ref, batch), steps)
            except (Unreachable, MissingCopy) as error:
                self._give_up(ref, error)
        return [ref for ref in planned if ref not in self.steps]

    def counted(self, attempts: Iterable[Attempt]) -> list[Attempt]:
        """The attempts on files, with what becomes of each checkpoint's services."""
        short = {verdict.unit for verdict in self.verdicts.values() if verdict.falls_short}
        result = []
        for attempt in attempts:
            own = self._of_checkpoint.get(attempt.checkpoint, set())
            took = attempt.took or not own.isdisjoint(self.steps) or bool(own - short - self._back[attempt.checkpoint])
            result.append(attempt._replace(services=tuple(sorted(own - short)), took=took))
        return result

    def _visit(self, ref: Ref, batch: Batch) -> Visit:
        seconds = max(_PATIENCE * self._context.settings.effect_seconds, _LEAST_SECONDS)
        return Visit(ref.address, self._context, self._folders[ref], batch, time.monotonic() + seconds)

    def _give_up(self, ref: Ref, error: Exception) -> None:
        self.steps.pop(ref, None)
        self.verdicts = {name: verdict for name, verdict in self.verdicts.items() if verdict.unit != ref}
        self.verdicts[str(ref)] = kept(say.SERVICE_UNREACHABLE(why=mask(str(error), self._context.env)), "")._replace(
            unit=ref
        )
