"""Refs by meaning, whether git keeps them loose or packed."""

import os


def parse_packed(data: bytes) -> dict[str, bytes]:
    """Each packed ref, with the content that it would have as a loose file."""
    lines = (line.partition(b" ") for line in data.splitlines() if line[:1] not in b"#^")
    return {os.fsdecode(name): value + b"\n" for value, _, name in lines}


def is_sound_packed(data: bytes) -> bool:
    """Whether git could read this as `packed-refs`."""
    import re

    line = rb"(?:\^[0-9a-f]{40,64}|[0-9a-f]{40,64} refs/[^\n]+)\n"
    return bool(re.fullmatch(rb"(?:# pack-refs with:[^\n]*\n)?(?:%b)*+" % line, data))


def without_packed(data: bytes, names: set[str]) -> bytes:
    kept, dropping = [], False
    for line in data.splitlines(keepends=True):
        # A `^` line peels the tag above it, and goes with that tag.
        if not line.startswith(b"^"):
            dropping = os.fsdecode(line.rstrip().partition(b" ")[2]) in names
        if not dropping:
            kept.append(line)
    return b"".join(kept)


def read_git_file(git_dir: str, name: str) -> bytes | None:
    try:
        with open(os.path.join(git_dir, name), "rb") as file:
            return file.read()
    except OSError:
        return None


def branch_of(head: bytes | None) -> str | None:
    return os.fsdecode(head[5:].strip()) if head and head.startswith(b"ref: refs/") else None
