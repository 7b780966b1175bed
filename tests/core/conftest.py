import os

import pytest

from shellguard.guard import begin, finish
from shellguard.operations import open_history, undo
from shellguard.operations.selection import Selection
from shellguard.resources.files.verdicts import Options
from tests.support import bash, beginning, ending


class Guard:
    """The guard in this process, which is many times quicker than starting the program."""

    def begin(self, line, **fields):
        return begin(beginning(line, **fields))

    def finish(self, begun):
        return finish(ending(begun.token)).id if begun.token else None

    def run(self, line, meanwhile="", **fields):
        begun = self.begin(line, **fields)
        bash("set +e\n" + line, check=False)
        if meanwhile:
            bash(meanwhile)
        return self.finish(begun)

    def history(self):
        return open_history(os.environ, os.environ["HOME"])

    def undo(self, selection=None, **options):
        with self.history() as context:
            return undo.undo(context, selection or Selection(), os.environ["HOME"], Options(**options))

    def rollback(self, checkpoint_id, **options):
        with self.history() as context:
            return undo.rollback(context, Selection(checkpoint_id), os.environ["HOME"], Options(**options))

    def redo(self):
        with self.history() as context:
            return undo.redo(context, os.environ["HOME"])


@pytest.fixture
def guard():
    return Guard()


@pytest.fixture(params=["walk", "watcher"])
def either_snapshot(request, monkeypatch):
    from shellguard.capture.watch import WATCHERS

    monkeypatch.setattr(WATCHERS, "enabled", request.param == "watcher")
