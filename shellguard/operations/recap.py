"""`summary`: the net result of a turn, a session, an agent's work or a span of time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from shellguard.model.plan import Effect
from shellguard.operations import selection as select
from shellguard.operations.history import ChangeKind, change_kind
from shellguard.operations.jsonform import effects_json, path_json, readable, time_json
from shellguard.operations.losses import Loss, losses
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.resources.files.scope import workspace_of
from shellguard.resources.table import entry_of
from shellguard.restore.standing import entry_at
from shellguard.store.journal import Journal, searching, turns
from shellguard.store.journal.query import WORK, Query
from shellguard.store.journal.searching import Ends
from shellguard.store.records import Checkpoint
from shellguard.store.state import State, same

# A pause this long ends a stretch of work.
_PAUSE_SECONDS = 2 * 3600
_PAGE = 100


class NetChange(NamedTuple):
    path: str
    change: ChangeKind
    # As in the log: "file", "folder" and so on, or for a whole unit its kind.
    type: str
    moved_to: str = ""


class Recap(NamedTuple):
    # Newest first, with those that have been undone.
    commands: Sequence[Checkpoint]
    # Of each turn that has one, oldest first.
    prompts: Sequence[str]
    # What is still in force.
    changes: Sequence[NetChange]
    losses: Sequence[Loss]

    @property
    def effects(self) -> list[Effect]:
        return list(dict.fromkeys(effect for command in self.commands for effect in command.effects_in_force))

    def json(self, cwd: str) -> dict[str, Any]:
        unsaved = dict.fromkeys(gap for command in self.commands for gap in command.losses)
        return {
            "commands": len(self.commands),
            "checkpoints": [command.id for command in self.commands],
            "since": time_json(self.commands[-1].started) if self.commands else None,
            "prompt": readable(self.prompts[-1]) if self.prompts else None,
            "prompts": [readable(prompt) for prompt in self.prompts],
            "changes": [{**path_json(c.path), "change": c.change, "type": c.type} for c in self.changes],
            "losses": [loss.json(cwd) for loss in self.losses],
            "unsaved": [{**path_json(gap.path), "reason": gap.reason, "changed": True} for gap in unsaved],
            "effects": effects_json(self.effects),
        }


def summary(
    context: Context, selection: Selection, cwd: str, since: float | None = None, *, everywhere: bool = False
) -> Recap:
    """With no labels and no time, it is about the latest stretch of work in the workspace."""
    journal = context.store.journal
    query = select.visible(context)._replace(kinds=WORK, since=since)
    query = select.labelled(
        context, selection, query if everywhere else select.here(workspace_of(cwd, context.env), query)
    )
    commands = journal.find(query) if selection.has_labels or since is not None else list(_latest(journal, query))
    found = recap(journal, commands)
    # A turn that changed nothing has a prompt too.
    prompt = turns.prompt_of(journal, query.session, query.turn)
    return found._replace(prompts=[prompt]) if prompt else found


def _latest(journal: Journal, query: Query) -> Iterator[Checkpoint]:
    following = None
    while page := journal.find(query._replace(limit=_PAGE, before=following.id if following else None)):
        for command in page:
            if following and following.started - (command.ended or command.started) > _PAUSE_SECONDS:
                return
            yield (following := command)


def recap(journal: Journal, commands: Sequence[Checkpoint]) -> Recap:
    """`commands` are newest first."""
    in_force = [command for command in commands if command.kept or not command.undone]
    back = {(command.id, path) for command in in_force for path in _taken_back(journal, command)}
    ends = searching.ends_of_changes(journal, [command.id for command in in_force], back)
    net = [each for each in ends if not same(each.first.before, each.last.after)]
    seen = dict.fromkeys((command.session, command.turn) for command in reversed(commands))
    prompts = [prompt for labels in seen if (prompt := turns.prompt_of(journal, *labels))]
    return Recap(commands, prompts, _entries(net), losses(journal, commands, ends))


def _taken_back(journal: Journal, command: Checkpoint) -> Iterator[str]:
    listed = set(command.kept if command.undone else command.taken_back)
    for change in journal.changes(command.id) if listed else ():
        if (entry_at(change.path, change.unit) in listed) != command.undone:
            yield change.path


def _entries(net: Sequence[Ends]) -> list[NetChange]:
    entries: dict[str, NetChange] = {}
    for (path, before, *_), last, *_ in net:
        kind = change_kind(before, last.after)
        if unit := entry_of(last.unit):
            entries.setdefault(
                unit.address, NetChange(unit.address, kind if path == unit.address else "modified", unit.kind)
            )
        else:
            entries[path] = NetChange(
                path, kind, (last.after or before or State("unknown")).kind, before.moved if before else ""
            )
    return list(entries.values())
