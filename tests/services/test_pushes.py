"""Refs of real remotes."""

import base64
import http.server
import os
import subprocess
import sys
import threading

import pytest

from shellguard.analysis.requests import plan_for
from shellguard.operations.selection import Selection
from shellguard.settings import Settings
from shellguard.system.ancestry import HOOK_PREFIX
from tests.support import bash, beginning, fingerprint, shellguard

pytestmark = pytest.mark.usefixtures("saving_effects")
THEIRS = "r update-ref refs/heads/{0} $(r commit-tree -m {1} -p {0} {0}^{{tree}})"


def remote(script):
    return bash('r() { git -C ~/remote.git "$@"; }; ' + script)


@pytest.fixture
def refs(home, monkeypatch):
    """A clone as the working directory. The remote's main has a commit that it has never fetched."""
    bash("""git init -q -b main work; cd work; echo a > a; git add a; git commit -qm a; git tag -am one v1
        git checkout -qb feature; echo b > b; git add b; git commit -qm b; git checkout -q main
        git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git fetch -q
        git branch -qu origin/main
    """)
    monkeypatch.chdir(home / "work")
    return remote(THEIRS.format("main", "theirs") + "; r branch only-there main; r for-each-ref")


@pytest.mark.parametrize(
    "line",
    [
        "git push -f",
        "git push origin +HEAD :feature",
        "git push -d origin v1 only-there",
        "git push --mirror",
        "git push -f --prune ../remote.git 'refs/heads/*'",
        "git checkout -qB feature main && git push -f origin HEAD",
        "git config remote.origin.mirror true; git -c remote.origin.mirror=true push",
    ],
)
def test_what_a_push_overwrote_comes_back(refs, guard, line):
    chosen = Selection(guard.run(line))
    pushed = remote("r gc -q --prune=now; r for-each-ref")
    assert pushed != refs
    assert guard.undo(chosen, effects=True).exit_status == 0
    assert remote("r fsck --no-dangling; r for-each-ref") == refs
    assert guard.redo().exit_status == 0
    assert remote("r for-each-ref") == pushed


def test_saving_writes_nothing_into_the_repository(refs, guard, home):
    before = fingerprint(home / "work")
    assert not guard.begin("git push -f").warnings
    assert fingerprint(home / "work") == before


def test_a_ref_that_has_moved_since_is_kept(refs, guard):
    chosen = Selection(guard.run("git push origin +main :feature"))
    later = remote(THEIRS.format("main", "later") + "; r rev-parse main")
    assert guard.undo(chosen, effects=True).exit_status == 3
    assert remote("r rev-parse main feature") == later + bash("git rev-parse feature")
    assert guard.undo(chosen, effects=True, all=True).exit_status == 0
    assert remote("r for-each-ref") == refs


def test_a_forced_push_that_only_adds_loses_nothing(refs, guard):
    bash("git checkout -q feature; git commit -q --allow-empty -m more")
    number = guard.run("git push -f origin feature")
    with guard.history() as context:
        assert [(e.destructive, e.saved) for e in context.store.journal.get(number).effects] == [(False, True)]


def test_a_shallow_clone_that_is_gone_is_not_needed(refs, guard, home, monkeypatch):
    bash("git clone -q --depth 1 file://$HOME/remote.git ~/shallow; cd ~/shallow; git checkout -q --orphan new")
    monkeypatch.chdir(home / "shallow")
    chosen = Selection(guard.run("git commit -qm new; git push -f origin new:main"))
    monkeypatch.chdir(home)
    remote("rm -rf ~/shallow; r branch -D only-there; r gc -q --prune=now")
    guard.undo(chosen, effects=True)
    assert remote("r fsck --no-dangling; r log --format=%s main") == "theirs\na\n"


def test_a_push_inside_a_script_is_saved(refs, either_way):
    shellguard("run", "--", sys.executable, "-c", "import os; os.system('git push -qf')")
    shellguard("undo", "--effects")
    assert remote("r for-each-ref") == refs


def test_a_hook_does_not_reach_a_host_that_only_the_command_names(refs):
    bash("git remote add far https://example.invalid/a.git")
    lines = ["git push -f far", "git push -f https://example.invalid/b.git", "git push -f --receive-pack=x origin"]
    plans = (plan_for(beginning(line, HOOK_PREFIX + "1"), Settings())[1] for line in lines)
    assert [bool(plan.effects[0].ref) for plan in plans] == [True, False, False]


class _Locked(http.server.BaseHTTPRequestHandler):
    """git's own server, behind a password."""

    def do_GET(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:hunter2").decode():
            self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        env = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "me"}
        env |= {"GIT_PROJECT_ROOT": os.environ["HOME"], "GIT_HTTP_EXPORT_ALL": "1", "PATH": os.environ["PATH"]}
        env["CONTENT_TYPE"] = self.headers["Content-Type"] or ""
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + subprocess.check_output(["git", "http-backend"], input=body, env=env))

    do_POST = do_GET


def test_a_password_in_a_url_is_never_stored_and_never_asked_for(refs, guard):
    with http.server.HTTPServer(("127.0.0.1", 0), _Locked) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/remote.git"
        try:
            chosen = Selection(guard.run(f"git push -f {url} main"))
            assert subprocess.call(["grep", "-rq", "hunter2", os.environ["SHELLGUARD_HOME"]]) == 1
            assert "prompts disabled" in guard.undo(chosen, effects=True).paths[0].reason
            bash(f"git remote add web {url}")
            assert guard.undo(chosen, effects=True).exit_status == 0
        finally:
            server.shutdown()
    assert remote("r for-each-ref") == refs
