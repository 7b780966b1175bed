"""`log`, and the plain `undo` of a small command, as the resident process runs them for the native client."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from shellguard.cli.entry import plain_question
from shellguard.cli.log_text import Listing, log_page
from shellguard.cli.screen import Screen
from shellguard.cli.undo_text import Dialogue, by_id
from shellguard.errors import NothingToDo, ShellguardError
from shellguard.guard import open_context
from shellguard.model.reply import Orders
from shellguard.operations import open_history
from shellguard.operations import selection as select
from shellguard.operations.report import Report
from shellguard.operations.undo import undo
from shellguard.resources.context import Context
from shellguard.resources.files.verdicts import Options
from shellguard.runner.stand_in import HandOver, StandIn
from shellguard.runner.voice import Voice
from shellguard.store.journal.query import RESTORES

# Larger work is done in the caller's own process, where Ctrl-C and Ctrl-Z reach it and its memory is given back.
_FEW_CHANGES, _FEW_BYTES, _FEW_CHECKPOINTS = 100, 16 << 20, 100
# `undo` may pass over the newest commands, if nothing of theirs can be taken back.
_CANDIDATES = 3


def serve(stand_in: StandIn, name: str, arguments: list[str]) -> Orders:
    screen, voice = Screen(stand_in.env, stand_in.request.columns), Voice(stand_in)
    work = (_log if name == "log" else _undo)(stand_in, screen, arguments)
    if not _writes_alike(stand_in):
        raise HandOver
    try:
        with open_context(stand_in.env, stand_in.cwd) as context:
            # What is said of a cut-off restore is said once, and a later handover would lose it.
            if any(checkpoint.kind in RESTORES for checkpoint in context.store.journal.open_checkpoints()):
                raise HandOver
        with open_history(stand_in.env, stand_in.cwd, warn=voice.warn) as context:
            return Orders(status=work(context._replace(pid=stand_in.pid)))
    except ShellguardError as error:
        voice.error(error)
        return Orders(status=error.exit_status)


def _writes_alike(stand_in: StandIn) -> bool:
    """Whether the caller has this process's time zone, and reads UTF-8."""
    env = stand_in.env
    time.tzset()
    locale = (env.get("LC_ALL") or env.get("LC_CTYPE") or env.get("LANG") or "C").upper()
    is_utf8 = locale in ("C", "POSIX") or locale.endswith(("UTF-8", "UTF8"))
    return is_utf8 and env.get("TZ") == os.environ.get("TZ") and not {"PYTHONIOENCODING", "PYTHONUTF8"} & env.keys()


def _log(stand_in: StandIn, screen: Screen, arguments: list[str]) -> Callable[[Context], int]:
    asked = plain_question("log", arguments)
    if asked is None or not 0 < asked.get("limit", 0 if "as_json" in asked else 1) <= _FEW_CHECKPOINTS:
        raise HandOver

    def work(context: Context) -> int:
        lines = log_page(context, screen, stand_in.cwd, Listing(**asked))
        rows = stand_in.request.rows
        # It needs a pager.
        if rows is not None and (len(lines) >= (rows or 24) or "LINES" in stand_in.env):
            raise HandOver
        stand_in.print("".join(line + "\n" for line in lines))
        return 0

    return work


def _undo(stand_in: StandIn, screen: Screen, arguments: list[str]) -> Callable[[Context], int]:
    if any(word.startswith("-") for word in arguments):
        raise HandOver
    selection, cwd = select.selection_of(arguments, None, None, None), stand_in.cwd
    confirm = None if stand_in.request.rows is None else lambda question: bool(stand_in.ask(question))
    dialogue = Dialogue(screen, cwd, ["undo", *arguments], lambda line: stand_in.print(line + "\n"), confirm)

    def work(context: Context) -> int:
        def restore(options: Options) -> Report:
            if not options.dry_run:
                stand_in.take_on()
            return undo(context, selection, cwd, options)

        if not _is_small(context, selection, cwd):
            raise HandOver
        report = dialogue.carry_out(context, restore, Options(), selection)
        dialogue.conclude(report, by_id(report, selection, cwd))
        return report.exit_status

    return work


def _is_small(context: Context, selection: select.Selection, cwd: str) -> bool:
    """Whether the commands that may be meant changed a few small files, and no service."""
    journal = context.store.journal
    with suppress(NothingToDo):
        query = select.for_undo(context, selection, cwd)._replace(undone=False, limit=_CANDIDATES)
        found = select.named(context, selection) or journal.find(query)
        if found and all(c.claims <= _FEW_CHANGES and not c.services and c.kind not in RESTORES for c in found):
            return sum(c.before.size for each in found for c in journal.changes(each.id) if c.before) <= _FEW_BYTES
    return False
