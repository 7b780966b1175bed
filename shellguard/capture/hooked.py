"""Connects processes with the checkpoints of agents' hooks.

A hook cannot hand its token to the command, so the command is recognised by its session, its ancestors and its text.
"""

import os
from collections.abc import Iterator

from shellguard.analysis import analyze
from shellguard.analysis.secrets import MASK
from shellguard.model.labels import Labels, labels_of
from shellguard.model.plan import Plan
from shellguard.model.request import Caller, Ended
from shellguard.resources.context import Context
from shellguard.store.journal import Journal
from shellguard.store.records import Checkpoint
from shellguard.system.agent_marks import MARKS
from shellguard.system.ancestry import (
    HOOK_PREFIX,
    SHELL_EDIT_PREFIX,
    Process,
    all_pids,
    arguments,
    bare,
    lineage,
    look_up,
    ticks_at,
)
from shellguard.system.processes import identify


def _is_hooked(checkpoint: Checkpoint) -> bool:
    return (checkpoint.token or "").startswith(HOOK_PREFIX)


def is_hooked_command(checkpoint: Checkpoint) -> bool:
    return _is_hooked(checkpoint) and checkpoint.kind == "command"


def hooked_checkpoint(unfinished: list[Checkpoint], labels: Labels, pid: int | None) -> Checkpoint | None:
    """The running tool call that the process `pid` is part of."""
    candidates = list(filter(_runs_commands, unfinished))
    if not candidates:
        return None
    ancestors = list(lineage(pid or 0))
    own = [checkpoint for checkpoint in candidates if _is_same_agent(checkpoint, labels, ancestors)]
    # Calls overlap, and one that went to the background is no part of those that came after it.
    named = [c for c in own if any(_runs(p, c) for p in ancestors if p.started >= ticks_at(c.started))]
    found = next(iter(named or [checkpoint for checkpoint in own if checkpoint.state == "running"]), None)
    return found if found and found.state == "running" else None


def _runs_commands(checkpoint: Checkpoint) -> bool:
    return (checkpoint.token or "").startswith(SHELL_EDIT_PREFIX if checkpoint.kind == "edit" else HOOK_PREFIX)


def _is_same_agent(checkpoint: Checkpoint, labels: Labels, ancestors: list[Process]) -> bool:
    if labels.session:
        return checkpoint.session == labels.session
    return not _owners(checkpoint).isdisjoint(process.pid for process in ancestors)


def _owners(checkpoint: Checkpoint) -> set[int]:
    return {int(process.partition(":")[0]) for process in checkpoint.processes}


def adopt(context: Context, caller: Caller) -> tuple[str | None, Plan]:
    """Hand a hooked call to the shell that runs it. A line with no call is read-only, or the agent's own set-up."""
    unfinished = context.store.journal.open_checkpoints()
    if (call := hooked_checkpoint(unfinished, labels_of(caller), caller.pid)) is None:
        return None, Plan()
    return call.token, analyze(call.command, call.cwd, caller.env, context.settings.declared, fresh=False)


def drop_bookkeeping(journal: Journal, checkpoint: Checkpoint) -> None:
    """What an agent's shell notes for itself after each line is no work of the command's."""
    if _is_hooked(checkpoint) and checkpoint.compares and (marks := MARKS.get(checkpoint.agent or "")):
        for pattern in marks.notes:
            journal.forget_targets_like(checkpoint.id, pattern)


def hooked_survivors(checkpoint: Checkpoint, ended: Ended) -> list[str]:
    """The processes that outlive a hooked call."""
    if not is_hooked_command(checkpoint):
        return []
    may_live = ended.goes_on or may_not_have_ended(checkpoint, ended) or _starts_jobs(checkpoint)
    return list(_still_running(checkpoint)) if may_live else []


def may_not_have_ended(checkpoint: Checkpoint, ended: Ended) -> bool:
    """Some agents stop waiting for a long command, and then report it without an exit status."""
    return is_hooked_command(checkpoint) and (ended.late or (ended.code is None and not _starts_jobs(checkpoint)))


def _starts_jobs(checkpoint: Checkpoint) -> bool:
    line = checkpoint.command.replace("&&", "").replace(">&", "").replace("&>", "")
    return "&" in line or "setsid" in line


def _still_running(checkpoint: Checkpoint) -> Iterator[str]:
    since = ticks_at(checkpoint.started)
    recent = {p.pid: p for pid in all_pids() if (p := look_up(pid)) and p.started >= since and pid != os.getpid()}
    owners = _owners(checkpoint)
    adopters = {1, *(process.pid for owner in owners for process in lineage(owner))}
    for process in recent.values():
        if _runs(process, checkpoint):
            older = [above.pid for above in lineage(process.pid) if above.pid not in recent]
            # The same words typed in another terminal are somebody else's.
            if (set(older[:1]) <= adopters or set(older) & owners) and (identity := identify(process.pid)):
                yield identity


def _runs(process: Process, checkpoint: Checkpoint) -> bool:
    """Whether a process is the shell that was given the line, or one of the line's commands."""
    words = arguments(process.pid)
    if not words:
        return False
    line, whole = bare(checkpoint.command), bare("".join(words))
    pieces = [piece for piece in line.split(MASK) if piece]
    is_shell = any(word.startswith("-") and not word.startswith("--") and "c" in word for word in words[1:])
    if is_shell and pieces and all(piece in whole for piece in pieces):
        return True
    # A script shows as its interpreter, then its own words.
    spellings = [[os.path.basename(rest[0]), *rest[1:]] for rest in (words, words[1:]) if rest and rest[0][:1] != "-"]
    return any(len(text := bare("".join(spelling))) > 2 and text in line for spelling in spellings)
