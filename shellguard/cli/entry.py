"""The program's first lines. Entrances that stand in front of every command are served without importing typer."""

import gc
import os
import sys

from shellguard.system.own_modules import prefer_own_modules
from shellguard.system.paths import store_home
from shellguard.system.traced import pause_reports
from shellguard.system.variables import HANDED_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RUN_VALUES = {"--agent": "agent", "--session": "session", "--turn": "turn", "--verify": "verify", "-c": "command"}
_RUN_FLAGS = {"--deep": "deep", "--unprotected": "unprotected"}
_ASKING_FLAGS = {"--everywhere": "everywhere", "--json": "as_json"}
_LABELS = {f"--{name}": name for name in ("agent", "session", "turn", "since")}
# The options that take a value, and those that take none.
_QUESTIONS = {
    "summary": (_LABELS, _ASKING_FLAGS),
    "find": ({"--grep": "grep"}, {**_ASKING_FLAGS, "--deleted": "deleted"}),
    "log": ({**_LABELS, "--grep": "grep", "-n": "limit"}, {**_ASKING_FLAGS, "--deleted": "deleted"}),
}


def main() -> None:
    # Importing, saving and restoring make very many small objects and few cycles, so collect rarely.
    gc.set_threshold(100_000)
    prefer_own_modules()
    name, *arguments = sys.argv[1:] or [""]
    if name == "run" and (options := plain_run(arguments)):
        from shellguard.runner.invoked import Invocation
        from shellguard.runner.run import Errand

        Errand(Invocation(), **options).run()
    pause_reports(store_home(os.environ))
    if is_hook(name, arguments):
        from shellguard.cli import hook

        hook.main(arguments)
    if name in _QUESTIONS and (asked := plain_question(name, arguments)) is not None:
        from shellguard.cli.frame import perform

        perform(lambda: _answer(name, asked))
        return
    if name == "undo" and HANDED_VARIABLE in os.environ:
        from shellguard.cli.frame import perform

        perform(_refuse_to_repeat)
    if name == "init" and arguments in (["bash"], ["zsh"], ["fish"]):
        from shellguard.runner.shell_scripts import init_script

        sys.stdout.buffer.write(init_script(arguments[0]))
        return

    from shellguard.cli.app import main as full_command_line

    full_command_line()


def _answer(name: str, asked: "dict[str, Any]") -> None:
    if name == "log":
        from shellguard.cli.log_text import Listing, show_log

        show_log(Listing(**asked))
    else:
        from shellguard.cli import asking

        getattr(asking, name)(**asked)


def _refuse_to_repeat() -> None:
    """A second `undo` would take back one command more."""
    from shellguard.errors import ResidentError
    from shellguard.runner.invoked import Invocation

    if Invocation().is_repeat:
        raise ResidentError(
            "the resident process stopped answering during the undo",
            "to finish it if it was cut off, and see what is undone: shellguard log",
        )


def is_hook(name: str, arguments: list[str]) -> bool:
    return name == "hook" and bool(arguments) and not {"-h", "--help"} & set(arguments)


def plain_run(arguments: list[str]) -> "dict[str, Any] | None":
    """The options of a well-formed `run`. Anything else is left to typer, which has the help and the errors."""
    options: dict[str, Any] = {}
    words = iter(arguments)
    for word in words:
        if word in _RUN_FLAGS:
            options[_RUN_FLAGS[word]] = True
        elif word in _RUN_VALUES and (value := next(words, None)) is not None:
            options[_RUN_VALUES[word]] = value
        elif word == "--" and "command" not in options and (argv := list(words)):
            options["command"] = argv
        else:
            return None
    return options if "command" in options else None


def plain_question(name: str, arguments: list[str]) -> "dict[str, Any] | None":
    """The same for the commonest ways to type `summary`, `find` and `log`."""
    options: dict[str, Any] = {}
    (values, flags), words = _QUESTIONS[name], iter(arguments)
    for word in words:
        if word in flags:
            options[flags[word]] = True
        elif word in values and (value := next(words, None)) is not None:
            if word == "-n" and not (value.isascii() and value.isdigit() and len(value) < 10):
                return None
            options[values[word]] = int(value) if word == "-n" else value
        elif name == "log" and not word.startswith("-") and "path" not in options:
            options["path"] = word
        elif name == "find" and not word.startswith("-"):
            options.setdefault("globs", []).append(word)
        else:
            return None
    return options
