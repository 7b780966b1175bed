import json
import os

from tests.store.keeping import MB, delete, destroy, disk_usage, noise, opaque, stored_files, work  # noqa: F401
from tests.support import bash, shellguard


def status():
    return json.loads(shellguard("status", "--json").stdout)


def test_an_empty_store():
    assert "no history yet" in shellguard("status").stdout
    assert status()["projects"] == []


def test_size_by_project_against_the_caps(home, monkeypatch):
    shellguard("pin", destroy("f", noise(MB)))
    destroy("f", b"small")
    other = home / os.fsdecode(b"odd\xff\x1b[2J")
    other.mkdir()
    monkeypatch.chdir(other)
    held = delete("video", noise(17 * MB))
    monkeypatch.chdir(home)
    other.rmdir()
    found = status()
    assert [(p["bytes"] // MB, p["checkpoints"], p["pinned"], p["exists"]) for p in found["projects"]] == [
        (17, 1, 0, False),
        (1, 2, 1, True),
    ]
    assert abs(found["bytes"] - disk_usage()) < MB / 10
    assert found["limits"]["max_total_bytes"] == 2048 * MB
    text = shellguard("status").stdout
    assert f"shellguard forget {held}" in text
    assert "odd\\xff\\x1b[2J (folder gone)" in text
    assert "never saved whole" in text


def test_a_link_costs_nothing_while_the_file_has_its_own_name():
    bash("git init -q; head -c 2000000 /dev/urandom > big; git add big; rm big")
    opaque("true")
    assert stored_files("held/*")
    assert status()["parts"]["held"] == 0
    bash("rm -rf .git")
    assert status()["parts"]["held"] > MB


def test_it_tells_what_is_not_protected(monkeypatch):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", "*.pem")
    bash("mkdir node_modules; echo key > id.pem; echo a > a")
    opaque("true")
    text = shellguard("status").stdout
    assert "id.pem (excluded by the settings), node_modules (a rebuildable folder)" in text
    stored_files()[0].unlink()
    monkeypatch.setenv("SHELLGUARD_ENABLED", "false")
    text = shellguard("status").stdout
    assert "nothing is protected" in text
    assert "1 saved file missing" in text


def test_it_tells_how_far_back_deleted_files_reach():
    destroy("edited", b"not deleted")
    assert status()["projects"][0]["deleted"] is None
    _, first, _ = (delete(name, name.encode()) for name in ("back", "first", "second"))
    shellguard("undo", "back")
    (project,) = status()["projects"]
    assert (project["deleted"]["files"], project["deleted"]["checkpoint"]) == (2, first)
    assert project["oldest"] < project["deleted"]["oldest"] < project["newest"]
    assert "2 files from here can come back" in shellguard("status").stdout
    shellguard("forget", "first")
    assert status()["projects"][0]["deleted"]["checkpoint"] == first + 1
