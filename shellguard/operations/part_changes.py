"""What a checkpoint changed in services that have no tables: keys, refs, volumes and crontabs."""

from collections.abc import Iterator, Sequence

from shellguard.model.plan import Ref
from shellguard.resources.context import Context
from shellguard.resources.service import Service
from shellguard.resources.sql.engines import SqlServer
from shellguard.resources.table import service_of
from shellguard.store.journal.parts import parts
from shellguard.store.records import Change, Checkpoint
from shellguard.system.text import count, printable

_SHOWN_PARTS = 20


def in_other_services(context: Context, checkpoint: Checkpoint) -> Iterator[tuple[str, str, str]]:
    """Lines for people, each after its service's `Ref` and name."""
    for ref, changes in parts(context.store.journal, checkpoint.id).items() if checkpoint.state != "running" else ():
        if not isinstance(service := service_of(ref), SqlServer):
            yield from ((str(ref), service.name(ref.address), line) for line in _part_lines(service, ref, changes))


def _part_lines(service: Service, ref: Ref, changes: Sequence[Change]) -> Iterator[str]:
    if all(change.author == "late" and not change.after for change in changes):
        yield f"{service.name(ref.address)}: saved; what the command changed in it is not known"
        return
    for path, before, after, *_ in changes[:_SHOWN_PARTS]:
        fate = "changed" if before and after else "deleted" if before else "made"
        yield printable(f"{service.name(ref.address, path)}: {fate}")
    if rest := changes[_SHOWN_PARTS:]:
        yield f"{service.name(ref.address)}: and {count(len(rest), f'more {service.noun}')}"
