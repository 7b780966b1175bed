"""`init` and `completions`, and the hidden command that gives completions their values."""

import os
import sys
from enum import StrEnum
from typing import Annotated

import typer

from shellguard.runner.shell_scripts import completion_script, init_script
from shellguard.system.paths import current_folder, store_home
from shellguard.system.text import printable, shorten

app = typer.Typer()

_MAX_CANDIDATES = 30


class SupportedShell(StrEnum):
    bash = "bash"
    zsh = "zsh"
    fish = "fish"


class Candidates(StrEnum):
    checkpoint = "checkpoint"
    agent = "agent"
    session = "session"
    turn = "turn"


ShellName = Annotated[SupportedShell, typer.Argument(metavar="SHELL", case_sensitive=False, help="bash, zsh or fish.")]


@app.command()
def init(shell: ShellName) -> None:
    """Print the script that guards every line typed into a shell.

    \b
    In ~/.bashrc                      eval "$(shellguard init bash)"
    In ~/.zshrc                       eval "$(shellguard init zsh)"
    In ~/.config/fish/config.fish     shellguard init fish | source
    """
    sys.stdout.buffer.write(init_script(shell.value))


@app.command()
def completions(shell: ShellName) -> None:
    """Print the completions alone. `init` loads them too."""
    sys.stdout.buffer.write(completion_script(shell.value))


@app.command(hidden=True)
def candidates(kind: Candidates) -> None:
    """Print the newest values of this workspace, each with a tab and a description."""
    from shellguard.resources.files.scope import workspace_of
    from shellguard.store import open_store, store_exists
    from shellguard.store.journal.query import ENDED, Query

    cwd = current_folder()
    if not store_exists(home := store_home(os.environ)):
        return
    here = Query(listed=True, states=ENDED, place=workspace_of(cwd, os.environ))
    column = "id" if kind == Candidates.checkpoint else kind.value
    with open_store(home) as store:
        newest = [i for (value,), i in store.journal.newest_of_each([column], here).items() if value is not None]
        for checkpoint in store.journal.find(Query(ids=newest[:_MAX_CANDIDATES])):
            mark = " (partly undone)" if checkpoint.is_partly_undone else " (undone)" * checkpoint.undone
            description = shorten(printable(checkpoint.command[:100]), 70) + mark
            print(f"{printable(str(getattr(checkpoint, column)))}\t{description}")
