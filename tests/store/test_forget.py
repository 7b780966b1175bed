import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from shellguard.errors import NothingToDo, ShellguardError
from shellguard.operations import forget
from shellguard.store.content.objects import blob_key
from tests.store.keeping import (
    MB,
    begin,
    check,
    delete,
    destroy,
    disk_usage,
    finish,
    flip,
    ids,
    is_anywhere,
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
from tests.store.test_hostile_disks import fill, mount  # noqa: F401
from tests.support import PROGRAM, bash, guarded, shellguard

SECRET = b"hunter2-swordfish"


def forget_path(name):
    with opened() as context:
        return forget.forget_path(context, os.path.abspath(name))


def forget_checkpoint(checkpoint_id):
    with opened() as context:
        return forget.forget_checkpoint(context, checkpoint_id)


@pytest.mark.parametrize("is_compressed", [False, True])
def test_every_version_goes_from_everywhere(is_compressed):
    bash("for n in $(seq 9); do seq $n 99 > f$n; done")
    versions = [b"padding " * 40 + SECRET + b"%d" % n for n in range(3)]
    Path("key").write_bytes(versions[0])
    opaque("echo more >> f1")
    destroy("key", versions[1])
    Path("key").write_bytes(versions[2])
    os.setxattr("key", "user.note", SECRET)
    removal = run("rm key f2")
    if is_compressed:
        prune()
    assert is_anywhere(SECRET)
    purged = forget_path("key")
    assert purged.is_complete
    assert not purged.shared
    for trace in (SECRET, SECRET.hex().encode(), *(blob_key(version).encode() for version in versions)):
        assert not is_anywhere(trace)
    assert (saved(removal, "key"), saved(removal, "f2")[:2]) == ("forgotten", b"2\n")
    assert check().is_sound


def test_a_folder_takes_what_it_held_but_not_its_namesakes():
    bash("mkdir -p keys/inner keys-public; echo public > keys-public/a")
    Path("keys/inner/big").write_bytes(SECRET + noise(17 * MB))
    removal = run("rm -r keys keys-public")
    assert forget_path("keys").freed > 16 * MB
    assert not is_anywhere(SECRET)
    assert saved(removal, "keys-public/a") == b"public\n"


def test_undo_names_what_was_forgotten_and_restores_the_rest():
    bash("echo one > a; echo two > b")
    run("rm a b")
    shellguard("forget", "a")
    undone = shellguard("undo", status=3)
    assert "forget" in undone.stdout + undone.stderr
    assert os.listdir() == ["b"]


def test_undo_does_not_remove_a_moved_file_that_it_can_no_longer_put_back():
    Path("a").write_bytes(SECRET)
    run("cp a b && rm a")
    forget_path("a")
    shellguard("undo", status=3)
    assert Path("b").read_bytes() == SECRET


def test_content_that_another_path_needs_is_named():
    other = destroy("copy", SECRET)
    delete("key", SECRET)
    warning = shellguard("forget", "key", status=3).stderr
    assert f"{os.path.abspath('copy')} (checkpoint {other})" in warning
    assert saved(other, "copy") == SECRET
    shellguard("forget", "copy")
    assert not is_anywhere(SECRET)


def test_a_file_that_still_exists_is_protected_again(either_way):
    Path("key").write_bytes(SECRET)
    guarded("""sleep 0.05; awk 'BEGIN { system("touch other") }'""")
    assert "exclude" in shellguard("forget", "key").stderr
    assert not is_anywhere(SECRET)
    guarded("awk 'BEGIN { print > \"key\" }'")
    assert saved(ids()[-1], "key") == SECRET


def test_a_running_command_does_not_bring_it_back():
    Path("key").write_bytes(SECRET)
    begun = begin("rm key")
    os.remove("key")
    forget_path("key")
    assert saved(finish(begun), "key") == "forgotten"
    assert not is_anywhere(SECRET)


def test_it_reaches_into_damage():
    for n in range(6):
        Path(f"f{n}").write_bytes(noise(2000, n))
    Path("key").write_bytes(SECRET)
    removal = run("rm f0 f1 f2 f3 f4 f5 key")
    (pack,) = stored_files("store/objects/pack/*.pack")
    flip(pack, pack.read_bytes().index(noise(2000, 3)) + 9)
    purged = forget_path("key")
    assert purged.is_complete
    assert purged.discarded_damage
    assert not is_anywhere(SECRET)
    assert (saved(removal, "f2"), saved(removal, "f3")) == (noise(2000, 2), "damaged")


def test_a_checkpoint_goes_with_its_command_line_and_its_snapshot():
    kept = destroy("other", b"kept")
    Path("key").write_bytes(SECRET + b" in a file")
    doomed = run(f"some-build-tool {SECRET.decode()}", lambda: Path("out").write_text("built"))
    assert not forget_checkpoint(doomed).shared
    assert ids() == [kept]
    assert not is_anywhere(SECRET)
    assert destroy("other", b"next") > doomed


def test_forgetting_a_checkpoint_frees_what_the_snapshot_cache_still_had():
    Path("big").write_bytes(noise(3 * MB))
    opaque("true")
    forget_checkpoint(run("rm big"))
    assert disk_usage() < MB


def test_what_cannot_be_forgotten():
    Path("f").write_text("data")
    begin("rm f")
    with pytest.raises(ShellguardError, match="still running"):
        forget_checkpoint(ids()[0])
    with pytest.raises(NothingToDo):
        forget_checkpoint(99)
    assert "no version" in shellguard("forget", os.fsdecode(b"never\xff\n"), status=1).stderr
    shellguard("forget", "", status=2)
    assert saved_rows() == 1


def saved_rows():
    return sql("SELECT count(*) FROM saved WHERE state GLOB '* file - *'")[0][0]


def test_clear_removes_history_only():
    Path("key").write_bytes(SECRET)
    guarded("""awk 'BEGIN { system("rm key") }'""")
    (last,) = ids()
    shellguard("pin", last)
    shims = sorted(os.listdir(store() / "shims"))
    Path("f").write_text("in danger")
    running = begin("rm f")
    shellguard("clear", "--yes")
    assert not is_anywhere(SECRET)
    assert sorted(os.listdir(store() / "shims")) == shims
    os.remove("f")
    assert saved(finish(running), "f") == b"in danger"
    shellguard("clear", "--yes")
    assert ids() == stored_files() == []
    assert destroy("f", b"again") == last + 2


def test_clear_needs_a_yes():
    kept = destroy("f", b"data")
    assert "--yes" in shellguard("clear", input="y\n", status=1).stderr
    for answer, status, left in ((b"\n", 1, [kept]), (b"y\n", 0, [])):
        master, terminal = pty.openpty()
        os.write(master, answer)
        script = 'exec <"$1" >"$1" 2>&1; exec "$0" clear'
        done = subprocess.run(["sh", "-c", script, PROGRAM, os.ttyname(terminal)], start_new_session=True, timeout=60)
        assert b"pinned" in os.read(master, 4096)
        os.close(master)
        os.close(terminal)
        assert (done.returncode, ids()) == (status, left)


def test_a_held_file_can_be_freed_on_a_full_disk(mount, monkeypatch):  # noqa: F811
    disk = mount("tmpfs")
    monkeypatch.setenv("SHELLGUARD_HOME", str(disk / "store"))
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "1")
    (disk / "big").write_bytes(noise(3 * MB))
    guarded(f"rm {disk}/big")
    # This leaves the journal's log with no room of its own.
    shellguard("prune")
    fill(disk)
    shellguard("forget", 1)
    assert shutil.disk_usage(disk).free > 2.5 * MB
