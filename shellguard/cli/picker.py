"""`undo -i`: choose checkpoints, then files, by number."""

import typer

from shellguard.cli.log_text import log_lines
from shellguard.cli.screen import Screen
from shellguard.errors import NothingToDo
from shellguard.operations import history
from shellguard.operations.selection import Selection, by_id
from shellguard.resources.context import Context
from shellguard.system.text import printable, relative

_OFFERED = 20


def pick(context: Context, selection: Selection, cwd: str) -> Selection:
    if selection.id is not None:
        chosen = [by_id(context, selection.id)]
    else:
        recent = history.log(context, selection, cwd, limit=10 * _OFFERED)
        offered = [c for c in recent if c.kind in ("command", "edit") and (c.kept or (c.claims and not c.undone))][
            :_OFFERED
        ]
        if not offered:
            raise NothingToDo("there is nothing to undo here", "shellguard log --everywhere")
        print("\n".join(log_lines(context, Screen.own(), offered)))
        ids = _ask("Checkpoints to take back", {checkpoint.id for checkpoint in offered}, str(offered[0].id))
        chosen = [checkpoint for checkpoint in offered if checkpoint.id in ids]
    changes = (change for checkpoint in chosen for change in history.file_changes(context, checkpoint))
    files = sorted({change.path: change for change in changes if change.type != "folder"}.values())
    paths: tuple[str, ...] = ()
    if len(files) > 1:
        for number, file in enumerate(files, 1):
            print(f"{number:>4}  {file.change:<8}  {printable(relative(file.path, cwd))}")
        numbers = _ask("Files", set(range(1, len(files) + 1)), "all")
        paths = tuple(files[number - 1].path for number in sorted(numbers)) if len(numbers) < len(files) else ()
    return Selection(ids=tuple(checkpoint.id for checkpoint in chosen), paths=paths)


def _ask(what: str, offered: set[int], default: str) -> set[int]:
    while True:
        answer = typer.prompt(f"{what} (such as 3, 1 4, 2-5, all; q quits)", default).strip().lower()
        if answer in ("q", "quit"):
            raise NothingToDo("nothing was changed")
        if chosen := offered if answer == "all" else _numbers(answer, offered):
            return chosen
        print("Choose from the numbers above.")


def _numbers(answer: str, offered: set[int]) -> set[int]:
    chosen: set[int] = set()
    for word in answer.replace(",", " ").split():
        first, _, last = word.partition("-")
        ends = [int(end) for end in (first, last or first) if end.isdecimal() and len(end) < 20]
        if len(ends) < 2 or not offered.issuperset(ends):
            return set()
        chosen |= {number for number in offered if min(ends) <= number <= max(ends)}
    return chosen
