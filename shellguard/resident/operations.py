"""Answers the Python API's requests beyond `begin` and `finish`. Arguments and answers travel as JSON."""

import base64
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from shellguard.errors import NothingToDo, UsageError
from shellguard.guard import open_context
from shellguard.model.labels import Labels, labels_of
from shellguard.model.reply import Answer
from shellguard.model.request import MAX_EDIT_BYTES, Caller, Observed, Operation
from shellguard.operations import edit, history, inbox, open_history, patch, prompts, recap, replacing, undo, wording
from shellguard.operations import selection as select
from shellguard.operations.explain import explain, plan_json
from shellguard.operations.finding.bringing import Wanted
from shellguard.operations.finding.recall import cat
from shellguard.operations.finding.search import Search, find
from shellguard.operations.recap_text import recap_lines
from shellguard.operations.report import Report
from shellguard.operations.selection import Selection
from shellguard.operations.stake import stake_of
from shellguard.resources.context import Context
from shellguard.resources.files.scope import workspace_of
from shellguard.resources.files.verdicts import Options
from shellguard.restore.standing import originals
from shellguard.settings import load_settings
from shellguard.store import store_exists
from shellguard.store.journal.query import Query
from shellguard.store.records import Checkpoint
from shellguard.system.paths import store_home
from shellguard.system.processes import identify
from shellguard.system.progress import Progress
from shellguard.system.text import printable, size
from shellguard.system.times import read_time

Json = dict[str, Any]


class _Call(NamedTuple):
    cwd: str
    # The caller's, with its labels written in: this process's own ancestors say nothing about who is asking.
    env: Mapping[str, str]
    labels: Labels
    caller: Caller
    progress: Progress
    warnings: list[str]

    @contextmanager
    def history(self) -> Iterator[Context]:
        with open_history(self.env, self.cwd, self.progress, self.warnings.append) as context:
            yield context


def operate(request: Operation, progress: Progress) -> Answer:
    caller, labels = request.caller, labels_of(request.caller)
    env = {**caller.env, **{f"SHELLGUARD_{key.upper()}": value for key, value in labels._asdict().items() if value}}
    call = _Call(caller.cwd, env, labels, caller, progress, [])
    return Answer(json.dumps(_OPERATIONS[request.name](call, **json.loads(request.json))))


def _selection(context: Context, fields: Json) -> Selection:
    """A program means a label exactly. As a prefix, an empty turn "1" would stand for turn "10"."""
    selection = Selection(**{**fields, "paths": tuple(fields["paths"])})
    exact = {key: value for key in Labels._fields if (value := fields[key]) and (key == "agent" or value != "last")}
    if exact and not context.store.journal.find(select.LABELLED._replace(**exact, limit=1)):
        wanted = ", ".join(f"{key} {printable(value)}" for key, value in exact.items())
        raise NothingToDo(f"no checkpoint has {wanted}", "shellguard log --everywhere")
    return selection


def _described(context: Context, checkpoint: Checkpoint) -> Json:
    return history.checkpoint_json(checkpoint, history.file_changes(context, checkpoint))


def _log(call: _Call, selection: Json, since: str | None = None, **filters: Any) -> list[Json]:
    start = None if since is None else read_time(since)
    with call.history() as context:
        try:
            found = history.log(context, _selection(context, selection), call.cwd, since=start, **filters)
        except NothingToDo:
            return []
        return [_described(context, checkpoint) for checkpoint in found]


def _patch(call: _Call, selection: Json, to_now: bool) -> str:
    with call.history() as context:
        found = history.chosen(context, _selection(context, selection), call.cwd)
        paths = select.absolute(selection["paths"], call.cwd)
        files = list(patch.diff(context, found[-1], paths) if to_now else patch.show_together(context, found, paths))
    return patch.patch_text(files).decode(errors="surrogateescape")


def _summary(call: _Call, selection: Json, since: str | None, everywhere: bool) -> Json:
    start = None if since is None else read_time(since)
    with call.history() as context:
        try:
            found = recap.summary(context, _selection(context, selection), call.cwd, start, everywhere=everywhere)
        except NothingToDo:
            found = recap.recap(context.store.journal, [])
    return {**found.json(call.cwd), "text": "\n".join(text for _, text in recap_lines(found, call.cwd))}


def _find(call: _Call, limit: int | None, **search: Any) -> list[Json]:
    with call.history() as context:
        return [version.json() for version in islice(find(context, Search(**search), call.cwd), limit)]


def _cat(call: _Call, path: str, at: int | str | None) -> str:
    content = bytearray()
    with call.history() as context:
        for chunk in cat(context, path, call.cwd, at):
            content += chunk
            if len(content) > MAX_EDIT_BYTES:
                raise UsageError(f"that version is over {size(MAX_EDIT_BYTES)}", "restore it to another place instead")
    return base64.b64encode(content).decode()


def _restore(call: _Call, options: Json, **wanted: Any) -> Json:
    with call.history() as context:
        return _reported(call, undo.restore_saved(context, Wanted(**wanted), call.cwd, Options(**options)))


def _snapshot(call: _Call, message: str) -> Json:
    with call.history() as context:
        return _described(context, undo.snapshot(context, call.cwd, message, call.labels))


def _name_turn(call: _Call, prompt: str) -> None:
    if (settings := load_settings(call.env)).enabled:
        with open_context(call.env, call.cwd, settings=settings) as context:
            prompts.name_turn(context, call.labels, prompt)


def _turn_losses(call: _Call) -> str:
    if not store_exists(store_home(call.env)):
        return ""
    with open_context(call.env, call.cwd) as context:
        return prompts.turn_losses(context, call.labels, call.cwd)


def _reported(call: _Call, report: Report) -> Json:
    report = report._replace(notes=(*call.warnings, *report.notes))
    lines = [*wording.headline(report), *(f"  {label}: {text}" for label, text in wording.rows(report, call.cwd))]
    return {**report.json(), "text": "\n".join(lines)}


def _undo(call: _Call, selection: Json, options: Json) -> Json:
    with call.history() as context:
        return _reported(call, undo.undo(context, _selection(context, selection), call.cwd, Options(**options)))


def _rollback(call: _Call, selection: Json, options: Json) -> Json:
    with call.history() as context:
        return _reported(call, undo.rollback(context, _selection(context, selection), call.cwd, Options(**options)))


def _rewind(call: _Call, selection: Json, options: Json) -> Json:
    with call.history() as context:
        return _reported(call, undo.rewind(context, _selection(context, selection), call.cwd, Options(**options)))


def _redo(call: _Call, options: Json) -> Json:
    with call.history() as context:
        return _reported(call, undo.redo(context, call.cwd, Options(**options)))


def _edit(call: _Call, path: str, umask: int, replacements: list[list[str]]) -> None:
    edit.edit(call.caller, path, [replacing.Replacement(*pair) for pair in replacements], umask)


def _write(call: _Call, path: str, umask: int, content: str, allow_empty: bool) -> None:
    edit.write(call.caller, path, base64.b64decode(content), umask, allow_empty=allow_empty)


def _explain(call: _Call, command: str | list[str], measure: bool = False) -> Json:
    plan = explain(command, call.cwd, call.env, load_settings(call.env))
    return plan_json(plan, stake_of(plan, call.env) if measure else None)


def _workspace(call: _Call) -> str:
    return workspace_of(call.cwd, call.env)


def _inbox(call: _Call, keep: bool) -> list[Json]:
    if call.labels.session is None:
        raise UsageError("an inbox belongs to a session, and this guard has none", 'Guard(session="...")')
    notices = inbox.take_notices(call.env, call.cwd, call.labels.session, keep=keep)
    return [{**notice.json(), "text": inbox.notice_text([notice])} for notice in notices]


def _events(call: _Call, after: int | None, waiting: list[int], everywhere: bool) -> Json:
    """What has ended among the checkpoints after an id and those `waiting`, and the same two to ask with next.

    Ids are given out when commands start, so one below `after` may be the next to end.
    """
    with open_context(call.env, call.cwd) as context:
        journal = context.store.journal
        if after is None:
            after = journal.last_id()
            waiting = [checkpoint.id for checkpoint in journal.open_checkpoints() if not _has_ended(checkpoint)]
        found = [*journal.find(Query(after=after)), *journal.find(Query(ids=waiting, before=after + 1))]
        in_scope = journal.ids(Query(ids=[c.id for c in found], place=None if everywhere else _workspace(call)))
        ended = sorted(
            (c for c in found if _has_ended(c) and c.id in in_scope), key=lambda c: (max(c.ended_after, c.id), c.id)
        )
        events = [
            {"checkpoint": _described(context, c), "commands": [_described(context, o) for o in originals(journal, c)]}
            for c in ended
        ]
    return {
        "events": events,
        "after": max([after, *(checkpoint.id for checkpoint in found)]),
        "waiting": [checkpoint.id for checkpoint in found if not _has_ended(checkpoint)],
    }


def _has_ended(checkpoint: Checkpoint) -> bool:
    return checkpoint.listed and checkpoint.state != "running"


def _observe(call: _Call, process: str) -> list[Json]:
    """Sample a command for effects until it ends."""
    from shellguard.capture.observe import Observer

    def is_running() -> bool:
        # This raises once the caller has left.
        call.progress("")
        return identify(pid) == process

    observer = Observer(pid := int(process.partition(":")[0]))
    observer.follow(is_running)
    return [vars(Observed.of(effect)) for effect in observer.effects]


_OPERATIONS: dict[str, Callable[..., object]] = {
    "cat": _cat,
    "edit": _edit,
    "events": _events,
    "explain": _explain,
    "find": _find,
    "inbox": _inbox,
    "log": _log,
    "name_turn": _name_turn,
    "observe": _observe,
    "patch": _patch,
    "redo": _redo,
    "restore": _restore,
    "rewind": _rewind,
    "rollback": _rollback,
    "snapshot": _snapshot,
    "summary": _summary,
    "turn_losses": _turn_losses,
    "undo": _undo,
    "workspace": _workspace,
    "write": _write,
}
