"""A folder whose files build on each other, so that only states which it has really had are sound."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from shellguard.errors import MissingCopy
from shellguard.model.phrases import units
from shellguard.resources.base import ON_ITS_OWN, ContentReader, OnDisk, UnitCase, name_in
from shellguard.resources.files.verdicts import UNCHANGED, Options, Verdict, judge, kept
from shellguard.resources.scene import Scene
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same, same_content
from shellguard.system.paths import is_within, parents


class WholeFolder(OnDisk):
    is_one_entry = is_indivisible = True
    # Files of which at least one changes whenever the unit is used. A folder stands for its entries.
    sentinels: tuple[str, ...] = ()
    # Beginnings of the names of caches and logs. They go along with the rest, and are never a change or a conflict.
    incidental: tuple[str, ...] = ()
    # Endings of the names of files that people edit. A command that changes nothing else has changed plain files.
    settings: tuple[str, ...] = ()
    # A file that even looking at the unit rewrites. `meaning` says what counts in it.
    refreshed = ""

    def meaning(self, data: bytes) -> object:
        return data

    def is_sound(self, root: str, states: Mapping[str, State]) -> bool:
        """Whether a snapshot of the unit is fit to go back to."""
        return True

    def compare(self, scene: Scene, root: str, changes: Mapping[str, Change]) -> Iterable[Change]:
        real = [c for c in changes.values() if not self._is_incidental(root, c.path) and not self._is_refresh(scene, c)]
        if all(change.path.endswith(self.settings) for change in real):
            losses = (c for c in changes.values() if self._is_incidental(root, c.path) and _lost_bytes(c))
            return [change._replace(unit=ON_ITS_OWN) for change in (*real, *losses)]
        if only_deletes(real):
            # Whatever has happened to the rest since, the unit is better off with these back.
            return changes.values()
        watched = {path for name in self.sentinels for path in _files_at(f"{root}/{name}".rstrip("/"))}
        return [*changes.values(), *scene.witnesses(watched - changes.keys())]

    def _is_incidental(self, root: str, path: str) -> bool:
        return name_in(root, path).startswith(self.incidental)

    def _is_refresh(self, scene: Scene, change: Change) -> bool:
        path, before, after = change[:3]
        with suppress(MissingCopy):
            if self.refreshed and path.endswith("/" + self.refreshed) and before and after:
                return before.mode == after.mode and self.meaning(scene.read(before)) == self.meaning(scene.read(after))
        return False

    def judge(self, case: UnitCase) -> dict[str, Verdict]:
        root, draft = case.root, case.draft
        changes = {path: self._past_refresh(case, change) for path, change in case.changes.items()}
        real = [change for path, change in changes.items() if not self._is_incidental(root, path)]
        own = [change for change in real if change.author != "witness"]
        if all(same(draft.state(change.path, change.before, change.after), change.before) for change in own):
            return {root: UNCHANGED}
        if (moved := next(self._moved_on(case, real), None)) is None:
            changes = {path: change for path, change in changes.items() if change.author != "witness"}
        elif not case.options.all:
            return {root: kept(units.USED_SINCE(name=_shown(root, moved)), "" if self._rest(case) is None else "all")}
        elif (rest := self._rest(case)) is None:
            return {root: kept(units.NOT_SAVED_WHOLE(), "")}
        else:
            changes |= rest
        verdicts = {path: self._judge_member(case, change) for path, change in changes.items()}
        if culprit := next((path for path in sorted(verdicts) if verdicts[path].falls_short), None):
            reason = units.MEMBER_FALLS_SHORT(name=_shown(root, culprit), why=verdicts[culprit].reason)
            return {root: verdicts[culprit]._replace(reason=reason)}
        return verdicts

    def describe(self, change: Change, name: str, read: ContentReader) -> str | None:
        return None if name.startswith(self.incidental) else super().describe(change, name, read)

    def _judge_member(self, case: UnitCase, change: Change) -> Verdict:
        if not self._is_incidental(case.root, change.path):
            return judge(case.draft, change, case.options._replace(merge=False), case.writers)
        verdict = judge(case.draft, change, Options(all=True), {})
        return UNCHANGED if verdict.falls_short else verdict

    def _past_refresh(self, case: UnitCase, change: Change) -> Change:
        """The change, ending in what the file holds now if that means the same."""
        path, after = change.path, change.after
        if after and path == f"{case.root}/{self.refreshed}" and (now := case.draft.state(path, after)):
            with suppress(MissingCopy):
                if self.meaning(case.draft.read_whole(path, after)) == self.meaning(case.draft.read_whole(path, now)):
                    return change._replace(after=now)
        return change

    def _moved_on(self, case: UnitCase, real: list[Change]) -> Iterator[str]:
        """The paths which show that the unit has been used since the command."""
        is_damage = only_deletes(real)
        for path, before, after, *_ in real:
            now = case.draft.state(path, after, before)
            if not same_content(now, after) and not (is_damage and same_content(now, before)):
                yield path
        if _came_or_went(case):
            files = (path for path in _present(case, case.root) if not is_folder(case.draft.state(path)))
            yield from (path for path in files if path not in case.changes and not self._is_incidental(case.root, path))

    def _rest(self, case: UnitCase) -> dict[str, Change] | None:
        """What else it takes to make the whole unit as it was before the command. None if that is not known."""
        root, states = case.root, dict[str, State]()
        if not _came_or_went(case):
            snapshot = case.snapshot()
            states = {path: state for path, state in snapshot.items() if is_within(path, root)}
            folders = [*(snapshot.get(path) for path in parents(root)), *states.values()]
            has_holes = any(state and state.gap and state.kind != "file" for state in folders)
            if root not in states or has_holes or not self.is_sound(root, states):
                return None
        own = {path for path, change in case.changes.items() if change.author != "witness"}
        others = {*states, *_present(case, root)} - own
        return {
            path: Change(path, states.get(path), states.get(path))
            for path in others
            if _came_or_went(case) or not path.endswith(self.settings)
        }


def only_deletes(changes: Iterable[Change]) -> bool:
    return all(change.after is None and change.author != "witness" for change in changes)


def _shown(root: str, path: str) -> str:
    return name_in(root, path) or os.path.basename(root)


def _lost_bytes(change: Change) -> bool:
    return change.before is not None and (change.after is None or change.after.size < change.before.size)


def _came_or_went(case: UnitCase) -> bool:
    """Whether the command made or removed the folder itself, so that its changes tell all that it held."""
    own = case.changes.get(case.root)
    return own is not None and not (is_folder(own.before) and is_folder(own.after))


def _present(case: UnitCase, folder: str) -> Iterator[str]:
    with suppress(OSError):
        for path in case.draft.children(folder):
            yield path
            if is_folder(case.draft.state(path)):
                yield from _present(case, path)


def _files_at(path: str) -> list[str]:
    try:
        return [f"{path}/{name}" for name in os.listdir(path)]
    except OSError:
        return [path]
