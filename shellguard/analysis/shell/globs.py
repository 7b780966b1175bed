"""Pathname expansion."""

import os
import stat
from collections.abc import Iterator

from shellguard.analysis.findings import is_virtual
from shellguard.analysis.shell.forecast import Forecast
from shellguard.analysis.shell.limits import Limits
from shellguard.analysis.shell.patterns import HardPattern, has_wildcard, matcher, unescape
from shellguard.analysis.shell.shell_state import UNSURE, ShellState

MAX_COMPONENTS = 64


class Glob:
    """One expansion. `matches` may hold too much; if it may hold too little, `complete` is false."""

    def __init__(self, pattern: str, state: ShellState, forecast: Forecast, limits: Limits) -> None:
        self._folder = state.folder or "/"
        self._options = state.options
        self._forecast = forecast
        self._limits = limits
        ignores = bool(state.setting("GLOBIGNORE"))
        self._dots = "dotglob" in state.options or ignores
        self._guessed = ignores
        self.complete = UNSURE not in state.options
        self.matches: list[str] = []
        components = pattern.split("/")
        if len(components) > MAX_COMPONENTS or "\0" in pattern or (state.cwd is None and components[0]):
            self.complete = False
            return
        try:
            self.matches = sorted(self._expand(components))
        except HardPattern:
            self.complete = False
        locale = state.setting("LC_ALL") or state.setting("LC_COLLATE") or state.setting("LANG")
        if locale.partition(".")[0] not in ("", "C", "POSIX") and len(self.matches) > 1:
            self._guessed |= self.matches != sorted(self.matches, key=_dictionary_order)

    @property
    def ordered(self) -> bool:
        """Whether each match is sure of its place."""
        return not self._guessed

    def _expand(self, components: list[str]) -> set[str]:
        prefixes = {""}
        wild = False
        for index, component in enumerate(components, 1):
            slash = "/" if index < len(components) else ""
            if component == "**" and "globstar" in self._options:
                below = {path for prefix in prefixes for path in self._below(prefix, folders_only=bool(slash))}
                prefixes |= {path + slash for path in below}
            elif has_wildcard(component):
                prefixes = {prefix + name + slash for prefix in prefixes for name in self._matching(prefix, component)}
            else:
                prefixes = {prefix + unescape(component) + slash for prefix in prefixes}
                if wild and not slash:
                    prefixes = {path for path in prefixes if self._exists(path)}
                continue
            wild = True
        return prefixes - {""}

    def _absolute(self, path: str) -> str:
        return self._forecast.findings.locate(self._folder, path)

    def _mode(self, path: str, *, follow: bool) -> int:
        try:
            return os.stat(path, follow_symlinks=follow).st_mode
        except OSError as error:
            self._missed(path, error)
            return 0

    def _missed(self, path: str, error: OSError) -> None:
        self.complete &= not self._forecast.findings.missed(path, error)

    def _exists(self, path: str) -> bool:
        path = self._absolute(path)
        if self._mode(path, follow=False):
            return True
        folder, name = os.path.split(path.rstrip("/"))
        self.complete &= not self._forecast.is_refilled(folder)
        made = name in self._forecast.new_names(folder)
        self._guessed |= made
        return made

    def _list(self, prefix: str) -> tuple[set[str], set[str]]:
        """The names in a folder now, and those that the line itself has touched."""
        folder = self._absolute(prefix)
        self._limits.spend(len(folder))
        names: set[str] = set()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._limits.entries_left -= 1
                    if self._limits.entries_left < 0:
                        self.complete = False
                        break
                    names.add(entry.name)
        except OSError as error:
            self._missed(folder, error)
        # What /proc and /dev show depends on the process that looks.
        if self._forecast.is_refilled(folder) or is_virtual(folder):
            self.complete = False
        return names, self._forecast.new_names(folder)

    def _matching(self, prefix: str, component: str) -> Iterator[str]:
        match = matcher(component, "nocaseglob" in self._options, "extglob" in self._options)
        dots = self._dots or component.startswith((".", "\\.")) or "(." in component or "|." in component
        present, touched = self._list(prefix)
        for name in present | touched:
            self._limits.spend(0)
            if not name.isascii() and "[" in component:
                self.complete = False
            # Outside a UTF-8 locale, `?` is one byte.
            if (dots or name[0] != ".") and (match(name) or (not name.isascii() and match(_as_bytes(name)))):
                self._guessed |= name in touched
                yield name

    def _below(self, prefix: str, folders_only: bool) -> Iterator[str]:
        pending = [prefix]
        while pending:
            folder = pending.pop()
            present, touched = self._list(folder)
            for name in present | touched:
                if name[0] == "." and not self._dots:
                    continue
                path = self._absolute(folder + name)
                is_folder = stat.S_ISDIR(self._mode(path, follow=True)) or name not in present
                if is_folder or not folders_only:
                    yield folder + name
                if is_folder and not os.path.islink(path):
                    pending.append(f"{folder}{name}/")


def _as_bytes(name: str) -> str:
    return os.fsencode(name).decode("latin-1")


def _dictionary_order(path: str) -> tuple[str, str]:
    return "".join(filter(str.isalnum, path.casefold())), path.swapcase()
