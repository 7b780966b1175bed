"""Follows `cd` for an agent whose shell keeps its folder from call to call but never tells it to hooks."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_MOVERS = frozenset(["cd", "pushd", "popd", "source", ".", "eval"])
_SEPARATORS = dict.fromkeys(b";&|(){}", " ")
_PROBE = ".shellguard-where"
_MAX_FOLDERS = 4


def folders_after(
    line: str, status: int | None, starts: list[str], env: "Mapping[str, str]", foreign: bool
) -> list[str]:
    """Where a line that ended with `status` may have left its shell. Empty when there is no telling."""
    if _MOVERS.isdisjoint(line.translate(_SEPARATORS).split()):
        return starts
    from shellguard.analysis import analyze

    # A redirection that would run only after that ending names the folder as its target.
    probed = f"{{ {line}\n}} {'&&' if status == 0 else '||' if status else ';'} : > {_PROBE}"
    plans = [analyze(probed, start, env, fresh=False, foreign=foreign) for start in starts]
    ends = [os.path.split(target.path) for plan in plans for target in plan.targets]
    folders = [
        folder for folder, name in ends if name == _PROBE and folder[:1] == "/" and (foreign or os.path.isdir(folder))
    ]
    return list(dict.fromkeys(folders))[:_MAX_FOLDERS]
