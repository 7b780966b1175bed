"""What comes back besides the bytes: the file itself, its holes and its date."""

import os
import socket
from pathlib import Path

import pytest

from shellguard.operations.selection import Selection
from tests.support import bash, fingerprint, shellguard


def test_a_held_file_goes_back_itself_however_often(home, guard):
    bash("head -c 17M /dev/urandom > big")
    facts = "stat -c '%i %h %a %Y' big; cksum big"
    before = bash(facts)
    guard.run("rm big")
    for _ in range(2):
        assert guard.undo().exit_status == 0
        assert bash(facts) == before
        assert not bash("find $SHELLGUARD_HOME -size +9M")
        assert guard.redo().exit_status == 0
    guard.undo()
    bash("echo more >> big")
    shellguard("check")


@pytest.mark.parametrize(("megabytes", "line"), [(12, "rm image"), (12, ": > image"), (40, ": > image")])
def test_a_sparse_file_stays_sparse(home, guard, megabytes, line):
    with open("image", "wb") as file:
        for number in range(megabytes):
            file.seek(number * 2**20 + number)
            file.write(b"x")
        file.truncate(megabytes * 2**20)
    before = bash("cksum image")
    guard.run(line)
    guard.undo()
    assert bash("cksum image") == before
    assert all(int(size) < 4000 for size in bash("du -sk image $SHELLGUARD_HOME | cut -f1").split())
    shellguard("check")


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_all_removes_a_socket_once_nobody_listens(project, guard, kind):
    before, begun = fingerprint(project), guard.begin("rm draft.txt")
    os.unlink("draft.txt")
    with socket.socket(socket.AF_UNIX, kind) as server:
        server.bind("draft.txt")
        checkpoint = Selection(guard.finish(begun))
        assert guard.undo(checkpoint, all=True).exit_status == 3
    assert [entry.remedy for entry in guard.undo(checkpoint).paths] == ["all"]
    assert guard.undo(checkpoint, all=True).exit_status == 0
    assert fingerprint(project) == before


@pytest.mark.parametrize("line", ["touch -d 2020-01-01 $p", "touch -t 202001010000 $p; chmod 700 $p", "touch -r / $p"])
@pytest.mark.parametrize("path", ["draft.txt", "lib"])
def test_a_date_set_on_purpose_comes_back(project, guard, line, path):
    os.utime(path, (0, 10**9))
    guard.run("rm HISTORY")
    guard.run(line.replace("$p", path))
    chosen = os.stat(path).st_mtime
    for restore, date in ((guard.undo, 10**9), (guard.redo, chosen), (guard.undo, 10**9)):
        assert restore().exit_status == 0
        assert os.stat(path).st_mtime == date
    assert not os.path.exists("HISTORY")


def test_a_file_edited_since_keeps_its_new_date(project, guard):
    assert guard.run("touch draft.txt") is None
    guard.run("touch -d 2020-01-01 draft.txt")
    Path("draft.txt").write_text("mine")
    edited = os.stat("draft.txt").st_mtime_ns
    assert guard.undo().exit_status == 0
    assert os.stat("draft.txt").st_mtime_ns == edited
