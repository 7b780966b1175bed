"""The user may remove the store at any moment. What follows a command must not bring it back, or a part of it."""

import itertools
import os
import shutil
import sys
from contextlib import suppress

import pytest

from shellguard import guard
from shellguard.capture.touches.saver import CheckpointGone
from shellguard.errors import ShellguardError
from shellguard.model.touch import Touch
from shellguard.operations import background
from shellguard.resident.catching_up import catch_up
from shellguard.resident.chores import Chores
from shellguard.settings import Settings
from shellguard.system.backlog import BACKLOG
from tests.store.test_faults import world  # noqa: F401
from tests.support import bash, beginning, ending

pytestmark = pytest.mark.usefixtures("no_library")


def touch(world):  # noqa: F811
    guard.track("token", world.env).touch([Touch("write", str(world.work / "notes"))], os.getpid(), force=True)


WORKERS = {
    "finish": lambda it: guard.finish(ending("token", cwd=str(it.work), env=it.env)),
    "first touch": touch,
    "catching up": lambda it: catch_up(str(it.store), is_quiet=True),
    "chores": lambda it: Chores(str(it.store), lambda: False)._one_round(it.env),
    "upkeep": lambda it: background._work(str(it.store), Settings(min_free_mb=0)),
}


def is_removed_during(work, store, step):
    """Moves the store away just before the work's Nth call into the system, if it makes that many."""
    calls, away = itertools.count(), store.with_name("away")

    def look(_, event, called):
        if event == "c_call" and called in (os.stat, os.open, os.mkdir) and next(calls) == step:
            store.rename(away)

    if not (pid := os.fork()):
        status = 1
        try:
            sys.setprofile(look)
            with suppress(ShellguardError, CheckpointGone, OSError):
                work()
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(pid, 0)[1] == 0
    return away.exists()


@pytest.mark.parametrize("worker", WORKERS)
def test_a_store_that_is_removed_stays_away(world, monkeypatch, worker):  # noqa: F811
    monkeypatch.setattr(BACKLOG, "is_kept", True)
    guard.begin(beginning("echo new > old", "token", cwd=str(world.work), env=world.env))
    bash("echo new > old", cwd=world.work)
    template = world.folder / "template"
    shutil.copytree(world.store, template)
    for step in itertools.count():
        if not is_removed_during(lambda: WORKERS[worker](world), world.store, step):
            assert step > 5
            break
        assert not world.store.exists(), step
        shutil.rmtree(world.folder / "away")
        shutil.copytree(template, world.store)
