"""Whether merges are right, and how often they keep the file.  python -m benchmarks.merges [--merges N]"""

import argparse
import random
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import shellguard
from benchmarks.targets import judge, row
from shellguard.resources.files.lines import merge

Merge = Callable[[bytes, bytes, bytes], bytes | None]
# Each edit replaces `count` lines from `start` on.
Edits = list[tuple[int, int, list[bytes]]]


class Case(NamedTuple):
    after: bytes
    before: bytes
    now: bytes
    answer: bytes


def _edited(lines: list[bytes], edits: Edits) -> bytes:
    lines = lines.copy()
    for start, count, new in sorted(edits, reverse=True):
        lines[start : start + count] = new
    return b"".join(lines)


def _case(lines: list[bytes], commands: Edits, users: Edits) -> Case:
    """Both edit the same original, in different places, so the answer is the user's edits alone."""
    return Case(_edited(lines, commands), b"".join(lines), _edited(lines, commands + users), _edited(lines, users))


def among_repeats(seed: int) -> Iterator[Case]:
    """Files of 6 to 30 lines, of 2 to 4 kinds. The command makes one edit, and the user one or two."""
    chance = random.Random(seed)
    while True:
        kinds = [b"%c\n" % letter for letter in b"abcd"[: chance.randint(2, 4)]]
        lines = chance.choices(kinds, k=chance.randint(6, 30))
        edits: Edits = []
        for start in chance.sample(range(0, len(lines), 2), chance.randint(2, 3)):
            removed, added = chance.choice([(0, 1), (1, 0), (1, 1)])
            others = [kind for kind in (*kinds, b"new %d\n" % start) if not removed or kind != lines[start]]
            edits.append((start, removed, chance.choices(others, k=added)))
        case = _case(lines, edits[:1], edits[1:])
        # Edits that cancel out leave a file that needs no merge.
        if case.now not in (case.after, case.before):
            yield case


def in_source(seed: int) -> Iterator[Case]:
    """This package's modules. Each side rewrites, adds or deletes up to four lines, in up to three places."""
    chance = random.Random(seed)
    files = [path.read_bytes().splitlines(keepends=True) for path in sorted(Path(shellguard.__path__[0]).rglob("*.py"))]
    files = [lines for lines in files if len(lines) > 50]
    while True:
        lines, edits = chance.choice(files), Edits()
        for start in chance.sample(range(0, len(lines) - 5, 5), 6):
            removed, added = chance.choice([(0, 1), (1, 0), (1, 1)])
            new = [chance.choice([b"\n", *[b"    line %d.%d\n" % (start, n)] * 4]) for n in range(chance.randint(1, 4))]
            edits.append((start, removed * chance.randint(1, 4), new * added))
        yield _case(lines, edits[: chance.randint(1, 3)], edits[3 : chance.randint(4, 6)])


def git_merge(after: bytes, before: bytes, now: bytes) -> bytes | None:
    with tempfile.TemporaryDirectory() as folder:
        for name, data in (("now", now), ("after", after), ("before", before)):
            Path(folder, name).write_bytes(data)
        done = subprocess.run(["git", "merge-file", "-p", "now", "after", "before"], cwd=folder, capture_output=True)
    return None if done.returncode else done.stdout


def outcomes(merger: Merge, cases: Iterator[Case], count: int) -> Counter[str]:
    results = ((merger(*case[:3]), case.answer) for case in islice(cases, count))
    return Counter("kept" if result is None else "right" if result == answer else "wrong" for result, answer in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--merges", type=int, default=100_000)
    count = parser.parse_args().merges
    print("| Merges | Measured | Target | |\n|---|---|---|---|")
    for files, cases, ours, sample in (
        ("among few distinct lines", among_repeats, count, count // 20),
        ("in source code", in_source, count // 50, count // 50),
    ):
        found, gits = outcomes(merge, cases(0), ours), outcomes(git_merge, cases(0), sample)
        row(files, f"{_shares(found)}; `git merge-file` {_shares(gits)}", found["wrong"], 0, "none wrong")


def _shares(found: Counter[str]) -> str:
    return f"{found['wrong']:,} wrong and {found['kept'] / found.total():.1%} kept of {found.total():,}"


if __name__ == "__main__":
    judge(main)
