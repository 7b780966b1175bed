import asyncio
import dataclasses
import json
import os
import threading

import pytest

from shellguard import Guard, NothingToDo, Target, UsageError
from tests.support import fingerprint, guarded, log, shellguard


def test_results_mirror_the_json_and_are_frozen(guard, project):
    guard.run("echo more >> draft.txt; test -e never && git push")
    (ours,), (theirs,) = guard.log(), log()
    mirrored = {**dataclasses.asdict(ours), "time": ours.time.isoformat(timespec="milliseconds")}
    for change in theirs["changes"]:
        del change["author"]
    theirs["remaining"] = [entry.get("path", entry) for entry in theirs["remaining"]]
    assert json.loads(json.dumps(mirrored)) == {key: theirs[key] for key in mirrored}
    with pytest.raises(dataclasses.FrozenInstanceError):
        ours.id = 0
    restore = guard.undo(dry_run=True)
    assert (restore.id, restore.complete, restore.effects) == (None, False, ours.effects) and hash(restore)


def test_a_name_that_is_not_utf8_comes_back_exact(guard, project):
    path = project / os.fsdecode(b"caf\xe9")
    path.write_text("x")
    assert guard.explain(["rm", path]).targets == (Target(path=str(path), action="delete", recursive=False),)
    guard.run(["rm", path])
    assert guard.log(path)[0].changes[0].path == guard.undo(paths=path).paths[0].path == str(path)
    assert guard.inbox()[0].paths == (str(path),)


def test_show_diff_rollback_and_redo(guard, project):
    first = guard.run("echo one > draft.txt").checkpoint
    guard.run("echo two > draft.txt")
    assert guard.show(first).endswith("-draft\n+one\n") and guard.diff(first).endswith("-draft\n+two\n")
    assert len(guard.rollback(first).undid) == 2 and (project / "draft.txt").read_text() == "draft\n"
    assert guard.redo().complete and (project / "draft.txt").read_text() == "two\n"
    with pytest.raises(UsageError):
        guard.undo("draft.txt")


def test_a_turn_keeps_its_workspace_and_is_undone_whole(guard, project, home, monkeypatch):
    before = fingerprint(project)
    turn = guard.start_turn("10")
    monkeypatch.chdir(home)
    turn.run("rm draft.txt")
    turn.run("git init -q inner", cwd="lib")
    turn.run("$(echo touch) ../../made", cwd="lib/inner")
    assert {(c.turn, c.workspace) for c in turn.log()} == {("10", str(project))}
    # A turn that changed nothing is not taken for a prefix of another.
    with pytest.raises(NothingToDo):
        guard.undo(turn="1")
    assert len(guard.undo(turn=turn.turn).undid) == 3 and fingerprint(project) == before


def test_a_bare_undo_keeps_to_its_own_session(guard, project):
    other = dataclasses.replace(guard, session="s2")
    own = guard.run("rm draft.txt").checkpoint
    other.run("rm HISTORY")
    assert guard.undo().undid == (own,) and guard.log(limit=1)[0].session == "s1"
    with pytest.raises(NothingToDo):
        guard.undo()


def test_the_inbox_tells_once(guard, project):
    guard.run("rm draft.txt")
    shellguard("undo")
    (notice,) = guard.inbox(keep=True)
    assert notice.commands == ("rm draft.txt",) and "draft.txt" in notice.text
    assert (guard.inbox(), guard.inbox()) == ((notice,), ())
    with pytest.raises(UsageError):
        Guard().inbox()


def test_events_come_once_each_as_checkpoints_end(guard, project, home):
    guard.run("rm HISTORY")
    with guard.protect(paths="draft.txt") as slow:
        events = guard.events()
        os.remove("draft.txt")
        quick = guard.start_turn("t").run("rm settings.conf").checkpoint
        guard.run("touch elsewhere", cwd=home)
        assert [event.checkpoint.id for event in events.poll()] == [quick]
    assert [(event.kind, event.checkpoint.id) for event in events.poll()] == [("checkpoint", slow.checkpoint)]
    shellguard("undo", quick)
    restore = next(events)
    assert restore.kind == "restore" and [(c.turn, c.undone) for c in restore.commands] == [("t", True)]
    assert events.poll() == () and len(guard.events(after=0, everywhere=True).poll()) == 5
    threading.Timer(0.05, events.close).start()
    assert list(events) == []


def test_a_task_hears_of_another_process(served):
    async def listen():
        events = served.events()
        command = asyncio.create_task(asyncio.to_thread(guarded, "rm draft.txt"))
        return (await asyncio.gather(anext(aiter(events)), command))[0]

    assert asyncio.run(listen()).checkpoint.command == "rm draft.txt"
