"""Tells which paths git ignores."""

import io
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from shellguard.gitrepo.config import read_text
from shellguard.gitrepo.locate import Repository
from shellguard.system.paths import user_home

if TYPE_CHECKING:
    from dulwich.ignore import IgnoreFilter


class IgnoreRules:
    """The patterns that hold in one folder. Paths are absolute bytes."""

    def __init__(self, filters: "tuple[tuple[bytes, IgnoreFilter], ...]" = ()) -> None:
        # Each with the folder that its patterns start from, the nearest first.
        self._filters = filters

    @classmethod
    def of_repository(cls, repository: Repository, env: Mapping[str, str]) -> "IgnoreRules":
        config, top = env.get("XDG_CONFIG_HOME") or f"{user_home(env)}/.config", os.fsencode(repository.work_tree or "")
        return cls()._with(top, f"{config}/git/ignore")._with(top, f"{repository.common_dir}/info/exclude")

    def inside(self, folder: bytes) -> "IgnoreRules":
        return self._with(folder, os.fsdecode(folder) + "/.gitignore")

    def ignores(self, path: bytes) -> bool:
        """For an entry of the folder. A folder's own path ends with a slash."""
        for folder, patterns in self._filters:
            if matches := list(patterns.find_matching(path[len(folder) + 1 :])):
                return matches[-1].is_exclude
        return False

    def _with(self, folder: bytes, file: str) -> "IgnoreRules":
        if not (text := read_text(file)):
            return self
        from dulwich.ignore import IgnoreFilter, read_ignore_patterns

        patterns = IgnoreFilter(read_ignore_patterns(io.BytesIO(os.fsencode(text))))
        return IgnoreRules(((folder, patterns), *self._filters))
