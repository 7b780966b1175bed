"""Reduces the file changes inside git directories to changes of meaning."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal

from shellguard.errors import MissingCopy
from shellguard.gitrepo.index import SHARED_INDEX, IndexReader
from shellguard.gitrepo.layout import role_of
from shellguard.gitrepo.refs import branch_of, is_sound_packed, parse_packed, read_git_file
from shellguard.resources.base import name_in
from shellguard.resources.files.reader import describe, stamp_of
from shellguard.resources.git.stacks import other_tables
from shellguard.resources.scene import Scene
from shellguard.store.content.objects import Batch, blob_key
from shellguard.store.records import Change
from shellguard.store.state import State, count_lines, is_folder, same_attributes

Weight = Literal["real", "incidental", "none"]


def compare(scene: Scene, git_dir: str, changes: Mapping[str, Change]) -> list[Change]:
    """A ref becomes one change at its loose path however git stores it, and a mere refresh becomes none."""
    named = by_name(git_dir, changes)
    own = changes.get(git_dir)
    if os.path.isdir(git_dir) and not is_new(git_dir, changes) and (own is None or is_folder(own.before)):
        # Where the meaning cannot be read, every file counts.
        with suppress(MissingCopy):
            named = _reduced(scene, git_dir, named)
    return [
        *_witnesses(scene.batch, git_dir, named),
        *other_tables(scene, git_dir, changes),
        *named.values(),
        *filter(None, [own]),
    ]


def by_name(git_dir: str, changes: Mapping[str, Change]) -> dict[str, Change]:
    return {name_in(git_dir, path): change for path, change in changes.items() if path != git_dir}


def is_new(git_dir: str, changes: Mapping[str, Change]) -> bool:
    """Whether the command made the repository, which it may have done in a folder that was there."""
    own, head, objects = (changes.get(git_dir + name) for name in ("", "/HEAD", "/objects"))
    return bool((own and not own.before) or (head and objects and not head.before and not objects.before))


def is_shared_index(name: str) -> bool:
    """Like an object, it is named by its content, and a later index may need it."""
    return os.path.basename(name).startswith(SHARED_INDEX) and role_of(name) == "state"


def ref_state(batch: Batch | None, git_dir: str, value: bytes) -> State:
    """The state that a packed ref would have as a loose file."""
    folder = describe(git_dir, stamp_of(os.lstat(git_dir)), "late")
    key = batch.add(value) if batch else blob_key(value)
    return State("file", folder.mode & 0o666, folder.uid, folder.gid, folder.mtime_ns, len(value))._replace(
        content=key, lines=count_lines(value)
    )


def _reduced(scene: Scene, git_dir: str, named: dict[str, Change]) -> dict[str, Change]:
    packed = named.get("packed-refs")
    if packed and not all(is_sound_packed(scene.read(state)) for state in (packed.before, packed.after)):
        return named
    weights = {name: _weight(scene, name, change) for name, change in named.items()}
    real = {name: named[name] for name in named if weights[name] == "real"} | dict(_ref_changes(scene, git_dir, named))
    return {name: named[name] for name in named if weights[name] == "incidental"} | real if real else {}


def _weight(scene: Scene, name: str, change: Change) -> Weight:
    """An incidental change is taken back beside a real one, and is no change by itself. Refs are weighed apart."""
    role, before, after = role_of(name), change.before, change.after
    if before and after and not same_attributes(before, after):
        return "real"
    if before is None and name.startswith(("objects/", "lfs/objects/")) and role != "state":
        return "none"
    if is_shared_index(name):
        return "incidental" if before else "none"
    if is_folder(before) or is_folder(after):
        # Without these two, even if they were empty, git sees no repository.
        return "real" if name in ("refs", "objects") else "incidental"
    return _weight_of_file(scene, name, change)


def _weight_of_file(scene: Scene, name: str, change: Change) -> Weight:
    role, before, after = role_of(name), change.before, change.after
    if role in ("ref", "packed-refs") or name.endswith(".lock"):
        return "none"
    if role == "index" and before and after:
        return (
            "none"
            if IndexReader(os.path.dirname(change.path)).same_entries(*map(scene.read, (before, after)))
            else "real"
        )
    if role != "incidental":
        return "real"
    if before and (name.startswith("logs/") or "/logs/" in name):
        # Entries that were added stay, as the truth about where the ref has been. Lost ones are a loss.
        return "none" if after and after.size > before.size else "real"
    return "incidental"


def _ref_changes(scene: Scene, git_dir: str, named: dict[str, Change]) -> Iterator[tuple[str, Change]]:
    loose = {
        name: change
        for name, change in named.items()
        if role_of(name) == "ref" and not (is_folder(change.before) and is_folder(change.after))
    }
    packed = named.get("packed-refs")
    if not loose and not packed:
        return
    new = parse_packed(read_git_file(git_dir, "packed-refs") or b"")
    old = parse_packed(scene.read(packed.before)) if packed else new

    def effective(state: State | None, value: bytes | None) -> State | None:
        return ref_state(scene.batch, git_dir, value) if value and (state is None or is_folder(state)) else state

    for name in loose.keys() | {name for name, _ in old.items() ^ new.items()}:
        change = loose.get(name)
        if change is None and os.path.isfile(f"{git_dir}/{name}"):
            continue
        source = change or packed
        before = effective(change and change.before, old.get(name))
        after = effective(change and change.after, new.get(name))
        if source and (before.content if before else "") != (after.content if after else ""):
            yield name, Change(f"{git_dir}/{name}", before, after, source.author)


def _witnesses(batch: Batch, git_dir: str, named: dict[str, Change]) -> Iterator[Change]:
    """A HEAD that the command moved to a branch has moved on when that branch has, so note where the branch is."""
    for name, change in named.items():
        if os.path.basename(name) == "HEAD" and role_of(name) == "state" and change.after:
            branch = branch_of(read_git_file(git_dir, name))
            if branch and branch not in named and ".." not in branch:
                packed = parse_packed(read_git_file(git_dir, "packed-refs") or b"")
                value = read_git_file(git_dir, branch) or packed.get(branch)
                state = ref_state(batch, git_dir, value) if value else None
                yield Change(f"{git_dir}/{branch}", state, state, "witness")
