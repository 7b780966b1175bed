"""What `summary` and `find` do. Typer takes as long to load as they take to answer, so this does without it."""

import json
import sys
from collections.abc import Iterable
from itertools import islice, product

from shellguard.cli.frame import opened, print_json
from shellguard.cli.screen import page, paint
from shellguard.errors import NothingToDo, UsageError
from shellguard.operations import recap
from shellguard.operations.finding import search
from shellguard.operations.meant import as_typed
from shellguard.operations.recap_text import recap_lines
from shellguard.operations.selection import Selection
from shellguard.resources.context import Context
from shellguard.system.paths import current_folder
from shellguard.system.text import printable, quoted, relative, size
from shellguard.system.times import read_time, short_time

_DEFAULT_LIMIT = 30
_COLOURS = {"heading": "bold", "loss": "yellow", "way back": "cyan"}


def summary(
    agent: str | None = None,
    session: str | None = None,
    turn: str | None = None,
    since: str | None = None,
    everywhere: bool = False,
    in_full: bool = False,
    as_json: bool = False,
) -> None:
    cwd, start = current_folder(), None if since is None else read_time(since)
    with opened() as context:
        found = recap.summary(context, Selection(None, (), agent, session, turn), cwd, start, everywhere=everywhere)
    if as_json:
        print_json(found.json(cwd))
    else:
        page([paint(text, _COLOURS.get(kind, "")) for kind, text in recap_lines(found, cwd, in_full=in_full)])


def find(
    globs: list[str] | None = None,
    deleted: bool = False,
    grep: str | None = None,
    everywhere: bool = False,
    limit: int | None = None,
    as_json: bool = False,
) -> None:
    glob = globs[0] if globs else None
    if globs and globs[1:]:
        raise UsageError("find takes one pattern", "put it in quotes, so that the shell leaves it alone: '*.txt'")
    limit = _DEFAULT_LIMIT if limit is None and not as_json else limit or None
    with opened() as context:
        found = search.find(context, wanted := search.Search(glob, deleted, grep, everywhere), current_folder())
        if as_json:
            _print_list(version.json() for version in islice(found, limit))
            return
        if not (versions := list(islice(found, limit and limit + 1))):
            raise NothingToDo("no saved version matches", *_wider(context, wanted))
    more = [paint("To see older ones, add -n 0", "dim")] if limit and versions[limit:] else []
    page([*_version_lines(versions[:limit]), *more])


def _wider(context: Context, wanted: search.Search) -> list[str]:
    """The nearest search that does find something. One by content would take too long to try."""
    if wanted.grep:
        return ["to look in every project, add --everywhere"] * (not wanted.everywhere)
    is_plain = wanted.glob and not set(wanted.glob) & set("*?[/\\")
    for everywhere, glob in product(
        (wanted.everywhere, True), (wanted.glob, f"*{wanted.glob}*")[: 2 if is_plain else 1]
    ):
        wider = wanted._replace(glob=glob, everywhere=everywhere)
        if wider != wanted and (first := next(search.find(context, wider, current_folder()), None)):
            words = [*([quoted(glob)] if glob else []), *["--deleted"] * wanted.deleted, *["--everywhere"] * everywhere]
            return [f"this finds {relative(first.path, current_folder())}: shellguard find {' '.join(words)}"]
    return []


def _print_list(items: Iterable[object]) -> None:
    sys.stdout.write("[")
    for number, item in enumerate(items):
        sys.stdout.write(", " * bool(number) + json.dumps(item))
    print("]")


def _version_lines(versions: list[search.SavedVersion]) -> list[str]:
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
