"""One file's saved versions, and what each of them holds."""

import glob
import os
from itertools import islice

from shellguard.errors import NothingToDo
from shellguard.operations import patch
from shellguard.operations.finding.past import Past, Phase, moment_of
from shellguard.operations.finding.recall import recall
from shellguard.operations.finding.search import SavedVersion, Search, find
from shellguard.operations.patch import FilePatch
from shellguard.resources.context import Context
from shellguard.resources.files.draft import Draft
from shellguard.store.records import Change
from shellguard.store.state import State, same_content
from shellguard.system.text import size
from shellguard.web.naming import brief
from shellguard.web.patch_rows import page_of, refuse_if_withheld
from shellguard.web.question import Json, Question

_SHOWN_VERSIONS = 200


def listing(context: Context, cwd: str, question: Question) -> Json:
    """Newest first."""
    path = question.path("path") or ""
    own = (version for version in find(context, Search(glob.escape(path)), cwd) if version.path == path)
    found = list(islice(own, _SHOWN_VERSIONS + 1))
    now = Draft(context.store.objects, {}).state(path, *(version.state for version in found))
    return {
        "versions": [_version_json(context, version, now) for version in found[:_SHOWN_VERSIONS]],
        "more": len(found) > _SHOWN_VERSIONS,
        "exists": now is not None,
    }


def lines(context: Context, _: str, question: Question) -> Json:
    """In the form of a diff in which no line has changed."""
    change, found = _as_added(context, question)
    if change.after and change.after.kind == "file" and not change.after.size:
        return {"remarks": ["The file was empty."], "rows": []}
    return {**page_of(context, question, change, found, as_content=True), "counts": None}


def content(context: Context, _: str, question: Question) -> bytes:
    change, found = _as_added(context, question)
    if not change.after or not found or not found.lines:
        raise NothingToDo("only text can be downloaded here", "restore it, or use shellguard cat")
    refuse_if_withheld(found, question)
    return os.fsencode(change.after.target) or context.store.objects.read(change.after.content)


def _as_added(context: Context, question: Question) -> tuple[Change, FilePatch | None]:
    """The version that a restore with the same `path` and `at` brings back."""
    past = Past(context.store.journal)
    found = recall(past, question.path("path") or "", "/", moment_of(past.journal, question.get("at", str)))
    change = Change(found.top, None, found.state and found.state._replace(moved=""))
    return change, patch.file_patch(change, "/", patch.stored(context))


def _version_json(context: Context, version: SavedVersion, now: State | None) -> Json:
    number, phase, time = version.glimpse[:3]
    checkpoint = None if phase == Phase.BETWEEN else context.store.journal.get(number)
    return {
        "at": version.at,
        "time": time,
        "size": size(version.state.size),
        "checkpoint": checkpoint and brief(checkpoint),
        "isAfter": phase == Phase.AFTER,
        "isPresent": same_content(version.state, now),
    }
