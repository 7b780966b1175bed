"""What surrounds every command, with or without typer: the store, and how failures become messages and statuses."""

import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from shellguard.errors import ShellguardError
from shellguard.runner.voice import Voice
from shellguard.system.bugs import record_bug
from shellguard.system.paths import current_folder

if TYPE_CHECKING:
    from shellguard.resources.context import Context


def perform(command: Callable[[], object]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        command()
        if sys.stdout:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has had enough, and Python would complain when it flushes again.
        os._exit(1)
    except ShellguardError as error:
        Voice().error(error)
        sys.exit(error.exit_status)
    except Exception as error:
        Voice().error(ShellguardError(record_bug(error, os.environ)))
        sys.exit(1)
    finally:
        # Python's last collection would visit every module's objects, only to free memory that is about to go.
        gc.freeze()


@contextmanager
def opened() -> Iterator["Context"]:
    """The user's store, with cut-off restores finished and dead commands closed."""
    from shellguard.operations import open_history

    voice = Voice()
    try:
        with open_history(dict(os.environ), current_folder(), voice.progress, voice.warn) as context:
            yield context
    finally:
        voice.restart()


def print_json(value: object) -> None:
    print(json.dumps(value))
