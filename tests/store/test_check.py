import json
import os
import random
import shutil
from pathlib import Path

import pytest

from shellguard import store as store_module
from shellguard.operations import repair as operation
from shellguard.store.journal.recovery import recover_journal
from tests.store.keeping import (
    MB,
    age,
    before,
    begin,
    check,
    delete,
    destroy,
    finish,
    flip,
    ids,
    noise,
    opaque,
    opened,
    prune,
    run,
    saved,
    sql,
    store,
    stored_files,
    work,  # noqa: F401
)
from tests.support import bash, guarded, shellguard


def repair():
    with opened() as context:
        return operation.repair(context)


def copy_of(checkpoint_id, name):
    with opened() as context:
        path = Path(context.store.objects.path(before(checkpoint_id, name).content))
    return path if path.exists() else stored_files("store/objects/pack/*.pack")[0]


def close_journal():
    """Move everything from the log into the file, as the last process to leave does."""
    while store_module._idle:
        store_module._idle.pop().journal.close()


HARM = {
    "flipped": lambda path: flip(path, path.stat().st_size // 2),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "removed": Path.unlink,
}


@pytest.mark.parametrize("harm", HARM)
@pytest.mark.parametrize("size", [100, MB, 17 * MB], ids=["loose", "packed", "large"])
def test_damage_is_named_and_set_aside(work, size, harm):  # noqa: F811
    sound, hurt = destroy("g", b"fine"), destroy("f", noise(size))
    path = copy_of(hurt, "f")
    if path.parent.name == "held" and harm == "flipped":
        pytest.skip("a reflink has no hash")
    HARM[harm](path)
    remains = path.read_bytes() if path.exists() else None
    assert check().affected == {hurt: [str(work / "f")]}
    assert repair().lost == {hurt: [str(work / "f")]}
    assert check().is_sound
    assert remains is None or remains in [found.read_bytes() for found in stored_files("damaged/*/*")]
    assert (saved(sound, "g"), saved(hurt, "f")) == (b"fine", "damaged")
    assert saved(destroy("f", noise(size)), "f") == noise(size)


def test_a_held_file_that_shrank_is_noticed():
    removal = delete("f", noise(17 * MB))
    os.truncate(copy_of(removal, "f"), MB)
    assert list(check(content=False).affected) == [removal]
    repair()
    assert saved(removal, "f") == "damaged"


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize("harm", HARM)
def test_a_pack_whose_index_is_damaged_is_recovered_whole(harm, is_compressed):
    bash("for n in $(seq 9); do seq $n 500 > f$n; done")
    removal = run("rm f1 f2 f3 f4 f5 f6 f7 f8 f9")
    if is_compressed:
        prune()
    HARM[harm](*stored_files("store/objects/pack/*.idx"))
    assert not check().is_sound
    prune()
    assert repair().lost == {}
    assert check().is_sound
    assert all(saved(removal, f"f{n}") == bash(f"seq {n} 500").encode() for n in range(1, 10))


def test_the_sound_part_of_a_damaged_pack_is_recovered():
    names = [f"f{n}" for n in range(9)]
    for n, name in enumerate(names):
        Path(name).write_bytes(noise(1000, n))
    removal = run("rm " + " ".join(names))
    flip(*stored_files("store/objects/pack/*.pack"), 4500)
    assert len(repair().lost[removal]) == 1
    assert sum(saved(removal, name) == noise(1000, n) for n, name in enumerate(names)) == 8


def test_repair_saves_again_what_is_still_in_the_workspace():
    bash("git init -q; echo kept > kept; git add kept; echo gone > gone")
    opaque("echo x > other")
    stale = run("rm gone")
    for path in (*stored_files(), *stored_files("held/*")):
        path.unlink()
    repaired = repair()
    assert {os.path.basename(path) for paths in repaired.lost.values() for path in paths} == {"gone"}
    assert saved(stale, "gone") == "damaged"
    assert saved(opaque("rm kept"), "kept") == b"kept\n"
    assert check().is_sound


def test_lost_objects_do_not_leave_the_next_command_unprotected():
    bash("echo a > a; echo b > b; sleep 0.05")
    opaque("true")
    shutil.rmtree(store() / "store/objects")
    begun = begin("some-build-tool")
    os.remove("a")
    assert "shellguard check" in begun.warnings[0]
    assert saved(finish(begun), "a") == b"a\n"


def test_collection_has_a_lost_file_saved_again():
    bash("echo a > a; echo b > b; echo c > c; sleep 0.05")
    opaque("true")
    key = bash("git hash-object b").strip()
    (store() / "store/objects" / key[:2] / key[2:]).unlink()
    assert check().stale == [os.path.abspath("b")]
    assert prune(in_background=True).warnings
    assert saved(opaque("rm b"), "b") == b"b\n"


def test_a_repository_that_git_would_not_open_is_mended():
    destroy("f", b"data")
    (store() / "store/HEAD").write_text("")
    shutil.rmtree(store() / "store/refs")
    assert len(check().damaged) == 2
    repair()
    assert check().is_sound


@pytest.mark.parametrize("harm", ["garbage", "emptied", "removed"])
def test_a_ruined_journal_does_not_stop_protection(either_way, harm):
    Path("old").write_text("only copy")
    guarded("rm old")
    (old_id,) = ids()
    key = before(old_id, "old").content
    sql("PRAGMA wal_checkpoint(TRUNCATE)")
    close_journal()
    journal = store() / "journal.db"
    journal.write_bytes(noise(8192)) if harm == "garbage" else HARM[harm](journal)
    Path("new").write_text("protected")
    assert "journal was" in guarded("rm new").stderr
    (new_id,) = ids()
    assert new_id > old_id
    assert saved(new_id, "new") == b"protected"
    prune()
    with opened() as context:
        assert context.store.objects.read(key) == b"only copy"
    assert key in stored_files("damaged/*/listing-*")[0].read_text()
    assert check().is_sound


def test_what_was_set_aside_ages_out():
    destroy("f", noise(MB))
    close_journal()
    (store() / "journal.db").write_bytes(noise(8192))
    destroy("f", b"new")
    age(31)
    os.utime(*(store() / "damaged").iterdir(), (0, 0))
    assert prune().size < MB / 2


@pytest.mark.parametrize("seed", range(5))
def test_a_bad_page_costs_only_the_checkpoints_on_it(seed):
    versions = {destroy(f"{'long-name-' * 9}{n}", b"v%d" % n): n for n in range(40)}
    close_journal()
    journal = store() / "journal.db"
    data = bytearray(journal.read_bytes())
    page = random.Random(seed).randrange(2, len(data) // 4096)
    data[page * 4096 : (page + 1) * 4096] = noise(4096, seed)
    journal.write_bytes(data)
    assert recover_journal(str(store()))
    assert check().is_sound
    assert all(saved(i, f"{'long-name-' * 9}{versions[i]}") == b"v%d" % versions[i] for i in ids())
    assert destroy("f", b"next") > max(versions)
    # One page holds the rows of a dozen or two, unless it is the root of a table.
    assert len(ids()) > 10 or page <= 20


@pytest.mark.parametrize(
    ("old", "new"),
    [(b" file - 6", b" file -!6"), (b"until INTEGER", b"untie INTEGER"), (b"TABLE targets", b"TAB\xffE targets")],
    ids=["a state", "a column", "the schema"],
)
def test_damage_that_sqlite_has_no_checksum_for(old, new):
    bash("echo a > a; echo b > b")
    opaque("true")
    close_journal()
    journal = store() / "journal.db"
    assert old in journal.read_bytes()
    journal.write_bytes(journal.read_bytes().replace(old, new))
    bash("echo newer > a")
    begun = begin("some-build-tool")
    os.remove("a")
    assert "journal was damaged" in begun.warnings[0]
    assert saved(finish(begun), "a") == b"newer\n"


def test_the_command_line_reports_then_repairs():
    assert "sound" in shellguard("check").stdout
    hurt = destroy("f", b"data")
    copy_of(hurt, "f").unlink()
    failed = shellguard("check", status=1)
    assert f"checkpoint {hurt}:" in failed.stdout
    assert "check --repair" in failed.stderr
    assert json.loads(shellguard("check", "--json", status=1).stdout)["affected"][0]["id"] == hurt
    shellguard("check", "--repair", status=3)
    shellguard("check")
    shellguard("undo", status=3)
    assert Path("f").read_bytes() == b""


def test_nothing_is_collected_by_the_word_of_a_damaged_journal():
    destroy("f", b"data")
    close_journal()
    (store() / "journal.db").write_bytes(noise(8192))
    objects = stored_files()
    assert "check --repair" in shellguard("prune", status=1).stderr
    assert "journal" in shellguard("check", status=1).stdout
    assert "0 checkpoints survived" in shellguard("check", "--repair", status=3).stderr
    shellguard("prune")
    assert objects
    assert "data" in bash("git --git-dir $SHELLGUARD_HOME/store cat-file --batch-all-objects --batch")
