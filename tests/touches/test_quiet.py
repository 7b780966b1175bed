"""Scratch files, caches and tools' own state stay out of the log, and a long command stays small."""

import os

import pytest

from shellguard import guard
from shellguard.capture.touches import seen
from shellguard.model.touch import Touch
from tests.deep.support import changed, checkpoints
from tests.support import bash, beginning, ending, shellguard
from tests.touches.support import python

OLDER = """
cd; mkdir -p .npm/_logs .local/state/tool $XDG_CACHE_HOME/models
for file in .python_history .viminfo .npm/_logs/old .local/state/tool/seen $XDG_CACHE_HOME/models/weights $TMPDIR/old
do echo old > $file; done
"""
TEMPORARY, CACHE = "os.environ['TMPDIR']", "os.environ['XDG_CACHE_HOME']"
ROUTINE = {
    "temporary files": "import tempfile; open(tempfile.mkdtemp() + '/a', 'w'); os.remove(tempfile.mkstemp()[1])",
    "an unpacked file with an old date": f"p = {TEMPORARY} + '/a'; open(p, 'w'); os.utime(p, (1, 1)); os.remove(p)",
    "a cache that is filled": f"open({CACHE} + '/models/new', 'w'); open({CACHE} + '/models/weights', 'a').write('x')",
    "a history that is replaced": "open('.python_history-1.tmp', 'w').write('new')\n"
    "os.rename('.python_history-1.tmp', '.python_history')",
    "state that is removed and made again": "os.remove('.viminfo'); open('.viminfo', 'w').write('new')",
    "state that is rewritten": "open('.local/state/tool/seen', 'w').write('new')",
    "logs that are rotated": "os.remove('.npm/_logs/old'); open('.npm/_logs/new', 'w')",
}
LOSSES = {
    "../tmp/old": f"os.remove({TEMPORARY} + '/old')",
    "../cache/models/weights": f"open({CACHE} + '/models/weights', 'w').write('untrained')",
    ".python_history": "open('.python_history', 'w')",
    ".local/state/tool/seen": "os.remove('.local/state/tool/seen')",
}


@pytest.mark.parametrize("code", ROUTINE.values(), ids=ROUTINE)
def test_routine_makes_no_checkpoint(project, code):
    bash(OLDER)
    assert (python(code).stderr, checkpoints()) == ("", [])


@pytest.mark.parametrize("path", LOSSES)
def test_the_loss_of_an_older_file_is_recorded_even_there(home, project, path):
    bash(OLDER)
    python(LOSSES[path])
    assert changed() == [path]
    shellguard("undo")
    assert (home / path).read_text() == "old\n"


def make(tracker, path):
    tracker.touch([Touch("put", str(path))], os.getpid(), force=False)
    path.write_text("new")


def test_files_that_come_and_go_are_forgotten(project, monkeypatch):
    monkeypatch.setattr(seen, "_SWEEP_AFTER", 20)
    monkeypatch.setenv("SHELLGUARD_PRELOAD", "false")
    tracker = guard.track(token := guard.begin(beginning("./server")).token, os.environ)
    make(tracker, project / "stays")
    for number in range(300):
        make(tracker, project / f"{number}.tmp")
        (project / f"{number}.tmp").unlink()
        tracker.flush()
        tracker.tidy()
    with guard.open_context(os.environ, "/") as context:
        assert len(context.store.journal.saved(1)) < 50
    tracker.end(())
    guard.finish(ending(token))
    assert changed() == ["project/stays"]


def test_past_the_limit_only_older_files_are_recorded(home, documents, monkeypatch):
    monkeypatch.setattr(seen, "MOST_PATHS", 3)
    monkeypatch.setenv("SHELLGUARD_PRELOAD", "false")
    tracker = guard.track(token := guard.begin(beginning("./server")).token, os.environ)
    for path in (*(home / name for name in "abcde"), documents / "report.txt"):
        make(tracker, path)
    tracker.end(())
    guard.finish(ending(token))
    assert (tracker.seen.has_overflowed, changed()) == (True, ["a", "b", "c", "documents/report.txt"])


def test_what_an_install_adds_is_not_copied_and_yet_undone_exactly(project, tmp_path):
    code = "os.makedirs('project/node_modules/a'); os.chdir('project/node_modules/a')\n"
    python(code + "for name in 'abc': open(name, 'wb').write(os.urandom(1_000_000))")
    assert sum(path.stat().st_size for path in (tmp_path / "store/store").rglob("*")) < 1_000_000
    bash("touch node_modules/a/a; echo patch >> node_modules/a/b")
    shellguard("undo", status=3)
    assert os.listdir("node_modules/a") == ["b"]
    shellguard("redo")
    assert (project / "node_modules/a/c").stat().st_size == 1_000_000
