"""`damaged/`: where damage is set aside. Each event has a folder, which stays until it is `retention_days` old."""

import os
import time

from shellguard.store import disk

# In a folder with a damaged journal: the keys that it may refer to, which collection must spare.
_KEPT = "keys"


def new_folder(home: str) -> str:
    folder = f"{home}/damaged/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{os.urandom(3).hex()}"
    disk.make_folder(folder, below=home)
    return folder


def folders(home: str) -> list[str]:
    try:
        return [f"{home}/damaged/{name}" for name in sorted(os.listdir(f"{home}/damaged"))]
    except FileNotFoundError:
        return []


def set_aside(paths: list[str], folder: str) -> None:
    for path in filter(os.path.lexists, paths):
        parent, name = os.path.split(path)
        is_loose = len(os.path.basename(parent)) == 2 and len(name) == 38
        disk.rename(path, f"{folder}/{parent[-2:] if is_loose else ''}{name}")
    for changed in {folder, *filter(os.path.isdir, map(os.path.dirname, paths))}:
        disk.sync_path(changed)


def keep(home: str, folder: str, keys: list[str]) -> None:
    disk.publish("".join(f"{key}\n" for key in keys).encode(), f"{folder}/{_KEPT}", f"{home}/tmp")
    disk.sync_path(folder)


def kept_keys(home: str) -> set[str]:
    keys: set[str] = set()
    for folder in folders(home):
        if os.path.exists(f"{folder}/{_KEPT}"):
            with open(f"{folder}/{_KEPT}", encoding="ascii", errors="replace") as file:
                keys.update(file.read().split())
    return keys


def discard(home: str, older_than: float = float("inf")) -> int:
    """Delete what was set aside before some time, and count the folders."""
    old = [folder for folder in folders(home) if os.lstat(folder).st_mtime < older_than]
    for folder in old:
        disk.remove_tree(folder)
    if old:
        disk.sync_path(f"{home}/damaged")
    return len(old)
