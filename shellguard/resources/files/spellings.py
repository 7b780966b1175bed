"""On a disk that ignores case, two paths of one restore may be one file, which only one of them may write."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from shellguard.analysis.spelling import Speller
from shellguard.model.phrases import restoring
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import UNCHANGED, Verdict, kept
from shellguard.system.paths import parents


class Spellings:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._spell = draft, Speller().path
        self._first: dict[str, str] = {}
        # The paths that are absent, though the disk answers to them, by the path that stands for that file.
        self._aliases: dict[str, set[str]] = defaultdict(set)

    def note(self, paths: Iterable[str]) -> None:
        """To be called before the paths are judged."""
        for path in paths:
            first = self._first.setdefault(path.casefold(), path)
            if first != path and self._spell(first) == self._spell(path):
                is_first_alias = self._spell(path) == path and first not in self._draft.goals
                name, alias = (path, first) if is_first_alias else (first, path)
                self._aliases[name].add(alias)
                self._draft.deny(alias)

    def clashes(self, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        """New verdicts: a file takes another spelling only by going and coming back, so both happen or neither."""
        stuck: dict[str, str] = {}
        for name, aliases in self._aliases.items():
            own = verdicts.get(name, UNCHANGED)
            stays = own.goal if own.acts else self._draft.state(name)
            for alias in aliases:
                other = verdicts.get(alias, UNCHANGED)
                if stays and other.goal:
                    stuck[alias] = name
                elif not stays and other.falls_short:
                    stuck[name] = alias
        return {
            path: kept(restoring.SAME_FILE(path=stuck[root]), "")
            for path, verdict in (verdicts.items() if stuck else ())
            if verdict.acts and (root := next(filter(stuck.__contains__, (path, *parents(path))), None))
        }
