"""`status`, `check`, `prune`, `pin`, `unpin`, `forget` and `clear`."""

import os
import sys
from typing import Annotated

import typer

from shellguard.cli.common import AsJson
from shellguard.cli.frame import opened, print_json
from shellguard.errors import JournalDamaged, ShellguardError, UsageError
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder, resolve, store_home
from shellguard.system.text import count, printable, shorten, size

app = typer.Typer()
Id = Annotated[int, typer.Argument(metavar="ID", min=0, help="A checkpoint, as `shellguard log` numbers them.")]


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the history's size and reach, and what is protected here."""
    from shellguard.cli.store_text import status_lines
    from shellguard.operations import status as operation

    with opened() as context:
        found = operation.status(context, current_folder())
    if as_json:
        print_json(operation.status_json(found))
    else:
        print(*status_lines(found), sep="\n")


@app.command()
def check(
    repair: Annotated[bool, typer.Option("--repair", help="Set damage aside, and save again what can be.")] = False,
    as_json: AsJson = False,
) -> None:
    """Verify every saved copy, and say what any damage affects."""
    from shellguard.cli.store_text import report_lines
    from shellguard.guard import open_context
    from shellguard.operations import repair as operation

    if repair:
        _repair(as_json)
        return
    voice = Voice()
    try:
        # Not `opened`, which would first finish what a crash left open: this must change nothing.
        with open_context(dict(os.environ), current_folder(), voice.progress) as context:
            report = operation.check(context)
    except JournalDamaged as error:
        report = operation.Health([str(error.__cause__ or error)], [], {}, [])
    voice.restart()
    if as_json:
        print_json(operation.report_json(report))
    else:
        print(*report_lines(report), sep="\n")
    if not report.is_sound:
        raise ShellguardError("the store is damaged", "shellguard check --repair")


def _repair(as_json: bool) -> None:
    from shellguard.cli.store_text import repair_lines
    from shellguard.guard import open_context
    from shellguard.operations import repair as operation

    voice, was_damaged = Voice(), _mend_journal()
    with open_context(dict(os.environ), current_folder(), voice.progress) as context:
        repaired = operation.repair(context)
    voice.restart()
    if as_json:
        print_json(operation.repaired_json(repaired))
    else:
        print(*repair_lines(repaired), sep="\n")
    raise typer.Exit(3 if repaired.lost or was_damaged else 0)


def _mend_journal() -> bool:
    from shellguard.store import store_exists
    from shellguard.store.activity import take_notices
    from shellguard.store.journal.recovery import recover_journal

    home = store_home(os.environ)
    was_damaged = store_exists(home) and recover_journal(home)
    for notice in take_notices(home) if was_damaged else ():
        Voice().warn(notice)
    return was_damaged


def _make_room() -> None:
    from shellguard.store.upkeep import make_room

    make_room(store_home(os.environ))


@app.command()
def prune() -> None:
    """Apply the limits now, and compress what stays."""
    from shellguard.operations import maintenance

    _make_room()
    with opened() as context:
        pruned = maintenance.prune(context)
    dropped = f" and the copies of {count(pruned.expired, 'file')}" if pruned.expired else ""
    sizes = f"{size(pruned.size)} of {size(context.cap)} (it was {size(pruned.size_before)})"
    print(f"removed {count(pruned.removed, 'checkpoint')}{dropped}; the store takes {sizes}")
    if pruned.size > context.cap:
        Voice().warn("the store is over its cap with what has to stay; to see what that is: shellguard status")
    for warning in pruned.warnings:
        Voice().warn(warning)


@app.command()
def pin(checkpoint_id: Id) -> None:
    """Keep a checkpoint whatever the limits say."""
    _set_pinned(checkpoint_id, True)


@app.command()
def unpin(checkpoint_id: Id) -> None:
    """Let a pinned checkpoint age out again."""
    _set_pinned(checkpoint_id, False)


def _set_pinned(checkpoint_id: int, pinned: bool) -> None:
    from shellguard.operations.maintenance import set_pinned

    with opened() as context:
        checkpoint = set_pinned(context, checkpoint_id, pinned)
    print(f"{'pinned' if pinned else 'unpinned'} {checkpoint.id}: {shorten(printable(checkpoint.command), 80)}")


@app.command()
def forget(
    what: Annotated[str, typer.Argument(metavar="(ID | PATH)", help="Digits are an id; write ./123 for a path.")],
) -> None:
    """Purge a checkpoint, or every version of a path, for good."""
    from shellguard.cli.store_text import purge_warnings
    from shellguard.operations.forget import forget_checkpoint, forget_path
    from shellguard.operations.ids import is_id

    if not what:
        raise UsageError("the path is empty", "shellguard forget (ID | PATH)")
    path = None if is_id(what) else resolve(what, current_folder())
    _make_room()
    with opened() as context:
        purged = forget_path(context, path) if path else forget_checkpoint(context, int(what))
    subject = f"{count(purged.versions, 'version')} of {printable(path)}" if path else f"checkpoint {int(what)}"
    print(f"forgot {subject}; freed {size(purged.freed)}")
    if path and os.path.lexists(path):
        Voice().say("it still exists, so it will be saved again unless `exclude` in the settings names it")
    for warning in purge_warnings(purged):
        Voice().warn(warning)
    raise typer.Exit(3 if purged.shared or not purged.is_complete else 0)


@app.command()
def clear(yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Purge all history of all projects, pinned checkpoints too. It asks first."""
    from shellguard.cli.store_text import purge_warnings
    from shellguard.operations import forget as operation

    question = "delete all history of all projects, pinned checkpoints too? Nothing in it can be undone afterwards."
    if not yes and not (sys.stdin and sys.stdin.isatty() and Voice().confirm(question)):
        raise ShellguardError("nothing was cleared, because that needs your yes", "shellguard clear --yes")
    _make_room()
    _mend_journal()
    with opened() as context:
        purged = operation.clear(context)
    print(f"cleared {count(purged.checkpoints, 'checkpoint')}; freed {size(purged.freed)}")
    for warning in purge_warnings(purged):
        Voice().warn(warning)
    raise typer.Exit(0 if purged.is_complete else 3)
