"""Tells each agent session, once, that files were restored behind its back."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from shellguard.analysis.policy import describe_effect
from shellguard.guard import open_context
from shellguard.model.plan import Effect
from shellguard.operations.jsonform import effect_json, path_json, readable, time_json
from shellguard.resources.files.scope import is_rebuildable
from shellguard.resources.table import entry_of
from shellguard.store import store_exists
from shellguard.store.journal.notices import take, waiting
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

    def json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "session": self.session,
            "time": time_json(self.time),
            "commands": [readable(command) for command in self.commands],
            "paths": [path_json(path) for path in self.paths],
            "effects": [effect_json(effect) for effect in self.effects],
        }


def take_notices(env: Mapping[str, str], cwd: str, session: str | None, *, keep: bool = False) -> list[Notice]:
    """The notices for a session, oldest first, or for every session. Unless kept, they are given only once."""
    if not store_exists(store_home(env)):
        return []
    with open_context(env, cwd) as context:
        journal = context.store.journal
        rows = waiting(journal, session)
        if not rows:
            return []
        from shellguard.restore.session import originals

        notices = []
        for row in rows:
            record = journal.get(row[0])
            if not record or not (keep or take(journal, *row)):
                continue
            commands = originals(journal, record)
            files = (c for c in journal.changes(record.id) if not is_folder(c.before or c.after))
            paths = dict.fromkeys(unit.address if (unit := entry_of(c.unit)) else c.path for c in files)
            effects = dict.fromkeys(effect for command in commands for effect in command.effects)
            texts = tuple(command.command for command in commands)
            if paths or effects:
                notices.append(
                    Notice(record.id, record.kind, row[1], record.started, texts, tuple(paths), tuple(effects))
                )
        return notices


def notice_text(notices: Sequence[Notice]) -> str:
    if not notices:
        return ""
    lines = ["shellguard: files were changed behind your back. Read them again before you rely on them or edit them."]
    if effects := dict.fromkeys(effect for notice in notices for effect in notice.effects):
        lines += ["These effects were not undone, and stay:", *(f"- {describe_effect(effect)}" for effect in effects)]
    paths = list(dict.fromkeys(path for notice in notices for path in notice.paths))
    if paths := _folded(paths) if paths[_SHOWN_PATHS:] else paths:
        lines += ["Changed:", *(f"- {printable(path)}" for path in paths[:_SHOWN_PATHS])]
        lines += [f"- and {count(len(paths) - _SHOWN_PATHS, 'more file')}"] if paths[_SHOWN_PATHS:] else []
    commands = [
        f"{'Put in force again' if notice.kind == 'redo' else 'Taken back'}: {shorten(printable(command), 120)}"
        for notice in notices
        for command in notice.commands
    ]
    if earlier := commands[:-_SHOWN_COMMANDS]:
        lines.append(f"After {count(len(earlier), 'other command')}:")
    return shorten("\n".join(lines + commands[-_SHOWN_COMMANDS:]), _MAX_CHARACTERS)


def _folded(paths: list[str]) -> list[str]:
    """Installed packages and caches are named by their folder, so that they do not crowd out the sources."""
    is_folded = cache(is_rebuildable)
    folders = {path: next(filter(is_folded, reversed([*parents(path)])), None) for path in paths}
    return list(dict.fromkeys(f"{folder}/" if folder else path for path, folder in folders.items()))
