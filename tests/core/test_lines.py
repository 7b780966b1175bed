"""Diffs hold for any text, and a merge is right or refused."""

import random
from pathlib import Path

import pytest

from benchmarks.merges import among_repeats, in_source, outcomes
from shellguard.resources.files.alignment import differences
from shellguard.resources.files.lines import count_changes, merge
from tests.support import bash, guarded, shellguard


def text(words):
    return b"".join(b"%b\n" % str(word).encode() for word in words)


def test_a_merge_among_repeated_lines_is_right_or_refused():
    found = outcomes(merge, among_repeats(1), 3000)
    assert not found["wrong"]
    assert found["right"] > 900


def test_ordinary_edits_to_source_merge():
    found = outcomes(merge, in_source(1), 200)
    assert not found["wrong"]
    assert found["right"] > 190


@pytest.mark.parametrize(
    ("before", "after", "now"),
    [("acccbaa", "accbbaa", "maccbba"), ("xay", "xaay", "xaaay"), ("xaaay", "xaay", "xamay"), ("aaa", "aa", "aam")],
)
def test_the_file_is_kept_when_it_matters_which_of_the_repeats_was_edited(before, after, now):
    assert merge(text(after), text(before), text(now)) is None


def test_edits_at_the_two_ends_of_a_long_file_merge():
    lines = [word for n in range(20_000) for word in (n, "")]
    assert merge(text(lines[2:]), text(lines), text([*lines[2:], "mine"])) == text([*lines, "mine"])


def shapes(length):
    chance = random.Random(length)
    nested = [n + step for n in range(length // 2) for step in (0, 1)]
    bits = chance.choices("01", k=length)
    yield nested, [word for pair in zip(nested[::2], nested[1::2], strict=True) for word in (*pair, "")]
    yield bits, chance.choices("01", k=length)
    yield range(length), chance.sample(range(length), length)
    yield ["a"] * length, ["b", *["a"] * (length // 2), "b"]
    yield bits, []


@pytest.mark.parametrize("length", [2, 60, 10_000])
def test_a_diff_leads_from_the_old_text_to_the_new(length):
    for shape in shapes(length):
        old, new = (text(side).splitlines(keepends=True) for side in shape)
        patched = old.copy()
        for start, end, new_start, new_end in reversed(differences(old, new)):
            patched[start:end] = new[new_start:new_end]
        assert patched == new
        assert merge(text(shape[0]), text(shape[1]), text(["m", *shape[0]])) in (None, text(["m", *shape[1]]))


def test_a_few_edits_to_a_long_file_of_repeats_count_as_few():
    bits = random.Random(0).choices("01", k=30_000)
    assert count_changes(text(bits), text([*bits[1:15_000], "0", *bits[15_000:-1]])) == (1, 2)


def test_nested_repeats_are_shown_and_undone(project):
    Path("list").write_bytes(original := text(n + step for n in range(1, 31) for step in (0, 1)))
    guarded("sed -i 'n;G' list")
    assert "+30" in shellguard("log").stdout
    bash("shellguard show | git apply -R")
    assert Path("list").read_bytes() == original
