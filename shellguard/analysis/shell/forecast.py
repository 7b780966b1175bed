"""The disk as a later command of the line will find it: what is there now, and what earlier commands may do to it."""

import itertools
import os

from shellguard.analysis.findings import Findings, canonical, is_virtual
from shellguard.system.paths import parents


class Forecast:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self._names: dict[str, set[str]] = {}
        self._indexed = 0

    def new_names(self, folder: str) -> set[str]:
        """The names in a folder that the line may have made or removed so far."""
        targets = self.findings.targets
        for path in itertools.islice(reversed(targets), len(targets) - self._indexed):
            for step in (path, *parents(path)):
                parent, _, name = step.rpartition("/")
                self._names.setdefault(parent or "/", set()).add(name)
        self._indexed = len(self.findings.targets)
        return self._names.get(canonical(folder, follow=True), set()) if self._names else set()

    def is_refilled(self, folder: str) -> bool:
        """Whether the folder may by now hold names that no command has spelt out, as after `mv`, `tar` or `git`."""
        findings = self.findings
        for path in self._route(folder):
            target = findings.targets.get(path)
            if path in findings.trees:
                return True
            if target and target.action != "metadata" and not target.unlinks:
                return True
        return False

    def is_sure_folder(self, path: str) -> bool:
        """Whether `cd` to it cannot fail."""
        findings = self.findings
        if findings.remote or findings.doubts or is_virtual(path):
            return False
        for step in self._route(path):
            if step in findings.trees or step in findings.targets:
                return False
        return os.path.isdir(path) and os.access(path, os.X_OK)

    def _route(self, path: str) -> set[str]:
        """The path and the folders above it, both before and after symlinks are followed."""
        if not (self.findings.targets or self.findings.trees):
            return set()
        real = canonical(path, follow=True)
        route = {real, *parents(real), "/"}
        if real != path:
            route.update(canonical(step) for step in (path.rstrip("/"), *parents(path)))
        return route
