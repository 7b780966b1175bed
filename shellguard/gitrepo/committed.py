"""Whether a repository held some content at a given time, so that throwing it out of the work tree lost nothing."""

import os
from collections.abc import Mapping
from contextlib import suppress

from dulwich.object_store import tree_lookup_path
from dulwich.objects import Blob, Commit, ObjectID
from dulwich.reflog import read_reflog
from dulwich.refs import Ref
from dulwich.repo import Repo

from shellguard.gitrepo.locate import Repository


def discarded(repository: Repository, blobs: Mapping[str, tuple[str, str]], start: float, end: float) -> list[str]:
    """Of paths with their old and new blob, those that went from what no commit or stash held to what git has."""
    # A repository can be broken or foreign in many ways, and then nothing is known.
    with suppress(Exception), Repo(repository.work_tree or "") as repo:
        heads = _around(f"{repository.git_dir}/logs/HEAD", start, end) or {repo.refs[Ref(b"HEAD")]}
        stashes = _around(f"{repository.common_dir}/logs/refs/stash", start, end)
        commits = (repo[tip] for tip in heads | stashes if tip in repo.object_store)
        trees = [commit.tree for commit in commits if isinstance(commit, Commit)]
        return [
            path
            for path, (old, new) in blobs.items()
            for held in [{_blob_at(repo, tree, os.path.relpath(path, repo.path)) for tree in trees}]
            if old not in held and (new in held or _has_blob(repo, new))
        ]
    return []


def _around(reflog: str, start: float, end: float) -> set[ObjectID]:
    """Where a ref pointed when a command began, and wherever it went while that ran. A reflog counts whole seconds."""
    with suppress(FileNotFoundError), open(reflog, "rb") as file:
        entries = [entry for entry in read_reflog(file) if entry.timestamp <= end]
        earlier = [entry for entry in entries if entry.timestamp < int(start)]
        return {entry.new_sha for entry in entries[max(len(earlier) - 1, 0) :]}
    return set()


def _has_blob(repo: Repo, key: str) -> bool:
    return repo.object_format.hex_length == len(key) and ObjectID(key.encode()) in repo.object_store


def _blob_at(repo: Repo, tree: ObjectID, name: str) -> str | None:
    """Its SHA-1 id, which is how the store knows it, whatever the repository's own are."""
    with suppress(Exception):
        found = tree_lookup_path(repo.__getitem__, tree, os.fsencode(name))[1]
        return (found if len(found) == 40 else Blob.from_string(repo[found].as_raw_string()).id).decode()
    return None
