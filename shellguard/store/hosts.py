"""Keeps a store on a network filesystem to one host. SQLite's log, sockets and process ids all end at a machine's edge.

The first host to use it writes its name there, and `store_home` then gives each other host a store of its own inside.
"""

import os
import re
from contextlib import suppress

from shellguard.errors import StoreError
from shellguard.store import disk
from shellguard.system.paths import HOST_FILE, host_name, host_of, is_within

# Not the shared folders of virtual machines: a container there has a new name each time, and would lose its history.
_SHARED = {
    *("afs", "beegfs", "ceph", "ceph-fuse", "cifs", "gfs2", "glusterfs", "gpfs", "lustre"),
    *("nfs", "nfs4", "ocfs2", "panfs", "smb3", "smbfs", "sshfs", "wekafs"),
}
_MOUNTS = "/proc/self/mounts"


def claim(home: str) -> None:
    """Call this before using the journal or the socket. Raises StoreError if another host has just been quicker."""
    if (owner := host_of(home)) is None and filesystem_of(home).removeprefix("fuse.") in _SHARED:
        disk.publish(os.fsencode(host_name() + "\n"), draft := f"{home}/{HOST_FILE}.{os.urandom(8).hex()}", home)
        # Unlike a rename, a link lets only one host win. AFS makes links only within a folder.
        with suppress(FileExistsError):
            disk.link(draft, f"{home}/{HOST_FILE}")
        disk.remove(draft)
        disk.sync_path(home)
        owner = host_of(home) or "another host"
    if owner not in (None, host_name()):
        raise StoreError(f"the store at {home} has just been taken by {owner}", "try again: this host will get its own")


def filesystem_of(path: str) -> str:
    # Of two mounts at one place, the later one covers the earlier.
    kinds = {place: kind for place, kind in _mounts() if is_within(path, place)}
    return kinds[max(kinds, key=len)] if kinds else ""


def _mounts() -> list[tuple[str, str]]:
    """Linux is read from /proc, which is quicker than importing psutil."""
    with suppress(OSError), open(_MOUNTS, "rb") as file:
        rows = [os.fsdecode(line).split(" ") for line in file]
        return [(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row[1]), row[2]) for row in rows]
    import psutil

    with suppress(OSError):
        return [(mount.mountpoint, mount.fstype) for mount in psutil.disk_partitions(all=True)]
    return []
