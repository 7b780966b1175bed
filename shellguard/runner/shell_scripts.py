"""What `init` and `completions` print. Every new shell waits for this, so it imports next to nothing."""

import os
import sys

from shellguard.capture.shims import shims_folder, shipped
from shellguard.system.paths import NATIVE_CLIENT, PACKAGE

COMPLETION_FILES = {"bash": "shellguard.bash", "zsh": "_shellguard", "fish": "shellguard.fish"}


def init_script(shell: str) -> bytes:
    start = [sys.executable, "-I", shipped("shells/start.py"), os.path.dirname(PACKAGE)]
    program, shims = " ".join(map(word, start)), word(shims_entry(shims_folder(os.environ)))
    if shell == "fish":
        header = f"set -g __shellguard_program {program}\nset -g __shellguard_shims {shims}\n"
        header += f"set -g __shellguard_client {word(NATIVE_CLIENT)}\n"
    else:
        header = f"__shellguard_program=({program})\n__shellguard_shims={shims}\n"
        header += f"__shellguard_client={word(NATIVE_CLIENT)}\n"
    return b"\n".join([os.fsencode(header), _read(shipped(f"shells/init.{shell}")), completion_script(shell)])


def completion_script(shell: str) -> bytes:
    inside = os.path.join(PACKAGE, "_completions")
    folder = inside if os.path.isdir(inside) else os.path.join(os.path.dirname(PACKAGE), "completions")
    return _read(os.path.join(folder, COMPLETION_FILES[shell]))


def word(text: str) -> str:
    """Quoted so that bash, zsh and fish all read it the same."""
    return "'" + "".join(f"'\\{character}'" if character in "\\'" else character for character in text) + "'"


def shims_entry(folder: str) -> str:
    """The final slash tells this entry of PATH from one that the user put there."""
    return folder + "/"


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
