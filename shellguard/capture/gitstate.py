"""Reduces the file changes inside git directories to changes of meaning."""

import os
from collections import defaultdict
from collections.abc import Iterator

from shellguard.capture.reader import count_lines, describe, stamp_of
from shellguard.errors import MissingCopy
from shellguard.gitrepo.index import same_entries
from shellguard.gitrepo.layout import Role, role_of, split_git_path
from shellguard.gitrepo.refs import branch_of, parse_packed, read_git_file
from shellguard.store.objects import Batch, blob_key
from shellguard.store.records import Change
from shellguard.store.state import State, is_folder, same_attributes


def by_meaning(batch: Batch, changes: dict[str, Change]) -> dict[str, Change]:
    """A ref becomes one change at its loose path however git stores it, and a mere refresh becomes none."""
    result: dict[str, Change] = {}
    repositories: dict[str, dict[str, Change]] = defaultdict(dict)
    for path, change in changes.items():
        if inside := split_git_path(path):
            repositories[inside[0]][inside[1]] = change
        else:
            result[path] = change
    for git_dir, named in repositories.items():
        own = changes.get(git_dir)
        try:
            if own is None or (is_folder(own.before) and is_folder(own.after)):
                named = _reduced(batch, git_dir, named)
        except MissingCopy:
            pass
        result.update({change.path: change for change in (*_witnesses(batch, git_dir, named), *named.values())})
    return result


def ref_state(batch: Batch | None, git_dir: str, value: bytes) -> State:
    """The state that a packed ref would have as a loose file."""
    folder = describe(git_dir, stamp_of(os.lstat(git_dir)), "late")
    key = batch.add(value) if batch else blob_key(value)
    return State("file", folder.mode & 0o666, folder.uid, folder.gid, folder.mtime_ns, len(value))._replace(
        content=key, lines=count_lines(value)
    )


def _reduced(batch: Batch, git_dir: str, named: dict[str, Change]) -> dict[str, Change]:
    kept = dict(_ref_changes(batch, git_dir, named))
    incidental: dict[str, Change] = {}
    for name, change in named.items():
        role, (_, before, after, _) = role_of(name), change
        if before and after and not same_attributes(before, after):
            kept.setdefault(name, change)
        elif is_folder(before) or is_folder(after):
            if before or not name.startswith("objects/"):
                incidental[name] = change
        elif role in ("ref", "packed-refs") or _means_nothing(batch, role, change):
            continue
        elif role != "incidental":
            kept[name] = change
        elif name.startswith("logs/") or "/logs/" in name:
            # Entries that were added stay, as the truth about where the ref has been. Lost ones are a loss.
            if before is None:
                incidental[name] = change
            elif after is None or after.size <= before.size:
                kept[name] = change
        elif not name.endswith(".lock") and not (name.startswith("objects/") and before is None):
            incidental[name] = change
    return incidental | kept if kept else {}


def _means_nothing(batch: Batch, role: Role, change: Change) -> bool:
    """A new object, or an index whose stat cache was refreshed."""
    if role == "index" and change.before and change.after:
        return same_entries(_read(batch, change.before), _read(batch, change.after))
    return role == "object" and change.before is None


def _read(batch: Batch, state: State | None) -> bytes:
    if state and (state.gap or not state.content):
        raise MissingCopy("it was not saved")
    return batch.objects.read(state.content) if state else b""


def _ref_changes(batch: Batch, git_dir: str, named: dict[str, Change]) -> Iterator[tuple[str, Change]]:
    loose = {
        name: change
        for name, change in named.items()
        if role_of(name) == "ref" and not (is_folder(change.before) and is_folder(change.after))
    }
    packed = named.get("packed-refs")
    if not loose and not packed:
        return
    new = parse_packed(read_git_file(git_dir, "packed-refs") or b"")
    old = parse_packed(_read(batch, packed.before)) if packed else new

    def effective(state: State | None, value: bytes | None) -> State | None:
        return state if state and not is_folder(state) else ref_state(batch, git_dir, value) if value else None

    for name in loose.keys() | {name for name, _ in old.items() ^ new.items()}:
        change = loose.get(name)
        if change is None and os.path.isfile(f"{git_dir}/{name}"):
            continue
        source = change or packed
        before = effective(change and change.before, old.get(name))
        after = effective(change and change.after, new.get(name))
        if source and (before and before.content) != (after and after.content):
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
