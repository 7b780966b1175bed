"""How the page names places, paths and checkpoints."""

from collections.abc import Sequence

from shellguard.resources.context import Context
from shellguard.store.records import Checkpoint
from shellguard.system.paths import user_home
from shellguard.system.text import printable, relative, shorten
from shellguard.web.question import Json


def place_name(context: Context, path: str) -> str:
    home = user_home(context.env).rstrip("/")
    return printable("~" + path.removeprefix(home) if home and (path + "/").startswith(home + "/") else path)


def base_of(chosen: Sequence[Checkpoint], shown: str | None) -> str | None:
    """The workspace that goes without saying: the only one of the checkpoints, unless the page shows another."""
    workspaces = {shown, *(checkpoint.workspace for checkpoint in chosen)} - {None}
    return workspaces.pop() if len(workspaces) == 1 else None


def path_name(context: Context, path: str, base: str | None) -> str:
    return printable(relative(path, base)) if base else place_name(context, path)


def brief(checkpoint: Checkpoint) -> Json:
    """Enough to mention a checkpoint."""
    return {"id": checkpoint.id, "command": shorten(printable(checkpoint.command), 90), "agent": checkpoint.agent}
