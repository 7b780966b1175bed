"""How the commands that look after the store word their answers."""

import time
from collections.abc import Iterator, Sequence

from shellguard.capture.touches.library import is_at_hand
from shellguard.operations.forget import Purged
from shellguard.operations.repair import Health, Repaired
from shellguard.operations.status import Project, Status
from shellguard.resources.files.scope import is_cache
from shellguard.settings import MEGABYTE
from shellguard.system.text import count, printable, quoted, relative, size

_SHOWN, _PROJECTS_SHOWN = 5, 20


def status_lines(status: Status) -> Iterator[str]:
    settings, usage = status.settings, status.usage
    yield f"store     {printable(status.home)}"
    cap = size(settings.max_total_size_mb * MEGABYTE)
    yield f"size      {size(usage.total)} of {cap}; {size(status.free)} free on its disk"
    yield f"keeps     {count(settings.max_snapshots, 'checkpoint')} a workspace, for {settings.retention_days:g} days"
    yield f"here      {_protection(status)}"
    if deleted := next((project.deleted for project in status.projects if project.workspace == status.workspace), None):
        reach = f"as far back as {_when(deleted.time)} (checkpoint {deleted.checkpoint})"
        yield f"deleted   {count(deleted.files, 'file')} from here can come back, {reach}"
    left_out = [entry for entry in status.left_out if not (entry.gap == "rebuildable" and is_cache(entry.path))]
    if left_out:
        yield f"left out  {_some([f'{relative(e.path, status.workspace)} ({e.reason})' for e in left_out])}"
    if settings.exclude:
        yield f"excluded  {printable(', '.join(settings.exclude))}"
    for checkpoint_id, held in list(status.held.items())[:_SHOWN]:
        if held >= MEGABYTE:
            yield f"held      {size(held)} of deleted files is not free yet: shellguard forget {checkpoint_id}"
    if usage.set_aside:
        yield f"set aside {size(usage.set_aside)} of damaged files, in {printable(status.home)}/damaged"
    if status.missing:
        yield f"damage    {count(status.missing, 'saved file')} missing; run: shellguard check"
    yield ""
    if not status.projects:
        yield "no history yet"
        return
    yield f"{'SIZE':>8}  {'CHECKPOINTS':>11}  {'BACK TO':<16}  {'DELETED FILES TO':<16}  WORKSPACE"
    yield from map(_project_line, status.projects[:_PROJECTS_SHOWN])
    if rest := status.projects[_PROJECTS_SHOWN:]:
        yield f"and {count(len(rest), 'smaller workspace')}; --json lists them all"


def _protection(status: Status) -> str:
    if not status.settings.enabled:
        return "nothing is protected: `enabled` is false in the settings"
    what = "what they change, anywhere" if is_at_hand(status.settings) else "the paths that they name"
    workspace = printable(status.workspace)
    whole = (
        f"scripts and builds save all of {workspace}" if status.is_snapshotted else f"{workspace} is never saved whole"
    )
    return f"guarded commands save {what}; {whole}"


def _when(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)) if moment else "-"


def _project_line(project: Project) -> str:
    reach = f"{_when(project.oldest):<16}  {_when(project.deleted.time if project.deleted else None):<16}"
    notes = [
        f"{number} {what}" for number, what in ((project.pinned, "pinned"), (project.running, "running")) if number
    ]
    notes += [] if project.exists else ["folder gone"]
    remark = f" ({', '.join(notes)})" if notes else ""
    return f"{size(project.size):>8}  {project.checkpoints:>11,}  {reach}  {printable(project.workspace)}{remark}"


def report_lines(report: Health) -> Iterator[str]:
    for fault in report.journal:
        yield f"journal: {printable(' '.join(fault.split()))}"
    for path, what in report.damaged:
        yield f"{printable(path)}: {what}"
    for checkpoint_id, paths in report.affected.items():
        yield f"checkpoint {checkpoint_id}: the copy is missing or damaged for {_some(paths)}"
    if report.stale:
        yield f"the next snapshot would wrongly take these for saved: {_some(report.stale)}"
    if report.is_sound:
        yield f"the store is sound: {count(report.verified, 'saved file')} verified"
    if report.leftover_bytes >= MEGABYTE:
        yield f"{size(report.leftover_bytes)} is no longer needed, which is harmless; to free it: shellguard prune"


def repair_lines(repaired: Repaired) -> Iterator[str]:
    if repaired.found.is_sound:
        yield from report_lines(repaired.found)
        return
    if repaired.set_aside:
        yield f"moved the damaged files to {printable(repaired.set_aside)}"
    if repaired.recovered:
        yield f"recovered {count(repaired.recovered, 'saved file')}"
    for checkpoint_id, paths in repaired.lost.items():
        yield f"checkpoint {checkpoint_id} has lost its copy of {_some(paths)}"
    yield "the store is sound again"


def purge_warnings(purged: Purged) -> Iterator[str]:
    for path, ids in list(purged.shared.items())[:_SHOWN]:
        users = f" (checkpoint {_some(list(map(str, ids)))})" if ids else ""
        yield f"the same content is still kept for {path}{users}; to purge it: shellguard forget {quoted(path)}"
    if len(purged.shared) > _SHOWN:
        yield f"the same content is still kept for {count(len(purged.shared) - _SHOWN, 'more path')}"
    if purged.discarded_damage:
        yield "the damaged files that had been set aside were deleted too, since they may have held it"
    if not purged.is_complete:
        yield "some of it may still be on disk, because the store is busy or its disk is full; run this again later"


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return printable(", ".join(items[:_SHOWN])) + more
