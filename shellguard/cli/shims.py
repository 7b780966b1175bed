"""`shims install`, `shims uninstall` and `shims path`."""

import os
import sys

import typer

from shellguard.capture.shims import PROGRAMS, ensure_shims, remove_shims, shims_folder
from shellguard.errors import ShellguardError
from shellguard.runner.voice import Voice
from shellguard.system.text import printable, quoted

app = typer.Typer(help="Guard rm, mv, cp, sed, git and the like wherever PATH finds them.", no_args_is_help=True)


def _failure(doing: str, error: OSError) -> ShellguardError:
    folder = printable(shims_folder(os.environ))
    hint = "set SHELLGUARD_HOME to a writable folder with no colon in its name"
    return ShellguardError(f"the shims cannot be {doing} {folder}: {error.strerror}", hint)


@app.command()
def install() -> None:
    """Write the shims, and say how to put them on PATH. No start-up file is edited."""
    try:
        folder = ensure_shims(os.environ)
    except OSError as error:
        raise _failure("written to", error) from error
    voice = Voice()
    names = [name for name in PROGRAMS if os.path.exists(f"{folder}/{name}")]
    voice.say(f"shims for {', '.join(names)} are in {folder}")
    if folder not in os.get_exec_path():
        is_fish = os.path.basename(os.environ.get("SHELL", "")) == "fish"
        line = f"set -gx PATH {quoted(folder)} $PATH" if is_fish else f'export PATH={quoted(folder)}:"$PATH"'
        voice.say(f"hint: to use them, add this to the end of your shell's start-up file: {line}")


@app.command()
def uninstall() -> None:
    """Remove the shims. An opaque command writes them again unless the `shims` setting is false."""
    try:
        were_there = remove_shims(os.environ)
    except OSError as error:
        raise _failure("removed from", error) from error
    voice, folder = Voice(), shims_folder(os.environ)
    voice.say(f"removed the shims from {folder}" if were_there else "no shims are installed")
    if were_there and folder in os.get_exec_path():
        voice.say("hint: take that folder off PATH, and in open shells run: hash -r")


@app.command()
def path() -> None:
    """Print the folder of the shims, for PATH."""
    sys.stdout.buffer.write(os.fsencode(shims_folder(os.environ)) + b"\n")
