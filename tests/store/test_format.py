"""docs/store.md is a contract."""

import os
import re
import tarfile
from pathlib import Path

import pytest

from shellguard.store.version import FORMAT_VERSION
from tests.support import bash, fingerprint, guarded, log, shellguard

HERE = Path(__file__).parent
PAGE = (HERE.parents[1] / "docs/store.md").read_text()
RECIPE = PAGE.split("## Getting a file back")[1].split("```sh\n")[1].split("```")[0]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture(autouse=True)
def work(home, monkeypatch):
    (home / "my work").mkdir()
    monkeypatch.chdir(home / "my work")
    return home / "my work"


def listing(store):
    return "".join(path.read_text() for path in sorted(store.glob("listing/*")))


def test_every_invariant_is_cited_by_a_test():
    tests = "".join(path.read_text() for path in HERE.glob("test_*.py"))
    cited = {number for found in re.findall(r"Invariants? ([\d, and]+)", tests) for number in re.findall(r"\d+", found)}
    assert cited == set(re.findall(r"^(\d+)\. \*\*", PAGE, re.MULTILINE))
    assert f"**format {FORMAT_VERSION}**" in PAGE


@pytest.mark.parametrize(
    ("make", "destroy", "then"),
    [
        ("seq 5000", "rm notes.txt", ":"),
        ("seq 5000", "python -c \"open('notes.txt', 'w')\"", ":"),
        ("seq 5000", "sed -i 7d notes.txt", "shellguard prune"),
        ("seq 5000", "rm notes.txt", 'git --git-dir "$SHELLGUARD_HOME/store" gc -q'),
        ("seq 2500000", "rm notes.txt", ":"),
        ("seq 2500000", ": > notes.txt", ":"),
    ],
)
def test_the_recipe_needs_only_stock_git(store, make, destroy, then):
    """Invariant 8."""
    bash("seq 4999 > notes.txt")
    guarded(f"{make} > notes.txt")
    wanted = Path("notes.txt").read_bytes()
    guarded(destroy)
    bash(then)
    for path in store.glob("journal.db*"):
        path.unlink()
    bash(RECIPE + '\ngit --git-dir "$store/store" fsck --strict')
    assert Path("notes.recovered").read_bytes() == wanted


def test_what_an_undo_replaced_is_listed_too():
    guarded("echo made > notes.txt")
    shellguard("undo")
    bash(RECIPE)
    assert Path("notes.recovered").read_text() == "made\n"


def test_a_journal_with_an_unread_notice_is_sound():
    guarded("echo made > notes.txt", "--session", "one")
    shellguard("undo")
    shellguard("check")
    assert "notes.txt" in shellguard("inbox", "--session", "one").stdout


def test_a_name_cannot_forge_a_line(store):
    Path(os.fsdecode(b"a\n9 x\xff")).write_text("text")
    guarded("rm a*")
    assert listing(store).endswith("/a\\n9 x\\xff\n") and listing(store).count("\n") == 1


@pytest.mark.parametrize(
    ("purge", "left"),
    [
        ("shellguard forget first", ["second"]),
        ("shellguard forget 1", ["second"]),
        ("shellguard clear --yes", []),
        ("SHELLGUARD_RETENTION_DAYS=0.000000001 shellguard prune", ["second"]),
    ],
)
def test_the_listing_is_purged_with_the_journal(store, purge, left):
    """Invariant 8."""
    bash("echo one > first; echo two > second")
    guarded("rm first")
    guarded("rm second")
    assert re.findall(r"\w+$", listing(store), re.MULTILINE) == ["first", "second"]
    bash(purge)
    assert re.findall(r"\w+$", listing(store), re.MULTILINE) == left


def test_prune_mends_a_listing_that_a_crash_tore(store):
    bash("echo one > first")
    guarded("rm first")
    whole = listing(store)
    os.truncate(next(store.glob("listing/*")), 9)
    shellguard("prune")
    assert listing(store) == whole


@pytest.mark.parametrize("resident", ["false", "true"])
def test_a_newer_store_is_refused_untouched(store, no_resident, monkeypatch, resident):
    """Invariant 6."""
    bash("echo one > first; echo two > second")
    guarded("rm first")
    (store / "format").write_text("99\n")
    before = fingerprint(store)
    monkeypatch.setenv("SHELLGUARD_RESIDENT", resident)
    assert "upgrade shellguard" in guarded("rm second", status=125).stderr
    for command in ("undo", "log", "prune", "check --repair", "clear --yes", "forget 1", "export out.bundle"):
        assert "has format '99'" in shellguard(*command.split(), status=1).stderr
    assert fingerprint(store) == before and os.listdir() == ["second"]


def test_a_store_of_format_1_stays_readable(store, work, tmp_path):
    """Invariant 6. The fixture is never made again: it stands for the stores that people have.

    Its project was /srv/app. It has loose, packed, delta, large and held content, a snapshot, and an undo.
    """
    with tarfile.open(HERE / "format-1.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    shellguard("check")
    kinds = [entry["kind"] for entry in reversed(log("--everywhere"))]
    assert kinds == ["snapshot", "command", "command", "command", "undo", "command", "command"]
    shellguard("export", tmp_path / "old.bundle", "--root", "/srv/app")
    shellguard("import", tmp_path / "old.bundle", "--root", work)
    shellguard("rollback", 8, "--all")
    assert Path("notes.txt").read_text() == bash("seq 3000")
    assert [Path(f"lib/{n}").read_text() for n in range(6)] == [f"part {n}\n" for n in range(6)]
    assert (os.readlink("link"), os.stat("key").st_mode & 0o777) == ("notes.txt", 0o600)
    assert Path("held").read_bytes() == bytes(16 << 20) + b"held\n"
    assert Path("large").read_bytes() == bytes(16 << 20) + b"large\n"
    guarded("rm key")
    shellguard("prune")
    shellguard("undo")
    shellguard("check")
    assert Path("key").read_text() == "sample\n"
