import errno
import os
import random
import threading
import time
from pathlib import Path

import pytest
from dulwich.pack import apply_delta

from shellguard.store import disk, locks
from shellguard.store.content import collect
from shellguard.store.content.deltas import make_delta
from shellguard.store.content.objects import Batch
from shellguard.store.journal import trees
from tests.store.keeping import (
    MB,
    before,
    begin,
    check,
    destroy,
    disk_usage,
    finish,
    flip,
    git,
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
from tests.support import bash


@pytest.mark.parametrize("seed", range(40))
def test_a_delta_rebuilds_its_target(seed):
    chance = random.Random(seed)
    alphabet = chance.choice([b"ab\n", b"abcdefgh \n", bytes(range(256))])
    base = bytes(chance.choices(alphabet, k=chance.choice([0, 1, 300, 5000, 150_000])))
    target = bytearray(base)
    for _ in range(chance.randrange(6)):
        at, source = chance.randint(0, len(target)), chance.randint(0, len(base))
        target[at : at + chance.randrange(60)] = chance.choice(
            [b"", chance.randbytes(200), base[source : source + 900]]
        )
    delta = make_delta(base, bytes(target))
    assert delta is None or b"".join(apply_delta(base, delta)) == target
    assert delta or len(base) < 100_000 or len(alphabet) < 256


def test_edits_at_both_ends_make_a_small_delta_and_strangers_make_none():
    base = b"".join(b"this is line number %d\n" % n for n in range(5000))
    assert len(make_delta(base, b"new\n" + base.replace(b" 2500\n", b"\n") + b"end\n")) < 150
    assert make_delta(base, noise(len(base))) is None


def test_many_edits_of_one_file_take_little_room_and_stock_git_reads_them():
    lines = [noise(25, n).hex() + "\n" for n in range(2000)]
    versions = {}
    for n in range(120):
        old = "".join(lines)
        lines[n * 37 % 2000] = f"edit {n}\n"
        Path("f").write_text(old)
        versions[run("echo > f", lambda: Path("f").write_text("".join(lines)))] = old.encode()
    prune()
    assert disk_usage() < 0.7 * MB
    assert all(saved(i, "f") == data for i, data in versions.items())
    assert git("cat-file", "blob", before(1, "f").content) == versions[1]
    packs = stored_files()
    prune()
    assert stored_files() == packs


def test_snapshot_rows_live_only_while_a_checkpoint_has_them(monkeypatch):
    bash("echo 0 > f; echo same > g")
    made = [opaque(f"echo {n} > f") for n in range(1, 7)]

    def snapshots():
        with opened() as context:
            journal = context.store.journal
            return {i: trees.states(journal, journal.snapshots(i)[0]) for i in (made[1], made[5])}

    expected = snapshots()
    sql("DELETE FROM checkpoints WHERE id NOT IN (?, ?)", made[1], made[5])
    prune()
    assert snapshots() == expected
    assert sql("SELECT count(*) FROM files WHERE name = CAST('f' AS BLOB)") == [(3,)]
    assert check().is_sound


@pytest.mark.parametrize("size", [10, MB, 17 * MB], ids=["loose", "packed", "large"])
@pytest.mark.parametrize("how", ["named", "snapshot", "still running"])
def test_dead_content_that_a_command_comes_to_need_is_spared(monkeypatch, size, how):
    data = noise(size)
    destroy("f", data)
    sql("DELETE FROM checkpoints")
    Path("f").write_bytes(data)
    real_mark, made = collect.mark, []

    def mark_then_save(journal):
        found = real_mark(journal)
        made.append(opaque("rm f") if how == "snapshot" else begin(": > f"))
        if how == "named":
            bash(": > f")
            made[0] = finish(made[0])
        return found

    monkeypatch.setattr(collect, "mark", mark_then_save)
    with opened() as context:
        collect.collect(context.store)
    if how == "still running":
        bash(": > f")
        made[0] = finish(made[0])
    assert saved(made[0], "f") == data


def test_one_revived_blob_does_not_keep_its_whole_pack(monkeypatch):
    bash("for n in 1 2 3 4 5 6; do echo dead $n > f$n; done")
    run("rm f1 f2 f3 f4 f5 f6")
    prune()
    sql("DELETE FROM checkpoints")
    real_mark, made = collect.mark, []
    monkeypatch.setattr(collect, "mark", lambda j: (real_mark(j), made.append(destroy("f", b"dead 3\n")))[0])
    with opened() as context:
        assert not collect.collect(context.store).is_partial
    assert saved(made[0], "f") == b"dead 3\n"
    assert b"dead 4" not in git("cat-file", "--batch-all-objects", "--batch")


def test_a_pack_that_was_collected_does_not_pass_for_a_copy():
    first = destroy("f", b"content")
    prune()
    with opened() as writer:
        objects = writer.store.objects
        key = before(first, "f").content
        assert objects.read(key) == b"content"
        sql("DELETE FROM checkpoints")
        prune()
        with writer.store.in_use(), Batch(objects) as batch:
            batch.add(b"content")
            batch.commit()
    assert git("cat-file", "blob", key) == b"content"


def test_more_packs_than_descriptors_can_be_read_and_collected():
    destroy("f", b"first")
    with opened() as context:
        for n in range(150):
            with Batch(context.store.objects) as batch:
                keys = [batch.add(b"%d %d" % (n, m)) for m in range(5)]
                batch.commit()
        used = len(os.listdir("/dev/fd"))
        assert context.store.objects.read(keys[0]) == b"149 0"
        assert len(os.listdir("/dev/fd")) == used
    prune()
    assert len(stored_files()) == 2


def test_what_a_crash_left_behind_is_removed():
    kept = destroy("f", b"kept")
    (store() / "tmp/half").write_bytes(noise(MB))
    (store() / "tmp/folder/inner").mkdir(parents=True)
    (store() / f"store/objects/pack/pack-{'0' * 40}.pack").write_bytes(noise(MB))
    assert check().is_sound
    prune()
    assert os.listdir(store() / "tmp") == []
    assert disk_usage() < MB
    assert saved(kept, "f") == b"kept"


def test_a_pack_that_lost_its_index_is_not_taken_for_a_leftover():
    destroy("f", noise(MB))
    (index,) = stored_files("store/objects/pack/*.idx")
    index.unlink()
    assert "missing or damaged" in prune().warnings[0]
    assert index.with_suffix(".pack").exists()


def test_a_damaged_pack_is_left_for_repair():
    destroy("f", noise(MB))
    (pack,) = stored_files("store/objects/pack/*.pack")
    flip(pack, 5000)
    assert "missing or damaged" in prune().warnings[0]
    assert pack.exists()
    flip(pack, 5000)
    assert check().is_sound


def test_with_no_room_to_repack_dead_files_are_still_freed(monkeypatch):
    dead, live = destroy("f", noise(MB)), destroy("f", noise(MB, 1))
    sql("DELETE FROM checkpoints WHERE id = ?", dead)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(disk, "write", full)
        prune()
    assert disk_usage() < 1.5 * MB
    assert ids() == [live]
    assert saved(live, "f") == noise(MB, 1)


def test_overlapping_commands_cannot_starve_a_collector():
    destroy("f", b"data")
    home, stop, inside = str(store()), threading.Event(), []

    def relay():
        while not stop.is_set():
            with locks.shared(home):
                inside.append(1)
                time.sleep(0.02)
                inside.pop()

    threads = [threading.Thread(target=relay) for _ in range(6)]
    for thread in threads:
        thread.start()
        time.sleep(0.003)
    try:
        with locks.alone(home, patience=60):
            assert not inside
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def test_a_waiting_collector_lets_commands_through_and_gives_up_in_the_end():
    destroy("f", b"data")
    errors = []

    def collector():
        try:
            with locks.alone(str(store()), patience=1):
                pass
        except TimeoutError as error:
            errors.append(error)

    with locks.shared(str(store())):
        thread = threading.Thread(target=collector)
        thread.start()
        while thread.is_alive():
            assert destroy("f", b"more")
    assert errors
