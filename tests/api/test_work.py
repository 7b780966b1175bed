import asyncio
import os
import shutil
import stat
import subprocess

import pytest

from shellguard import EditFailed, Guard, UsageError
from shellguard.model.request import MAX_EDIT_BYTES
from tests.support import fingerprint


def test_with_nothing_named_the_workspace_is_saved(guard, project):
    before = fingerprint(project)
    with pytest.raises(KeyError), guard.protect(description="tidy up") as work:
        shutil.rmtree("lib")
        (project / "new.txt").write_text("new")
        raise KeyError
    assert [(c.command, c.exit, c.coverage) for c in guard.log()] == [("tidy up", 1, "workspace")]
    assert guard.undo(work.checkpoint).complete and fingerprint(project) == before


def test_named_paths_are_saved_anywhere(guard, home):
    (home / "real, odd").write_text("old")
    (home / "link").symlink_to("real, odd")
    before = fingerprint(home)

    async def change():
        async with guard.protect(paths=["../link", home / "new/deep/file", "lib"]) as work:
            (home / "link").write_text("new")
            (home / "new/deep").mkdir(parents=True)
            (home / "new/deep/file").write_text("new")
            shutil.rmtree("lib")
        return work

    assert guard.undo(asyncio.run(change()).checkpoint).complete and fingerprint(home) == before


def test_a_host_may_run_the_line_itself(guard, project):
    with guard.protect("rm draft.txt; exit 5") as work:
        work.exit = subprocess.call(["bash", "-c", "rm draft.txt; exit 5"], env=work.env)
    assert [(c.id, c.exit, c.coverage) for c in guard.log()] == [(work.checkpoint, 5, "complete")]
    with pytest.raises(UsageError), work:
        pass


def test_edits_and_writes_are_checkpoints(guard, project):
    before = fingerprint(project)
    first = guard.edit("settings.conf", [("slow", "fast")])
    guard.write(".secret", b"\0\xff binary")
    assert guard.write("settings.conf", "speed = fast\n") is None
    assert (project / ".secret").read_bytes() == b"\0\xff binary"
    assert [(c.kind, c.agent, c.state) for c in guard.log()] == [("edit", "host", "done")] * 2
    guard.rollback(first)
    assert fingerprint(project) == before


def test_new_files_get_the_hosts_umask(guard, project):
    previous = os.umask(0o027)
    try:
        guard.write("made/new.txt", "text")
    finally:
        os.umask(previous)
    assert [stat.S_IMODE(os.stat(path).st_mode) for path in ("made", "made/new.txt")] == [0o750, 0o640]


def test_a_check_runs_in_the_host_and_its_failure_puts_all_back(guard, project):
    assert guard.write("a.txt", "a", verify=f"test $PPID = {os.getpid()}")
    before = fingerprint(project)
    with pytest.raises(EditFailed, match="status 7; the edit was rolled back") as failure:
        guard.edit("settings.conf", [("slow", "fast")], verify="cat settings.conf; $(echo touch) litter; exit 7")
    assert failure.value.hints == ("it printed: speed = fast",)
    with pytest.raises(EditFailed, match="did not end"):
        guard.write("made/new.txt", "text", verify="sleep 300", timeout=0.1)
    assert fingerprint(project) == before
    assert [c.state for c in guard.log() if c.kind == "edit"] == ["rolled-back", "rolled-back", "done"]


def test_a_bad_edit_changes_nothing(guard, project):
    before = fingerprint(project)
    with pytest.raises(EditFailed, match="matches nothing"):
        guard.edit("settings.conf", [("slow", "fast"), ("absent", "x")])
    with pytest.raises(EditFailed, match="empty"):
        guard.write("settings.conf", "")
    with pytest.raises(EditFailed, match=f"over {MAX_EDIT_BYTES >> 20} MB") as failure:
        guard.write("settings.conf", bytes(MAX_EDIT_BYTES + 1))
    assert "protect" in failure.value.hints[0]
    assert fingerprint(project) == before and all(c.state != "running" for c in guard.log())


@pytest.mark.parametrize("replacements", [[], ("ab", "cd"), [{"old": "a", "new": "b"}], [("a", 1)], {"ab": "c"}])
def test_replacements_must_be_pairs(project, replacements):
    with pytest.raises(UsageError):
        Guard().edit("settings.conf", replacements)
