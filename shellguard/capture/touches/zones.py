"""Where changes are routine. Programs write there all day, and nobody wants `undo` to mean that."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import Literal

from shellguard.resources.files.scope import is_cache, is_rebuildable
from shellguard.system.paths import is_within, real_folder, user_home

Zone = Literal[
    # Every change counts.
    "work",
    # Temporary and cache folders: only the loss of an older file counts.
    "scratch",
    # What tools note for themselves: only an older file that ends up deleted or empty counts.
    "state",
    # Tools delete here too, as a matter of course.
    "churn",
]

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
# Below the home folder. The XDG variables may move `.cache` and `.local/state`.
_AT_HOME: dict[Zone, str] = {
    "scratch": """
        .cache .npm .bun/install/cache .cargo/registry .cargo/git .rustup/tmp .rustup/downloads go/pkg/mod
        .m2/repository .gradle/caches .nuget/packages .local/share/pnpm/store .yarn/berry/cache .conda/pkgs
    """,
    "state": """
        .local/state .local/share/fish/fish_history .local/share/zoxide .local/share/atuin .local/share/nano
        .local/share/recently-used.xbel .ipython/profile_default/history.sqlite .vim/.netrwhist .mozilla
        .config/chromium .config/google-chrome .config/BraveSoftware .config/Code/User/globalStorage
        .config/Code/User/workspaceStorage .config/Code/User/History .claude/projects .claude/history.jsonl
        .codex/sessions .codex/history.jsonl .gemini/tmp .hermes/sessions .copilot/session-state
        .local/share/opencode/storage .local/share/opencode/snapshot
    """,
    "churn": """
        .npm/_logs .npm/_update-notifier-last-checked .cargo/.package-cache .cargo/.package-cache-mutate
        .cargo/.global-cache .cargo/.global-cache-journal .gradle/daemon .config/go/telemetry .cache/pip/selfcheck
        .cache/ccache .ccache .cache/go-build .cache/fontconfig .cache/mesa_shader_cache .cache/thumbnails
        .cache/mozilla .cache/chromium .cache/google-chrome .cache/BraveSoftware .config/Code/logs .config/Code/Cache
        .config/Code/CachedData .claude/debug .claude/shell-snapshots .claude/session-env .claude/statsig
        .claude/todos .codex/log .hermes/logs .copilot/logs .local/share/opencode/log
    """,
}
# Right in the home folder, along with the temporary names under which they are written.
_is_history = re.compile(r"\.(\w+_history|lesshs[tQ]|wget-hsts|viminf[a-z]|zcompdump|Rhistory)([-.].*)?").fullmatch


class Zones:
    """The innermost place decides, so a project or a home folder inside /tmp is work."""

    def __init__(self, env: Mapping[str, str], workspaces: Iterable[str]) -> None:
        self._home = home = user_home(env)
        chosen = (env.get(name, "") for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "TMPDIR"))
        real = (real_folder(path) if path.startswith("/") else "" for path in (*chosen, *_TEMPORARY))
        self._places = _places(home, frozenset(workspaces), *real)

    def of(self, path: str) -> Zone:
        name = ""
        while path and path not in self._places:
            path, _, name = path.rpartition("/")
        return "state" if path == self._home and _is_history(name) else self._places.get(path, "work")


@lru_cache(maxsize=16)
def _places(home: str, workspaces: frozenset[str], cache: str, state: str, *temporary: str) -> dict[str, Zone]:
    places: dict[str, Zone] = dict.fromkeys(filter(None, temporary), "scratch")
    moved = {".cache": cache or f"{home}/.cache", ".local/state": state or f"{home}/.local/state"}
    for zone, names in _AT_HOME.items():
        for name in names.split():
            places[f"{home}/{name}"] = zone
            for usual in (usual for usual in moved if is_within(name, usual)):
                places[moved[usual] + name[len(usual) :]] = zone
    projects = [folder for folder in workspaces if not is_within(home, folder)]
    places = {path: zone for path, zone in places.items() if not any(is_within(path, p) for p in projects)}
    return places | dict.fromkeys((home, *projects), "work")


class ProjectCaches:
    """Folders such as `__pycache__`, which tools refill by themselves, so that only deleting is worth saving there."""

    def __init__(self, home: str, workspace: str, made: Container[str]) -> None:
        self._home, self._outermost, self._made = home, ("", home, workspace), made
        self._is_inside: dict[str, bool] = {}

    def holds(self, path: str) -> bool:
        folder, unknown, known = path.rpartition("/")[0], [], self._is_inside
        while folder not in known and folder not in self._outermost:
            unknown.append(folder)
            folder = folder.rpartition("/")[0]
        is_inside = known.get(folder, False)
        for folder in reversed(unknown):
            known[folder] = is_inside = is_inside or self.is_one(folder)
        return is_inside

    def is_one(self, folder: str) -> bool:
        if not is_cache(folder):
            return False
        # In the home folder `.gradle` holds settings too, and a folder that the command made should go whole.
        parent = os.path.dirname(folder)
        return parent != self._home and parent not in self._made and is_rebuildable(folder)

    def forget(self) -> None:
        self._is_inside = {}
