"""What users ask for. Every entrance calls these functions, so all of them give the same answers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from shellguard.capture.closing import close_abandoned
from shellguard.guard import open_context
from shellguard.resources.context import Context
from shellguard.restore.session import finish_cut_off
from shellguard.system.progress import Progress, silent


@contextmanager
def open_history(
    env: Mapping[str, str], cwd: str, progress: Progress = silent, warn: Callable[[str], None] = silent
) -> Iterator[Context]:
    """The caller's store, once whatever a dead process left open has been dealt with."""
    with open_context(env, cwd, progress) as context:
        for problem in context.settings.problems:
            warn(problem)
        for message in finish_cut_off(context):
            warn(message)
        close_abandoned(context, refresh=True)
        yield context
