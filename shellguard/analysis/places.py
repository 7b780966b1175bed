"""What rules ask of the disk, and the ways to name targets that several of them share.

The disk is seen as it is before the line starts. That is enough for finding what a command destroys, since
whatever earlier commands of the line make or change is a target already.
"""

import os
import stat
import time
from collections.abc import Iterator

from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.findings import MAX_LOOKING_SECONDS, MAX_LOOKS, MAX_PATH_LENGTH, TOO_DEEP, canonical
from shellguard.model.plan import Target, Threat
from shellguard.system.paths import parents, store_home

TOO_MANY = f"naming its files would take more than {MAX_LOOKS:,} lookups or {MAX_LOOKING_SECONDS} seconds"
_MOST_COMPARED = 200


def join(folder: str, name: str) -> str:
    text = f"{folder.rstrip('/')}/{name}"
    return part_of(folder if isinstance(folder, Unknown) else name, text)


def base_name(word: str) -> str:
    return part_of(word, word.rstrip("/").rpartition("/")[2])


def with_suffix(word: str, suffix: str) -> str:
    return part_of(word if isinstance(word, Unknown) else suffix, word + suffix)


def exists(call: Call, word: str) -> bool:
    return bool(_kind(call, word, follow=False))


def is_folder(call: Call, word: str) -> bool:
    return _kind(call, word, follow=True) == stat.S_IFDIR


def is_file(call: Call, word: str) -> bool:
    return _kind(call, word, follow=True) == stat.S_IFREG


def is_link(call: Call, word: str) -> bool:
    return _kind(call, word, follow=False) == stat.S_IFLNK


def _kind(call: Call, word: str, *, follow: bool) -> int:
    if len(word) > MAX_PATH_LENGTH:
        call.failed_to_see(word, TOO_DEEP)
    status = call.status(call.path(word), follow=follow)
    return stat.S_IFMT(status.st_mode) if status else 0


def is_target(call: Call, word: str) -> bool:
    path = call.path(word)
    return path is not None and canonical(path) in call.findings.targets


def may_have_changed(call: Call, word: str) -> bool:
    path = call.path(word)
    return path is None or call.findings.may_have_changed(path)


def look(call: Call, count: int = 1) -> bool:
    """Spend some of the line's allowance for looking at files. False once it is used up."""
    call.findings.looks_left -= count
    return call.findings.looks_left >= 0 and time.monotonic() < call.findings.looks_until


def entries(call: Call, folder: str) -> list[os.DirEntry[str]]:
    """What an absolute folder holds. Check `look(call, 0)` before trusting that it was all."""
    found = []
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if not look(call):
                    break
                found.append(entry)
    except OSError as error:
        call.failed_to_see(folder, error)
    return found


def make_folder(call: Call, word: str, threat: Threat = "any") -> bool:
    """Name what `mkdir -p` creates: the topmost missing folder, with all below. False if there is none."""
    path = call.path(word)
    if path is None:
        call.write(word, recursive=True)
        return True
    made = False
    # In `new/../other`, both are created.
    steps = [step for step in parents(path) if path.startswith(f"{step}/..")]
    for step in (*steps, path):
        real = canonical(step, follow=True)
        missing = [folder for folder in (real, *parents(real)) if not is_folder(call, folder)]
        missing += _respelt(call, [real, *parents(real)])
        if missing:
            call.target(Target(missing[-1], "write", True, threat=threat), follow=True)
            made = True
    if call.findings.leads_to(path) != real:
        call.target(Target(path, "write", True, threat=threat), follow=True)
    return made


def _respelt(call: Call, folders: list[str]) -> list[str]:
    """Those that the line has removed under another spelling, which a disk that ignores case still finds."""
    targets = call.findings.targets
    if len(targets) > _MOST_COMPARED:
        return []
    gone = {path.casefold() for path, target in targets.items() if target.action == "delete"}
    return [f for f in folders if f.casefold() in gone and f not in targets and is_folder(call, f)]


def make_parents(call: Call, word: str) -> bool:
    parent = word.rstrip("/").rpartition("/")[0]
    return bool(parent) and make_folder(call, part_of(word, parent))


def replace(call: Call, word: str, *, recursive: bool = False) -> None:
    """Name a path that is either written through or replaced, which differ for a symlink."""
    call.write(word, recursive=recursive, follow=False)
    if not (recursive and is_folder(call, word)):
        call.write(word)


def unseen_in(call: Call, folder: str, reason: str) -> None:
    """Files that cannot be named will be written into a folder. A new one is a target; an old one is snapshotted."""
    if is_folder(call, folder):
        call.inside(folder).doubt(reason)
    else:
        make_folder(call, folder)


def all_of(call: Call, folder: str, reason: str) -> None:
    """Name a whole folder, unless it is so wide that the command would be refused for a mere guess."""
    path = call.path(folder)
    if path is not None:
        prefix = canonical(path, follow=True).rstrip("/") + "/"
        held = (call.env.get("HOME", ""), store_home(call.env))
        if any(f"{canonical(inner, follow=True)}/".startswith(prefix) for inner in held):
            call.inside(folder).doubt(reason)
            return
    call.write(folder, recursive=True)


def overlay(call: Call, source: str, destination: str) -> Iterator[tuple[os.DirEntry[str], str, bool]]:
    """Lay one absolute folder over another: each source entry, where it lands, and whether both are folders.

    Only folders that exist on both sides are entered.
    """
    pending = [(source, destination)]
    while pending:
        source, destination = pending.pop()
        for entry in entries(call, source):
            landing = join(destination, entry.name)
            merges = entry.is_dir(follow_symlinks=False) and is_folder(call, landing)
            yield entry, landing, merges
            if merges:
                pending.append((entry.path, landing))


def unpack(call: Call, folder: str, names: list[str]) -> None:
    """Name what extracting these members into a folder may change. A folder's name ends in a slash."""
    if make_folder(call, folder):
        return
    # Whether each parent seen so far is new, and so a target with all that it will hold.
    is_new: dict[str, bool] = {}
    for name in names:
        word = join(folder, name.strip("/"))
        parent = word.rpartition("/")[0]
        if parent not in is_new:
            is_new[parent] = make_parents(call, word)
        if is_new[parent]:
            continue
        if not name.endswith("/"):
            replace(call, word)
        elif is_folder(call, word) and not is_link(call, word):
            call.metadata(word)
        else:
            call.write(word, recursive=True, follow=False)


def emptied_parents(call: Call, word: str) -> None:
    """Name the folders in a path as typed, which go once they are empty (`rmdir -p`, `patch`)."""
    while len(word) <= MAX_PATH_LENGTH and (word := part_of(word, word.rstrip("/").rpartition("/")[0])):
        if base_name(word) in (".", "..") or not word.strip("/"):
            return
        path = call.path(word)
        if path is not None and not all(is_target(call, entry.path) for entry in entries(call, path)):
            return
        call.delete(word.rstrip("/") if path else word)
