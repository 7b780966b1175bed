"""Builds history in process, and looks into the store, for the tests of retention, collection and check."""

import os
import random
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from shellguard import guard
from shellguard.operations import maintenance, repair
from tests.support import bash, beginning, ending

DAY = 24 * 3600
MB = 1 << 20


@pytest.fixture(autouse=True)
def work(home, monkeypatch):
    """A plain folder to work in, where nothing happens in the background. The store must end up sound for git."""
    monkeypatch.setattr(guard, "start_if_due", lambda *_: None)
    (home / "work").mkdir()
    monkeypatch.chdir(home / "work")
    with mock.patch.dict(os.environ):
        yield home / "work"
    if store().exists():
        git("fsck", "--strict")


def limit(key, value):
    os.environ[f"SHELLGUARD_{key.upper()}"] = str(value)


def store():
    return Path(os.environ["SHELLGUARD_HOME"])


def git(*arguments):
    return subprocess.run(["git", "--git-dir", store() / "store", *arguments], capture_output=True, check=True).stdout


def opened():
    return guard.open_context(dict(os.environ), os.getcwd())


def begin(line):
    return guard.begin(beginning(line))


def finish(begun):
    return guard.finish(ending(begun.token)).id


def run(line, action=None):
    """Guard a line, and give its checkpoint's id. An action stands in for the line, which is quicker than bash."""
    begun = begin(line)
    action() if action else bash(line)
    return finish(begun)


def opaque(line):
    return run("some-build-tool", lambda: bash(line))


def noise(size, seed=0):
    return random.Random(seed).randbytes(int(size))


def destroy(name, data):
    """Save `data` by overwriting a file that holds it."""
    Path(name).write_bytes(data)
    return run(f": > {name}", lambda: Path(name).write_bytes(b""))


def delete(name, data):
    Path(name).write_bytes(data)
    return run(f"rm {name}", Path(name).unlink)


def prune(**options):
    with opened() as context:
        return maintenance.prune(context, **options)


def check(**options):
    with opened() as context:
        return repair.check(context, **options)


def sql(query, *values):
    with opened() as context:
        return context.store.journal._db.execute(query, values).fetchall()


def ids():
    return [i for (i,) in sql("SELECT id FROM checkpoints ORDER BY id")]


def age(days):
    """Let time pass for all history so far."""
    sql("UPDATE checkpoints SET started = started - ?1, ended = ended - ?1", days * DAY)
    sql("UPDATE roots SET used = used - ?", days * DAY)


def before(checkpoint_id, name):
    with opened() as context:
        changes = context.store.journal.changes(checkpoint_id)
    return next(change.before for change in changes if change.path == os.path.abspath(name))


def saved(checkpoint_id, name):
    """The bytes that undo would bring back, or else the gap."""
    state = before(checkpoint_id, name)
    with opened() as context:
        return state.gap or context.store.objects.read(state.content)


def disk_usage():
    return int(bash("du -sk $SHELLGUARD_HOME").split()[0]) * 1024


def stored_files(pattern="store/objects/*/*"):
    return sorted(path for path in store().glob(pattern) if path.is_file())


def is_anywhere(secret):
    """Whether some bytes can be found in the store, plainly or through git. Reading in process would drop locks."""
    found = subprocess.run(["grep", "-rqaF", "-e", secret, store()], check=False).returncode == 0
    return found or secret in git("cat-file", "--batch-all-objects", "--batch")


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0xFF
    path.write_bytes(data)
