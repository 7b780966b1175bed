"""Tells each agent session, once, that files were restored behind its back."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from shellguard.analysis.policy import describe_effect
from shellguard.guard import open_context
from shellguard.model.labels import Labels
from shellguard.model.plan import Effect
from shellguard.operations.jsonform import effects_json, path_json, readable, time_json
from shellguard.resources.files.scope import is_rebuildable
from shellguard.restore.standing import entry_at, in_force, originals
from shellguard.store import store_exists
from shellguard.store.journal import Journal, turns
from shellguard.store.journal.notices import take, waiting
from shellguard.store.records import Checkpoint
from shellguard.store.state import is_folder
from shellguard.system.paths import parents, store_home
from shellguard.system.text import count, printable, shorten

# Agents cut added context at about 10,000 characters.
_SHOWN_PATHS, _SHOWN_COMMANDS, _MAX_CHARACTERS = 40, 10, 9000


class Notice(NamedTuple):
    id: int
    kind: str
    session: str
    time: float
    commands: tuple[str, ...]
    paths: tuple[str, ...]
    effects: tuple[Effect, ...]
    # Those of the commands that are now only partly undone, and the paths of theirs that are still in force.
    partly: tuple[str, ...] = ()
    remaining: tuple[str, ...] = ()

    def json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "session": self.session,
            "time": time_json(self.time),
            "commands": [readable(command) for command in self.commands],
            "paths": [path_json(path) for path in self.paths],
            "remaining": [path_json(path) for path in self.remaining],
            "effects": effects_json(self.effects),
        }


def take_notices(
    env: Mapping[str, str], cwd: str, session: str | None, *, keep: bool = False, asker: Labels | None = None
) -> list[Notice]:
    """The notices for a session, oldest first, or for every session. Unless kept, they are given only once."""
    if not store_exists(store_home(env)):
        return []
    with open_context(env, cwd) as context:
        journal = context.store.journal
        if asker:
            # Hooks ask at each prompt, which is all that is ever seen of a turn that runs no command.
            turns.note(journal, asker, cwd)
        rows = waiting(journal, session)
        notices = (
            _notice(journal, record, to)
            for number, to in rows
            if (record := journal.get(number)) and (keep or take(journal, number, to))
        )
        return [notice for notice in notices if notice.paths or notice.effects]


def _notice(journal: Journal, record: Checkpoint, session: str) -> Notice:
    commands = originals(journal, record)
    paths = dict.fromkeys(
        entry_at(c.path, c.unit) for c in journal.changes(record.id) if not is_folder(c.before or c.after)
    )
    tried = originals(journal, record, even_in_vain=True)
    effects = dict.fromkeys(effect for command in tried for effect in command.effects_in_force)
    partly = [command for command in commands if command.is_partly_undone]
    left = {path for command in tried if command.kept or command.taken_back for path in in_force(journal, command)}
    return Notice(
        record.id,
        record.kind,
        session,
        record.started,
        commands=tuple(command.command for command in commands),
        paths=tuple(paths),
        effects=tuple(effects),
        partly=tuple(command.command for command in partly),
        remaining=tuple(sorted(left)),
    )


def notice_text(notices: Sequence[Notice]) -> str:
    if not notices:
        return ""
    lines = ["shellguard: files were changed behind your back. Read them again before you rely on them or edit them."]
    if effects := dict.fromkeys(effect for notice in notices for effect in notice.effects):
        lines += ["These effects were not undone, and stay:", *(f"- {describe_effect(effect)}" for effect in effects)]
    lines += _listed("Changed:", (path for notice in notices for path in notice.paths))
    lines += _listed("Still as the commands left them:", (path for notice in notices for path in notice.remaining))
    commands = [_command_line(notice, command) for notice in notices for command in notice.commands]
    if earlier := commands[:-_SHOWN_COMMANDS]:
        lines.append(f"After {count(len(earlier), 'other command')}:")
    return shorten("\n".join(lines + commands[-_SHOWN_COMMANDS:]), _MAX_CHARACTERS)


def _listed(heading: str, named: Iterable[str]) -> list[str]:
    paths = list(dict.fromkeys(named))
    paths = _folded(paths) if paths[_SHOWN_PATHS:] else paths
    lines = [heading, *(f"- {printable(path)}" for path in paths[:_SHOWN_PATHS])] if paths else []
    return lines + [f"- and {count(len(paths) - _SHOWN_PATHS, 'more file')}"] * bool(paths[_SHOWN_PATHS:])


def _command_line(notice: Notice, command: str) -> str:
    verb = "Put in force again" if notice.kind == "redo" else "Taken back"
    return f"{verb}{', in part' * (command in notice.partly)}: {shorten(printable(command), 120)}"


def _folded(paths: list[str]) -> list[str]:
    """Installed packages and caches are named by their folder, so that they do not crowd out the sources."""
    is_folded = cache(is_rebuildable)
    folders = {path: next(filter(is_folded, reversed([*parents(path)])), None) for path in paths}
    return list(dict.fromkeys(f"{folder}/" if folder else path for path, folder in folders.items()))
