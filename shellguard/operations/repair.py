"""`check`, and `check --repair`, which sets damage aside, deletes nothing, and saves again what it can."""

import os
from collections import defaultdict
from typing import Any, NamedTuple

from shellguard.operations.jsonform import path_json
from shellguard.operations.maintenance import maintaining
from shellguard.resources.context import Context
from shellguard.resources.files.reader import look, read_file, stamp_of
from shellguard.resources.files.targets import object_key
from shellguard.store import quarantine
from shellguard.store.check import Damage, Examined, examine
from shellguard.store.content.mend import mend_skeleton, salvage_pack
from shellguard.store.content.objects import Batch, is_held
from shellguard.store.journal.references import Reference, holders, references
from shellguard.store.journal.removal import drop_content
from shellguard.store.listing import rewrite_listing


class Health(NamedTuple):
    # What is wrong with the journal. If anything is, nothing else was looked at.
    journal: list[str]
    damaged: list[Damage]
    # For each checkpoint affected, the paths whose copies are missing or damaged.
    affected: dict[int, list[str]]
    # Paths that the next snapshot would wrongly take for saved.
    stale: list[str]
    verified: int = 0
    leftover_bytes: int = 0

    @property
    def is_sound(self) -> bool:
        return not (self.journal or self.damaged or self.affected or self.stale)


class Repaired(NamedTuple):
    found: Health
    # The folder that holds the damaged files now.
    set_aside: str | None
    recovered: int
    # What stays lost, by checkpoint. Undo names these paths and leaves them alone.
    lost: dict[int, list[str]]


def check(context: Context, *, content: bool = True) -> Health:
    """Verify the store. Without `content` it is quick: every copy is looked for, but none is read."""
    with context.store.in_use():
        return _report(context, examine(context.store, context.progress, content=content))


def report_json(report: Health) -> dict[str, Any]:
    return {
        "sound": report.is_sound,
        "verified": report.verified,
        "journal": report.journal,
        "damaged": [{**path_json(path), "reason": what} for path, what in report.damaged],
        "affected": _by_checkpoint(report.affected),
        "stale": list(map(path_json, report.stale)),
        "leftover_bytes": report.leftover_bytes,
    }


def repaired_json(repaired: Repaired) -> dict[str, Any]:
    outcome = {"set_aside": repaired.set_aside, "recovered": repaired.recovered, "lost": _by_checkpoint(repaired.lost)}
    return report_json(repaired.found) | outcome


def _by_checkpoint(paths: dict[int, list[str]]) -> list[dict[str, Any]]:
    return [{"id": checkpoint_id, "paths": list(map(path_json, own))} for checkpoint_id, own in paths.items()]


def _report(context: Context, findings: Examined) -> Health:
    affected: dict[int, set[str]] = defaultdict(set)
    stale = set()
    for reference in findings.lost:
        if not (users := holders(context.store.journal, reference)):
            stale.add(reference.path)
        for checkpoint_id in users:
            affected[checkpoint_id].add(reference.path)
    by_id = {i: sorted(affected[i]) for i in sorted(affected)}
    return Health(findings.journal, findings.damaged, by_id, sorted(stale), findings.verified, findings.leftover_bytes)


def repair(context: Context) -> Repaired:
    """Mend the content. A damaged journal is for `store.recovery`, before the store is opened."""
    with maintaining(context):
        return mend(context)


def mend(context: Context) -> Repaired:
    """`repair`, for a caller that is `maintaining` already."""
    store = context.store
    with store.in_use():
        findings = examine(store, context.progress)
        found = _report(context, findings)
    if findings.is_sound:
        return Repaired(found, None, 0, {})
    folder = _set_damage_aside(context, findings)
    _save_again(context, findings.lost)
    suspects = {reference.key for reference in findings.lost}
    spoilt = {key for key in suspects if not store.objects.is_intact(key)}
    with store.alone(context.progress):
        # A command may have saved some of it again meanwhile.
        gone = list(references(store.journal, {key for key in spoilt if not store.objects.is_intact(key)}))
        lost = _report(context, Examined([], [], gone)).affected
        drop_content(store.journal, gone, lambda state: state._replace(gap="damaged"))
    rewrite_listing(store)
    return Repaired(found, folder, len(suspects - {reference.key for reference in gone}), lost)


def _set_damage_aside(context: Context, findings: Examined) -> str | None:
    store, objects = context.store, context.store.objects
    paths = {damage.path for damage in findings.damaged}
    paths |= {objects.path(reference.key) for reference in findings.lost if is_held(reference.key)}
    stems = {path.rpartition(".")[0] for path in paths if path.startswith(objects.pack_folder + "/")}
    paths |= {stem + suffix for stem in stems for suffix in (".idx", ".pack")}
    folder = None
    if present := sorted(filter(os.path.lexists, paths)):
        folder = quarantine.new_folder(store.home)
        # What can be read of a pack is copied before it goes, so that a crash here loses nothing more.
        replacements = {salvage_pack(objects, stem, folder) for stem in stems}
        with store.alone(context.progress):
            quarantine.set_aside([path for path in present if path.rpartition(".")[0] not in replacements], folder)
    mend_skeleton(store.home)
    objects.close()
    return folder


def _save_again(context: Context, lost: list[Reference]) -> None:
    """Where a lost file's content is still at one of its paths, saving it mends every checkpoint that needs it."""
    objects = context.store.objects
    wanted = {(reference.key, reference.path): reference for reference in lost}
    done = {key for key, _ in wanted if objects.is_intact(key)}
    with Batch(objects) as batch:
        for (key, path), reference in wanted.items():
            try:
                info = None if key in done else look(path)
            except OSError:
                continue
            if info is None or info.st_size != reference.state.size:
                continue
            if is_held(key):
                if key == object_key(os.fsencode(path), stamp_of(info)) and batch.hold(path, key):
                    done.add(key)
            elif (state := read_file(path, stamp_of(info), None)[0]) and state.content == key:
                read_file(path, stamp_of(info), batch)
                done.add(key)
        batch.commit()
