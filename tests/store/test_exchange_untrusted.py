"""An export may come from anybody. Invariant 9 of docs/store.md."""

import json
import os
import random
import time

import pytest

from shellguard.errors import ShellguardError
from shellguard.guard import open_context
from shellguard.operations.importing import import_checkpoints
from shellguard.store.content.objects import Batch, blob_key
from shellguard.store.exchange import commits as exchange
from shellguard.store.exchange.manifest import Parcel, write_manifest
from shellguard.store.exchange.remote import Place, send
from shellguard.store.journal.query import Query
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State, encode
from tests.support import bash, fingerprint, shellguard

FILE = State("file", 0o644, size=7, content=blob_key(b"planted"), lines=1)
FOLDER = State("folder", 0o755)


def link(target):
    return State("symlink", 0o777, target=str(target))


@pytest.fixture
def root(home, monkeypatch):
    bash("mkdir root outside; echo precious > outside/file")
    monkeypatch.chdir(home / "root")
    outside = fingerprint(home / "outside")
    yield home / "root"
    assert fingerprint(home / "outside") == outside
    assert (home / "outside/file").stat().st_nlink == 1


@pytest.fixture
def forge(tmp_path, monkeypatch):
    """Writes a bundle with a checkpoint for each dict, which overrides fields of a sound manifest."""

    def write(*overrides):
        with open_context({**os.environ, "SHELLGUARD_HOME": str(tmp_path / "forger")}, "/") as context:
            with Batch(context.store.objects) as batch:
                batch.add(b"planted")
                batch.commit()
            packer = exchange.Packer(context.store.objects)
            for number, fields in enumerate(overrides, 1):
                checkpoint = Checkpoint(number, "command", "done", "rm", "/w", "/w", time.time() - 100 + number)
                parcel = Parcel("/w", checkpoint, [Change("/w/a", FILE, None)], {}, {}, {})
                manifest = json.dumps(json.loads(write_manifest(parcel)) | fields).encode()
                monkeypatch.setattr(exchange, "write_manifest", lambda _, manifest=manifest: manifest)
                packer.add(parcel)
            send(Place("bundle", str(tmp_path / "forged.bundle")), packer.refs, packer.objects)
        return tmp_path / "forged.bundle"

    return write


def changes(*rows):
    return {"changes": [(path, encode(before), encode(after), "named") for path, before, after in rows]}


def deleted(*pairs):
    return changes(*((path, state, None) for path, state in pairs))


def take_in(bundle, root):
    with open_context(os.environ, str(root)) as context:
        return import_checkpoints(context, Place("bundle", str(bundle)), str(root))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        *(
            (deleted((path, FILE)), "leave the root")
            for path in ("../outside/x", "a/../../x", "/x", "a//b", ".", "a\0")
        ),
        (deleted(("", link("../outside"))), "the root"),
        (deleted(("a", FILE), ("a", FOLDER)), "twice"),
        (deleted(("a", link("../outside")), ("a/x", FILE)), "no folder"),
        (deleted(("a", FILE._replace(content="H/../../../home/outside/file"))), "misnamed"),
        (deleted(("a", FILE._replace(content="0" * 40))), "damaged"),
        (deleted(("a", FILE._replace(size=3))), "size"),
        (deleted(("a", FILE._replace(size=1 << 50))), "room"),
        (deleted(("a", FILE._replace(mtime_ns=1 << 70))), "out of range"),
        ({"snapshot": [("", encode(FOLDER)), ("a/b", encode(FILE))]}, "not a tree"),
        ({"workspace": "../outside"}, "leave the root"),
        ({"state": "running"}, "running"),
        ({"started": 4e9}, "future"),
        ({"started": float("nan")}, "future"),
        ({"format": 2}, "newer shellguard"),
        ({"changes": 7}, "malformed"),
    ],
)
def test_one_bad_checkpoint_rejects_the_whole_import(root, forge, fields, reason):
    with pytest.raises(ShellguardError, match=reason):
        take_in(forge({}, fields), root)
    with open_context(os.environ, str(root)) as context:
        assert context.store.journal.find(Query()) == []
        assert os.listdir(context.store.objects.scratch_folder) == []


def test_nothing_is_written_into_the_store(root, forge, tmp_path):
    with pytest.raises(ShellguardError, match="into the store"):
        take_in(forge(deleted(("store/format", FILE))), tmp_path)


@pytest.mark.parametrize("made_by", ["the user", "another checkpoint", "the same checkpoint"])
@pytest.mark.parametrize("name", ["door", ".git"])
def test_a_symlink_leads_no_restore_out_of_the_root(root, home, forge, made_by, name):
    precious = FILE._replace(size=9, content=blob_key(b"precious\n"), gap="large")
    through = [(f"{name}/new", FILE, None), (f"{name}/file", None, precious), (f"{name}/refs/heads/x", FILE, None)]
    door = (name, link(home / "outside"), None)
    if made_by == "the user":
        os.symlink(home / "outside", name)
    checkpoints = {
        "the user": [changes(*through)],
        "another checkpoint": [changes(*through), changes(door)],
        "the same checkpoint": [changes((name, door[1], FOLDER), through[1])],
    }
    take_in(forge(*checkpoints[made_by]), root)
    for command in (["undo", "--all"], ["undo", "--all"], ["redo"], ["rollback", 1, "--all"]):
        done = shellguard(*command, status=None)
        assert done.returncode in (0, 1, 3) and "bug" not in done.stderr
    assert os.listdir(home / "outside") == ["file"]


def test_owners_setuid_capabilities_devices_and_inodes_do_not_come_along(root, home, forge):
    victim = (home / "outside/file").stat()
    xattrs = (("security.capability", b"\0\0\0\2" + b"\xff" * 16), ("trusted.x", b""), ("user.note", b"kept"))
    program = FILE._replace(mode=0o6755, uid=4242, gid=4242, xattrs=xattrs)
    twin = FILE._replace(device=victim.st_dev, inode=victim.st_ino, links=2)
    take_in(forge(deleted(("program", program), ("twin", twin), ("disk", State("device", 0o666)))), root)
    shellguard("undo", status=3)
    info = os.stat("program")
    assert (info.st_mode & 0o7777, info.st_uid, info.st_gid) == (0o755, os.geteuid(), os.getegid())
    assert [name for name in os.listxattr("program") if name != "security.selinux"] == ["user.note"]
    assert sorted(os.listdir()) == ["program", "twin"]


def test_git_hooks_are_pointed_out(root, forge):
    assert "hooks" in take_in(forge(deleted((".git/hooks/pre-commit", FILE))), root).warnings[0]


def test_old_history_does_not_expire_on_arrival(root, forge):
    assert "pinned" in take_in(forge({"started": 1e9, "ended": 1e9}), root).warnings[0]
    assert shellguard("prune") and shellguard("undo") and (root / "a").read_text() == "planted"


def test_a_damaged_bundle_gives_an_error_or_the_right_content(root, forge, tmp_path):
    sound, chance = forge({}).read_bytes(), random.Random(8)
    damaged = [b"", b"hello", *(sound[: chance.randrange(len(sound))] for _ in range(15))]
    for at in chance.sample(range(len(sound)), 60):
        damaged.append(sound[:at] + bytes([sound[at] ^ 1 << chance.randrange(8)]) + sound[at + 1 :])
    rejected = 0
    for data in damaged:
        (tmp_path / "damaged.bundle").write_bytes(data)
        try:
            take_in(tmp_path / "damaged.bundle", root)
        except ShellguardError as error:
            assert "damaged.bundle" in error.message
            rejected += 1
    # Only the name of the ref, and the version, can change without harm.
    assert rejected > 60
    with open_context(os.environ, str(root)) as context:
        assert [change.before.content for change in context.store.journal.changes(1)] in ([], [FILE.content])
