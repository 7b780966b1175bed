"""When a file does not come back, a copy or an archive that was made of it is all that is left."""

import os
from collections import defaultdict
from collections.abc import Mapping

from shellguard.model.phrases import restoring
from shellguard.resources.files.verdicts import Verdict, kept
from shellguard.store.content.objects import is_blob
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_content
from shellguard.system.paths import parents

# These may hold any file, whatever they are called.
_ARCHIVES = (".7z", ".cpio", ".rar", ".tar", ".tbz2", ".tgz", ".txz", ".zip")


class Originals:
    """Files, to be found by what looks like a copy or an archive of one."""

    def __init__(self) -> None:
        # By size and then by hash, which is empty where it is not known.
        self._by_size: dict[int, dict[str, str]] = defaultdict(dict)
        # By path, with and without the last ending.
        self._paths: set[str] = set()
        self._stems: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._paths)

    def add(self, path: str, state: State) -> None:
        if state.kind == "file" and state.size and state.gap != "rebuildable":
            self._by_size[state.size][_hash(state)] = path
            self._paths.add(path)
            self._stems[os.path.splitext(path)[0]] = path

    def of(self, path: str, state: State) -> str | None:
        if not self._paths or state.kind != "file":
            return None
        if (stem := os.path.splitext(path)[0]) in self._paths:
            return stem
        alike = self._by_size.get(state.size, {})
        copied = (alike.get(key) or alike.get("")) if (key := _hash(state)) else next(iter(alike.values()), None)
        return copied or self._stems.get(path) or (next(iter(self._stems.values())) if _is_archive(path) else None)

    def with_hash_of(self, state: State) -> str | None:
        return self._by_size.get(state.size, {}).get(key) if (key := _hash(state)) else None


class Heirs:
    """Is shown checkpoints newest first, and so knows of a loss before it meets the copy that was made earlier."""

    def __init__(self) -> None:
        self._lost = Originals()
        # The lost folders that were never entered, so that nothing is known of their files, by name.
        self._unseen: dict[str, str] = {}

    def spare(self, changes: Mapping[str, Change], verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
        """New verdicts for the files that were to be removed or overwritten, and must stay."""
        unseen = self._note_losses(changes, verdicts)
        if not (self._lost or self._unseen):
            return {}
        new_folders = {change.path for change in changes.values() if is_folder(change.after) and not change.before}
        spared = {}
        for path, before, after, *_ in changes.values():
            if not after or is_folder(after) or not verdicts[path].acts:
                continue
            if verdicts[path].result == "removed":
                folders = [folder for folder in parents(path) if folder in new_folders]
                lost = self._lost.of(path, after) or self._from_unseen(path, folders, unseen)
            else:
                lost = None if same_content(before, after) else self._lost.with_hash_of(after)
            # A file that was made and then deleted is no copy of itself.
            if lost and lost != path:
                spared[path] = kept(restoring.ALL_THAT_IS_LEFT(path=lost))
        return spared

    def _note_losses(self, changes: Mapping[str, Change], verdicts: Mapping[str, Verdict]) -> str | None:
        """Gives one of the unseen folders among them."""
        unseen = None
        for path, before, after, *_ in changes.values():
            if before and verdicts[path].falls_short and (not after or verdicts[path].result == "unsaved"):
                self._lost.add(path, before)
                if is_folder(before) and before.gap not in ("", "rebuildable") and not after:
                    unseen = self._unseen[os.path.basename(path)] = path
        return unseen

    def _from_unseen(self, path: str, new_folders: list[str], own_loss: str | None) -> str | None:
        """Any folder that the same command made may be the copy. Otherwise it goes by the name."""
        names = [os.path.basename(each) for each in (path, *new_folders)]
        alike = (lost for name, lost in self._unseen.items() if any(each.startswith(name) for each in names))
        return next(iter(self._unseen.values()) if _is_archive(path) else alike, own_loss if new_folders else None)


def _is_archive(path: str) -> bool:
    return path.endswith(_ARCHIVES) or ".tar." in os.path.basename(path)


def _hash(state: State) -> str:
    return state.content if is_blob(state.content) else ""
