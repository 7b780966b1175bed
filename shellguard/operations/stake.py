"""How much a command would destroy, and how much of that git could not bring back."""

import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from shellguard.capture.worth import Rank, Worth
from shellguard.gitrepo.index import read_index
from shellguard.gitrepo.locate import find_repository
from shellguard.model.plan import Plan, Target
from shellguard.resources.files.scope import is_kernel_path
from shellguard.resources.files.survey import endangers_store, walk
from shellguard.system.paths import is_within, store_home
from shellguard.system.text import count, size

_COUNTING_SECONDS = 3


class Stake(NamedTuple):
    files: int = 0
    bytes: int = 0
    files_not_in_git: int = 0
    bytes_not_in_git: int = 0
    # False if there was too much to count in time.
    complete: bool = True

    def __str__(self) -> str:
        whole = f"{'' if self.complete else 'at least '}{count(self.files, 'file')}, {size(self.bytes)}"
        if self.files_not_in_git == self.files:
            return f"{whole}; git could bring back none of it"
        if self.files_not_in_git:
            return f"{whole}; git could not bring back {self.files_not_in_git:,} of them, {size(self.bytes_not_in_git)}"
        return f"{whole}; git has {'all' if self.complete else 'that much'} of it"


def stake_of(plan: Plan, env: Mapping[str, str]) -> Stake:
    """Only what the command names is known before it runs."""
    deadline, sizes, unique = time.monotonic() + _COUNTING_SECONDS, {}, set()
    targets = [t for t in plan.targets if t.action != "metadata" and t.threat != "none" and not is_kernel_path(t.path)]
    counted = [target for target in targets if not (target.recursive and endangers_store(target, store_home(env)))]
    is_complete = counted == targets
    for path, byte_count, is_in_git in _files(counted, plan.trees, env):
        sizes[path] = byte_count
        unique |= set() if is_in_git else {path}
        if time.monotonic() > deadline:
            is_complete = False
            break
    return Stake(len(sizes), sum(sizes.values()), len(unique), sum(sizes[path] for path in unique), is_complete)


def _files(targets: list[Target], trees: tuple[str, ...], env: Mapping[str, str]) -> Iterator[tuple[str, int, bool]]:
    worth = Worth(b"/", env)

    @cache
    def keeps_its_history(folder: str) -> bool:
        found = find_repository(folder)
        return found is not None and not any(t.recursive and is_within(found.common_dir, t.path) for t in targets)

    def judged(paths: Iterator[str]) -> Iterator[tuple[str, int, Rank]]:
        for path in paths:
            with suppress(OSError):
                if not stat.S_ISDIR((info := os.lstat(path)).st_mode):
                    yield path, info.st_size, worth.of_file(os.fsencode(path), info.st_size, info.st_mtime_ns)

    for path, byte_count, rank in judged(path for target in targets for path, _ in walk(target)):
        yield path, byte_count, rank == Rank.COMMITTED and keeps_its_history(os.path.dirname(path))
    # Where git may rewrite a work tree, what is at stake is the uncommitted edits.
    for path, byte_count, rank in judged(path for tree in trees for path in _tracked(tree)):
        if rank != Rank.COMMITTED:
            yield path, byte_count, False


def _tracked(tree: str) -> Iterator[str]:
    if (found := find_repository(tree)) and found.work_tree == tree:
        yield from (f"{tree}/{os.fsdecode(entry.path)}" for entry in read_index(found.git_dir))
