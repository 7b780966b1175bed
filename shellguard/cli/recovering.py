"""`summary`, `find`, `cat` and `restore`."""

import json
import sys
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.cli.common import Agent, AsJson, Everywhere, Session, Since, Turn, opened, print_json
from shellguard.cli.screen import page, paint
from shellguard.cli.undoing import DryRun, conclude
from shellguard.errors import NothingToDo, UsageError
from shellguard.system.paths import current_folder
from shellguard.system.text import printable, quoted, relative, size

if TYPE_CHECKING:
    from shellguard.operations.finding.search import SavedVersion

app = typer.Typer()

At = Annotated[
    str | None,
    typer.Option("--at", metavar="ID|TIME", help="As it was just before a checkpoint, or at a time such as 2h."),
]
_DEFAULT_LIMIT = 30
_COLOURS = {"heading": "bold", "loss": "yellow", "way back": "cyan"}


@app.command()
def summary(
    agent: Agent = None,
    session: Session = None,
    turn: Turn = None,
    since: Since = None,
    everywhere: Everywhere = False,
    in_full: Annotated[bool, typer.Option("--full", help="List everything, however long.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say what happened, what is lost, and how to get it back.

    With no options, it is about the work in this workspace since the last pause of two hours.
    """
    from shellguard.operations import recap
    from shellguard.operations.recap_text import recap_lines
    from shellguard.operations.selection import Selection
    from shellguard.system.times import read_time

    cwd, start = current_folder(), None if since is None else read_time(since)
    with opened() as context:
        found = recap.summary(context, Selection(None, (), agent, session, turn), cwd, start, everywhere=everywhere)
    if as_json:
        print_json(found.json(cwd))
    else:
        page([paint(text, _COLOURS.get(kind, "")) for kind, text in recap_lines(found, cwd, in_full=in_full)])


@app.command()
def find(
    globs: Annotated[
        list[str] | None, typer.Argument(metavar="[GLOB]", help="A name, a path or a pattern such as '*.jpg'.")
    ] = None,
    deleted: Annotated[bool, typer.Option("--deleted", help="Only files that are gone now.")] = False,
    grep: Annotated[str | None, typer.Option("--grep", metavar="TEXT", help="Only versions that hold it.")] = None,
    everywhere: Everywhere = False,
    limit: Annotated[
        int | None,
        typer.Option("-n", "--limit", min=0, metavar="N", help="How many: 30, or all with --json. 0 is all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List saved versions of files, newest first."""
    from shellguard.operations.finding import search

    glob = globs[0] if globs else None
    if globs and globs[1:]:
        raise UsageError("find takes one pattern", "put it in quotes, so that the shell leaves it alone: '*.txt'")
    limit = _DEFAULT_LIMIT if limit is None and not as_json else limit or None
    with opened() as context:
        found = search.find(context, search.Search(glob, deleted, grep, everywhere), current_folder())
        if as_json:
            _print_list(version.json() for version in islice(found, limit))
            return
        versions = list(islice(found, limit and limit + 1))
    if not versions:
        hints = ["to look in every project, add --everywhere"] * (not everywhere)
        if glob and not set(glob) & set("*?[/"):
            hints.append(f"to match part of a name: shellguard find {quoted(f'*{glob}*')}")
        raise NothingToDo("no saved version matches", *hints)
    more = [paint("To see older ones, add -n 0", "dim")] if limit and versions[limit:] else []
    page([*_version_lines(versions[:limit]), *more])


def _print_list(items: Iterable[object]) -> None:
    sys.stdout.write("[")
    for number, item in enumerate(items):
        sys.stdout.write(", " * bool(number) + json.dumps(item))
    print("]")


def _version_lines(versions: "list[SavedVersion]") -> list[str]:
    from shellguard.operations.meant import as_typed
    from shellguard.system.times import short_time

    cwd = current_folder()
    table = [(short_time(v.glimpse.time), size(v.state.size), printable(relative(v.path, cwd))) for v in versions]
    widths = [min(max(map(len, column)), 50) for column in zip(*table, strict=True)]
    lines = [
        f"{paint(time.rjust(widths[0]), 'dim')}  {length:>{widths[1]}}  {name:<{widths[2]}}  "
        + paint("    " if version.exists else "gone", "yellow")
        + paint(f"  --at {version.at}", "cyan")
        for version, (time, length, name) in zip(versions, table, strict=True)
    ]
    if not sys.stdout.isatty():
        return lines
    example = f"{quoted(as_typed(versions[0].path, cwd))} --at {versions[0].at}"
    return [*lines, "", f"To read one: shellguard cat {example}", f"To get it back: shellguard restore {example}"]


@app.command()
def cat(path: Annotated[str, typer.Argument(metavar="PATH")], at: At = None) -> None:
    """Print a saved version of a file: the newest, or the one that --at names."""
    from shellguard.operations.finding import recall

    with opened() as context:
        sys.stdout.buffer.writelines(recall.cat(context, path, current_folder(), at))
        sys.stdout.flush()


@app.command()
def restore(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders.")],
    at: At = None,
    to: Annotated[str | None, typer.Option("--to", metavar="DEST", help="Put it here instead.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also replace a file that is being written, or a folder in the way.")
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring back a saved version of files or folders.

    Whatever it replaces is saved first, and `shellguard redo` takes it back.
    """
    from shellguard.operations import undo as operations
    from shellguard.operations.finding.bringing import Wanted
    from shellguard.resources.files.verdicts import Options

    wanted = Wanted(paths, at, to)
    with opened() as context:
        report = operations.restore_saved(context, wanted, current_folder(), Options(everything, dry_run=dry_run))
    conclude(report, as_json, None)
