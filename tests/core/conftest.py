import os

import pytest

from shellguard.guard import begin, finish
from shellguard.model.labels import Labels
from shellguard.model.request import Outcome, Request
from shellguard.operations import open_history, undo
from shellguard.operations.selection import Selection
from shellguard.resources.files.verdicts import Options
from tests.support import bash


class Guard:
    """The guard in this process, which is many times quicker than starting the program."""

    def begin(self, line, agent=None, session=None, turn=None, **fields):
        labels = Labels(agent, session, turn)
        return begin(Request(line, os.getcwd(), os.environ, os.urandom(8).hex(), os.getpid(), labels, **fields))

    def finish(self, begun):
        return finish(Outcome(begun.token, os.environ, exit=0)).id if begun.token else None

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
