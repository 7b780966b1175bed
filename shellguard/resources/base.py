"""What a kind of resource has to say for itself. `table.py` lists the kinds."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from shellguard.model.plan import Ref
from shellguard.model.remark import Remark
from shellguard.resources.files.draft import Draft
from shellguard.resources.files.verdicts import Options, Verdict, judge
from shellguard.resources.scene import Scene
from shellguard.store.records import Change
from shellguard.store.state import State
from shellguard.system.processes import Writer

ContentReader = Callable[[str, State], bytes]
# The unit that `compare` gives a change which is to be undone as a plain file after all.
ON_ITS_OWN = Ref("files", "")


class UnitCase(NamedTuple):
    """What one checkpoint changed in one unit, and all that is needed to judge it."""

    root: str
    # By path, with the root's own change and the witnesses.
    changes: Mapping[str, Change]
    draft: Draft
    options: Options
    writers: Mapping[str, Writer]
    # What the checkpoint saved beside its changes.
    snapshot: Callable[[], dict[str, State]]


class Resource:
    """One kind of thing that can be saved and taken back."""

    # Stable: the journal has it.
    kind: str
    # What a report calls it.
    title: str
    # Reports name the whole, and not its files or parts.
    is_one_entry = False


class OnDisk(Resource):
    """A resource made of files. As it stands, each is on its own; a subclass binds some of them into a unit."""

    kind = title = "files"
    # To name one of its files is to name them all.
    is_indivisible = False
    # It may be in use, so `user` is worth asking.
    has_server = False
    # The names that its server runs under.
    programs: tuple[str, ...] = ()

    def is_at(self, scene: Scene, folder: str) -> bool:
        """Whether the folder is a unit of this kind, or was before the command."""
        return False

    def ends_at(self, scene: Scene, folder: str) -> bool:
        """Whether a folder inside such a unit is no part of it."""
        return False

    def among(self, scene: Scene, loose: Iterable[Change]) -> Iterable[tuple[str, str]]:
        """For a unit that is no folder: the paths that belong to one, each with its main file."""
        return ()

    def compare(self, scene: Scene, root: str, changes: Mapping[str, Change]) -> Iterable[Change]:
        """What the command did to a unit, and witnesses that will tell whether it has moved on since."""
        return changes.values()

    def user(self, root: str) -> Remark | None:
        """Who is using the unit, so that nothing may write it."""
        return None

    def partners(self, root: str) -> Iterable[str]:
        """Other units that are kept if this one is, and the other way round."""
        return ()

    def judge(self, case: UnitCase) -> dict[str, Verdict]:
        """What becomes of each path. It writes nothing."""
        return {path: judge(case.draft, change, case.options, case.writers) for path, change in case.changes.items()}

    def settle(self, draft: Draft, root: str) -> None:
        """Add to the draft what follows from the verdicts on all checkpoints together."""

    def is_routine(self, change: Change, name: str) -> bool:
        """Whether a change loses nothing, so that nobody needs to hear that it can be taken back."""
        return False

    def describe(self, change: Change, name: str, read: ContentReader) -> str | None:
        """A few words in place of a patch, for a file of a unit that is one entry. None hides it."""
        if any(state and state.kind == "folder" for state in (change.before, change.after)):
            return None
        return "added" if not change.before else "removed" if not change.after else "changed"


def name_in(root: str, path: str) -> str:
    """A path's name within a unit's folder. The folder's own is empty."""
    return path[len(root) + 1 :]
