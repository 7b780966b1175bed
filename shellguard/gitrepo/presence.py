"""Which objects a repository has."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from shellguard.gitrepo.locate import id_bytes

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore


@contextmanager
def _opened(git_dir: str) -> "Iterator[DiskObjectStore]":
    from dulwich.object_format import SHA1, SHA256
    from dulwich.object_store import DiskObjectStore

    object_format = SHA1 if id_bytes(git_dir) == 20 else SHA256
    with closing(DiskObjectStore(os.path.join(git_dir, "objects"), object_format=object_format)) as objects:
        yield objects


def _is_id(word: bytes, objects: "DiskObjectStore") -> bool:
    is_hex = len(word) == objects.object_format.hex_length and not word.strip(b"0123456789abcdef")
    return is_hex and bool(word.strip(b"0"))


def lacks_objects(git_dir: str, words: Iterable[bytes]) -> bool:
    """Whether any of these words is the id of an object that the repository does not have."""
    from dulwich.objects import ObjectID

    with _opened(git_dir) as objects:
        return any(ObjectID(word) not in objects for word in words if _is_id(word, objects))


def cut_off(git_dir: str, commits: Iterable[bytes]) -> set[bytes]:
    """Those of the commits that the repository has without all of their parents."""
    from dulwich.objects import Commit, ObjectID

    found = set()
    with _opened(git_dir) as objects:
        for word in commits:
            with suppress(KeyError):
                commit = objects[ObjectID(word)] if _is_id(word, objects) else None
                if isinstance(commit, Commit) and any(parent not in objects for parent in commit.parents):
                    found.add(word)
    return found
