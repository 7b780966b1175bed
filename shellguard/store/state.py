"""The state of one path, and the line of text that the journal keeps of it. `None` stands for an absent path."""

import os
import sqlite3
from typing import Literal, NamedTuple

from shellguard.store.content.objects import is_held
from shellguard.store.fields import Rest

Kind = Literal["file", "folder", "symlink", "fifo", "socket", "device", "unknown"]

# Why a file's bytes or a folder's entries are not in the store. They are unknown, never absent.
GAP_REASONS = {
    "changed": "it was written to while it was held, so the copy is not the old content",
    "damaged": "its copy was lost to damage in the store",
    "excluded": "excluded by the settings",
    "expired": "its copy was dropped to keep the store under its cap",
    "foreign": "it belongs to a container and is not in path_map",
    "forgotten": "purged by `shellguard forget`",
    "home": "/ and the home folder are never snapshotted whole",
    "large": "larger than max_file_size_mb",
    "late": "not reached within snapshot_seconds",
    "metadata": "only its mode and owner were saved",
    "more": "more paths in it than can be listed",
    "moved": "the command moved it here, and it stays, since there is no copy to put back",
    "outside": "some paths outside it stayed behind at export",
    "pruned": "later commands here were dropped from history, so rollback cannot take those back",
    "rebuildable": "a rebuildable folder",
    "renamed": "it was moved, and a move saves no copy",
    "returned": "an undo put the file itself back, and the store kept no copy",
    "space": "there was no room for it in the store",
    "special": "devices and kernel files are never read",
    "store": "it is / or holds the store",
    "unexported": "its copy was missing or damaged when it was exported",
    "unheard": "shellguard was not answering when the command changed it",
    "unreadable": "it could not be read",
}
RENAMED, RETURNED = "renamed", "returned"
# With these gaps, there was a copy once.
DROPPED = frozenset(["damaged", "expired", "forgotten", "pruned", RETURNED, "unexported"])
# With these gaps, the extended attributes are unknown too.
WITHOUT_XATTRS = frozenset(["excluded", "forgotten", "late", "special", "unreadable"])
# Values of `State.lines` for content that is not text.
BINARY, SQLITE, NOT_COUNTED, REDIS_DUMP = -1, -2, -3, -4
SQLITE_HEADER, SQLITE_SUFFIXES = b"SQLite format 3\0", ("-wal", "-shm", "-journal")
# These show even where the database itself is encrypted.
SQLITE_LOG_HEADERS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83", b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7")
REDIS_HEADERS = (b"REDIS00", b"VALKEY0")
# These tell what kind of content a file has.
HEAD_BYTES = 8000


class State(NamedTuple):
    kind: Kind
    mode: int = 0
    uid: int = 0
    gid: int = 0
    mtime_ns: int = 0
    size: int = 0
    device: int = 0
    inode: int = 0
    links: int = 1
    # A key of `Objects`. Beside a gap it only identifies the bytes.
    content: str = ""
    lines: int = NOT_COUNTED
    gap: str = ""
    target: str = ""
    xattrs: tuple[tuple[str, bytes], ...] = ()
    # The other end of a move: where a before-state went, or where an after-state came from.
    moved: str = ""
    # The mtime, where it was set on purpose and so is part of the change.
    date_ns: int | None = None


# The fields up to `xattrs` have their places in the line. Later ones follow as a JSON object with no space in it.
_REST = Rest(State, State._fields[:14])
_NO_REST = tuple(_REST.defaults.values())
_AFTER_THE_GAP = State("file")[12:]


def encode(state: State | None) -> str | None:
    if state is None:
        return None
    kind, mode, uid, gid, mtime_ns, size, device, inode, links, content, lines, gap, target, xattrs = state[:14]
    text = (
        f"{content or '-'} {kind} {gap or '-'} {mode:o} {uid} {gid} {mtime_ns} {size} {device} {inode} {links} {lines}"
    )
    if target or xattrs:
        pairs = (f"{os.fsencode(name).hex()}={value.hex()}" for name, value in xattrs)
        text = " ".join((text, os.fsencode(target).hex(), *pairs))
    if state[14:] != _NO_REST and (rest := _REST.write(state)):
        text += " " + rest.replace(" ", r"\u0020")
    return text


class MalformedRow(ValueError, sqlite3.DatabaseError):
    """SQLite has no checksums, so damage inside a value shows only when the value is read."""


def decode(text: str | None) -> State | None:
    try:
        return None if text is None else _decode(text)
    except (ValueError, TypeError, AttributeError):
        raise MalformedRow("a malformed state") from None


def _decode(text: str) -> State:
    content, kind, gap, mode, uid, gid, mtime_ns, size, device, inode, links, lines, *rest = text.split(" ")
    placed = (
        kind,
        int(mode, 8),
        int(uid),
        int(gid),
        int(mtime_ns),
        int(size),
        int(device),
        int(inode),
        int(links),
        content.strip("-"),
        int(lines),
        gap.strip("-"),
    )
    # This is done for every file, and State(…) would take twice as long.
    state = tuple.__new__(State, placed + _AFTER_THE_GAP)
    if rest and rest[-1].startswith("{"):
        state = state._replace(**_REST.read(rest.pop()))
    if not rest:
        return state
    pairs = (pair.split("=") for pair in rest[1:])
    xattrs = tuple((os.fsdecode(bytes.fromhex(name)), bytes.fromhex(value)) for name, value in pairs)
    return state._replace(target=os.fsdecode(bytes.fromhex(rest[0])), xattrs=xattrs)


def count_lines(data: bytes) -> int:
    if data.find(b"\0", 0, HEAD_BYTES) >= 0:
        return SQLITE if data.startswith(SQLITE_HEADER) else REDIS_DUMP if data.startswith(REDIS_HEADERS) else BINARY
    return data.count(b"\n") + (data[-1:] not in b"\n")


def same_content(one: State | None, other: State | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.kind != other.kind or one.target != other.target:
        return False
    if one.kind != "file" or (one.content and one.content == other.content):
        return True
    # A held copy has no hash, so only the very file that it was taken from can be known to match it.
    is_comparable = (is_held(one.content) or is_held(other.content)) and same_inode(one, other)
    if one.content and other.content and not is_comparable and RETURNED not in (one.gap, other.gap):
        return False
    # Bytes that were never hashed can be told apart only by their size and time.
    return (one.size, one.mtime_ns) == (other.size, other.mtime_ns)


def same_attributes(one: State, other: State) -> bool:
    same_xattrs = one.xattrs == other.xattrs or one.gap in WITHOUT_XATTRS or other.gap in WITHOUT_XATTRS
    return (one.mode, one.uid, one.gid) == (other.mode, other.uid, other.gid) and same_xattrs


def same(one: State | None, other: State | None) -> bool:
    return same_content(one, other) and (one is None or other is None or same_attributes(one, other))


def differs(one: State | None, other: State | None) -> bool:
    """Whether going from one to the other is a change."""
    return not same(one, other) or relinked(one, other) or bool(one and other and one.date_ns != other.date_ns)


def copied_bytes(state: State | None) -> int:
    """The room that its copy takes in the store. A held file takes none of its own yet."""
    return state.size if state and state.content and not is_held(state.content) else 0


def file_id(state: State) -> tuple[int, int]:
    return state.device, state.inode


def same_inode(one: State | None, other: State | None) -> bool:
    # Numbers are reused at once, so the kind counts too.
    return bool(one and other and (one.device, one.inode, one.kind) == (other.device, other.inode, other.kind))


def relinked(one: State | None, other: State | None) -> bool:
    """Whether a file joined or left a hard-link group."""
    if one is None or other is None or not one.kind == other.kind == "file":
        return False
    return max(one.links, other.links) > 1 and not same_inode(one, other)


def is_emptied(before: State | None, after: State | None) -> bool:
    return bool(before and after and before.kind == after.kind == "file" and before.size and not after.size)


def is_folder(state: State | None) -> bool:
    return state is not None and state.kind == "folder"
