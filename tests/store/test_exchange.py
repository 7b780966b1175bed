import json
import os
import shutil
import threading
import tracemalloc
from pathlib import Path
from wsgiref.simple_server import make_server

import pytest
from dulwich.repo import Repo
from dulwich.server import DictBackend, TCPGitServer
from dulwich.web import make_wsgi_chain

from shellguard.guard import open_context
from shellguard.operations.exporting import export_checkpoints
from shellguard.operations.importing import import_checkpoints
from shellguard.store.exchange.remote import Place, find_place
from tests.store.keeping import sql
from tests.support import PROGRAM, bash, fingerprint, guarded, log, shellguard


@pytest.fixture
def work(home, monkeypatch):
    folder = home / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    bash("mkdir -p lib/empty; echo one > lib/a; echo KEY=sample > .secret; chmod 600 .secret; seq 30 > notes")
    return folder


@pytest.fixture
def emigrate(home, tmp_path, monkeypatch):
    """Moves the working directory elsewhere, and loses the store."""

    def move():
        old, new = Path.cwd(), home / "another machine"
        bash('cp -a "$OLD" "$NEW"', env={**os.environ, "OLD": str(old), "NEW": str(new)})
        monkeypatch.chdir(new)
        shutil.rmtree(old)
        shutil.rmtree(tmp_path / "store")
        return new

    return move


def test_history_is_restored_under_another_root(project, emigrate, tmp_path):
    bash("ln draft.txt out/twin; ln -s /nowhere lib/link; mkfifo lib/pipe; mkdir lib/empty; echo x > $'lib/\\xff\\n'")
    os.setxattr("draft.txt", "user.note", b"\0kept")
    before = fingerprint(project)
    guarded("rm -r lib out draft.txt .secret")
    guarded("git reset -q --hard HEAD~ && git branch -qD side")
    guarded("python -c \"open('settings.conf', 'w').write('fast'); open('new', 'w')\"")
    assert "secrets" in shellguard("export", tmp_path / "history.bundle").stderr
    root = emigrate()
    untouched = fingerprint(root)
    shellguard("import", tmp_path / "history.bundle", "--root", ".")
    assert fingerprint(root) == untouched
    assert [entry["workspace"] for entry in log()] == [str(root)] * 3
    shellguard("rollback", 1)
    shellguard("check")
    assert fingerprint(root.rename(project)) == before


@pytest.mark.parametrize("where", ["history.bundle", "history.git"])
def test_no_git_program_is_needed_and_stock_git_accepts_the_result(work, emigrate, tmp_path, where):
    Repo.init_bare(str(tmp_path / "history.git"), mkdir=True).close()
    before = fingerprint(work)
    guarded("rm -r lib .secret")
    without_git = {**os.environ, "PATH": str(PROGRAM.parent)}
    shellguard("export", tmp_path / where, env=without_git)
    bash(f"git clone -q --mirror {where} mirror; git -C mirror fsck --strict; git -C mirror gc -q", cwd=tmp_path)
    root = emigrate()
    shellguard("import", tmp_path / where, "--root", root, env=without_git)
    assert "1 already here" in shellguard("import", tmp_path / "mirror", "--root", root, env=without_git).stdout
    shellguard("undo")
    assert fingerprint(root) == before


@pytest.fixture(params=["git", "http"])
def url(request, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Repo.init_bare(str(tmp_path / "served.git"), mkdir=True) as repository:
        if request.param == "git":
            server = TCPGitServer(DictBackend({b"/": repository}), "127.0.0.1", 0)
        else:
            server = make_server("127.0.0.1", 0, make_wsgi_chain(DictBackend({"/": repository})))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{request.param}://127.0.0.1:{server.server_address[1]}/"
        server.shutdown()
        server.server_close()


def test_a_remote_gets_secrets_only_when_told_to(work, emigrate, url):
    before = fingerprint(work)
    guarded("rm .secret")
    assert "secrets" in shellguard("export", url, status=1).stderr
    assert "no exported checkpoint" in shellguard("import", url, "--root", ".", status=1).stderr
    shellguard("export", url, "--yes")
    guarded("rm -r lib")
    shellguard("export", url, "--yes")
    root = emigrate()
    shellguard("import", url, "--root", ".")
    shellguard("rollback", 1)
    assert fingerprint(root) == before


def test_large_and_held_files_travel_in_pieces(work, emigrate, tmp_path):
    bash("head -c 40M /dev/urandom > held; truncate -s 17M copied; echo end >> copied")
    before = fingerprint(work)
    guarded("rm held; : > copied")
    assert os.listdir(tmp_path / "store/held")
    place = Place("bundle", str(tmp_path / "history.bundle"))
    tracemalloc.start()
    try:
        with open_context(os.environ, str(work)) as context:
            export_checkpoints(context, place, str(work))
        root = emigrate()
        with open_context(os.environ, str(root)) as context:
            import_checkpoints(context, place, str(root))
        assert tracemalloc.get_traced_memory()[1] < 34 << 20
    finally:
        tracemalloc.stop()
    shellguard("undo")
    assert fingerprint(root) == before


def test_a_snapshot_rebuilds_the_workspace_in_an_empty_folder(work, home, tmp_path):
    before = fingerprint(work)
    shellguard("snapshot")
    shellguard("export", tmp_path / "history.bundle")
    shutil.rmtree(tmp_path / "store")
    (root := home / "empty").mkdir()
    shellguard("import", tmp_path / "history.bundle", "--root", root)
    shellguard("rollback", 1, "--all", cwd=root)
    assert fingerprint(root) == before


def test_what_stays_behind_is_reported_and_does_not_travel(work, home, emigrate, tmp_path):
    (home / "outside").write_text("OUTSIDE")
    guarded("rm ../outside .secret notes lib/a")
    lost = bash("echo one | git hash-object --stdin").strip()
    (tmp_path / "store/store/objects" / lost[:2] / lost[2:]).unlink()
    env = {**os.environ, "SHELLGUARD_EXCLUDE": ".secret"}
    report = json.loads(shellguard("export", tmp_path / "history.bundle", "--json", status=3, env=env).stdout)
    assert [entry["path"] for entry in report["left_out"]] == [f"{home}/outside", f"{work}/.secret", f"{work}/lib/a"]
    sent = bash("git clone -q --mirror history.bundle m; git -C m cat-file --batch-all-objects --batch", cwd=tmp_path)
    assert "OUTSIDE" not in sent and "KEY=sample" not in sent
    root = emigrate()
    shellguard("import", tmp_path / "history.bundle", "--root", ".")
    shellguard("undo", status=3)
    assert sorted(os.listdir(root)) == ["lib", "notes"] and not (home / "outside").exists()


def test_checkpoints_are_chosen_by_id_session_and_folder(work, home, tmp_path):
    remote = tmp_path / "history.git"
    Repo.init_bare(str(remote), mkdir=True).close()
    bash("mkdir ../other ../new; echo x > ../other/x")
    guarded("rm notes", "--session", "first")
    guarded("rm .secret", "--session", "second")
    guarded("rm x", cwd=home / "other")

    def answer(*arguments):
        return json.loads(shellguard(*arguments, "--json").stdout)

    assert answer("export", remote, "--session", "sec")["exported"] == [2]
    assert answer("export", remote)["exported"] == [1, 2]
    assert answer("export", remote, 3)["root"] == str(home / "other")
    assert f"--from {work}" in shellguard("import", remote, "--root", "../new", status=2).stderr
    assert answer("import", remote, 2, "--root", "../new", "--from", work)["imported"] == [{"id": 4, "was": 2}]
    assert "no finished checkpoint 9" in shellguard("export", remote, 9, status=1).stderr


def test_an_undo_stays_linked_to_what_it_took_back(work, emigrate, tmp_path):
    guarded("rm notes")
    shellguard("undo")
    shellguard("export", tmp_path / "history.bundle")
    root = emigrate()
    guarded("rm ../unrelated || touch ../unrelated")
    shellguard("import", tmp_path / "history.bundle", "--root", ".")
    assert json.loads(shellguard("redo", "--json").stdout)["undid"] == [3]
    assert not (root / "notes").exists()
    assert [entry["undone"] for entry in log() if entry["id"] == 2] == [False]


def test_a_bundle_is_private_and_replaces_no_file_unasked(work):
    guarded("rm .secret")
    assert "exists" in shellguard("export", "notes", status=1).stderr
    assert Path("notes").read_text().startswith("1\n")
    shellguard("export", "history.bundle")
    assert os.stat("history.bundle").st_mode & 0o777 == 0o600
    assert "No such file" in shellguard("export", "missing/history.bundle", status=1).stderr
    assert "not a git repository" in shellguard("export", "lib", status=1).stderr


def test_places_are_read_as_git_reads_them(project):
    bash("git remote add backup https://me:password@example.com/history.git")
    assert str(find_place("backup", str(project))) == "https://example.com/history.git"
    assert find_place("me@example.com:history", "/a") == Place("remote", "me@example.com:history")
    assert find_place("at-12:30.bundle", "/a") == Place("bundle", "/a/at-12:30.bundle")
    assert find_place(f"file://{project}", "/a") == Place("repository", str(project))


def test_stock_git_serves_as_a_remote_over_ssh(work, emigrate, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ssh").write_text('#!/bin/bash\nexec bash -c "${@: -1}"\n')
    (tmp_path / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    bash("git init -q --bare history.git; git -C history.git config receive.fsckObjects true", cwd=tmp_path)
    remote, before = f"localhost:{tmp_path}/history.git", fingerprint(work)
    guarded("rm -r lib .secret")
    shellguard("export", remote, "--yes")
    assert "not appear to be" in shellguard("export", remote + "-missing", "--yes", status=1).stderr
    root = emigrate()
    shellguard("import", remote, "--root", ".")
    shellguard("undo")
    assert fingerprint(root) == before


def test_history_keeps_its_order_though_the_clock_was_set_back(work, emigrate, tmp_path):
    for n in range(3):
        guarded(f"echo {n} > notes")
    sql("UPDATE checkpoints SET started = started - 3600 * id")
    shellguard("export", tmp_path / "history.bundle")
    emigrate()
    shellguard("import", tmp_path / "history.bundle", "--root", ".")
    assert [entry["command"] for entry in log()] == [f"echo {n} > notes" for n in (2, 1, 0)]
