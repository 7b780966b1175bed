"""Who is let in, what bad requests get, and how `ui` starts."""

import json
import os
import subprocess
import sys

import psutil

from tests.support import guarded, log, shellguard, wait_until
from tests.web.support import Server


def test_only_the_token_from_this_origin_gets_in(server, project):
    guarded("rm draft.txt")
    restore, body = f"{server.path}api/restore", json.dumps({"ids": [1]})
    for path in ("/", "/main.js", "/events", "/api/restore", server.path[:-2] + "/", "/%C3%A9/"):
        assert server.request("GET", path)[0] == server.request("POST", path, body)[0] == 403
    for origin in ("http://example.com", "null", f"http://127.0.0.1:{server.port + 1}"):
        assert server.request("POST", restore, body, Origin=origin)[0] == 403
    for host in (f"example.com:{server.port}", "localhost.example.com", ""):
        assert server.request("POST", restore, body, Host=host)[0] == 403
    assert server.request("GET", restore)[0] in (404, 405)
    assert server.request("GET", server.path + "../app.py")[0] == 404
    assert not (project / "draft.txt").exists()

    status, headers, _ = server.request("POST", restore, body, Origin=f"http://127.0.0.1:{server.port}")
    assert (status, (project / "draft.txt").read_text()) == (200, "draft\n")
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [one.laddr for one in sockets if one.status == "LISTEN"] == [("127.0.0.1", server.port)]


def test_bad_requests_get_a_clear_answer(server, tmp_path):
    for body in (b"", b"[]", b"\xff", b"[" * 100_000):
        assert server.request("POST", f"{server.path}api/timeline", body)[0] == 400
    for question in ({"text": 1}, {"text": "\ud800"}, {"since": 2**70}, {"since": True}, {"workspace": "zz"}):
        assert "no valid" in server.ask("timeline", 400, **question)["error"]
    assert "no valid ids" in server.ask("preview", 400)["error"]
    assert "from its preview" in server.ask("restore", 400, agent="claude")["error"]
    assert "no checkpoint 7" in server.ask("diff", 409, ids=[7])["error"]
    assert server.ask("unknown", 404)["error"]
    assert not (tmp_path / "store/bugs.log").exists()


def test_a_restore_is_a_persons_even_if_an_agent_started_the_server(project):
    guarded("rm draft.txt", "--agent", "codex", "--session", "theirs")
    marks = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "own", "SHELLGUARD_TURN": "3"}
    with Server("--no-browser", env={**os.environ, **marks}) as server:
        server.ask("restore", ids=server.ask("preview", agent="codex")["ids"])
    newest = log()[0]
    assert [newest[name] for name in ("undid", "agent", "session", "turn")] == [[1], None, None, None]


def test_the_browser_gets_an_address_that_works_once(project, tmp_path):
    opener, opened = tmp_path / "browser", tmp_path / "opened"
    opener.write_text('#!/bin/sh\necho "$1" > "$OPENED"\n')
    opener.chmod(0o755)
    with Server(env={**os.environ, "BROWSER": str(opener), "OPENED": str(opened)}) as server:
        ticket = "/" + wait_until(lambda: opened.exists() and opened.read_text()).strip().rpartition("/")[2]
        assert ticket not in server.path
        status, headers, _ = server.request("GET", ticket)
        assert (status, headers["Location"]) == (303, server.path)
        assert server.request("GET", ticket)[0] == 403


def test_a_busy_port_is_named(server):
    message = shellguard("ui", "--no-browser", "--port", server.port, status=1).stderr
    assert f"cannot listen on port {server.port}" in message


def test_without_the_extra_it_says_how_to_install_from_the_checkout():
    script = "import sys; sys.modules['uvicorn'] = None; from shellguard.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "ui"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs the ui extra" in done.stderr
    assert "-m pip install" in done.stderr and "[ui]'" in done.stderr
    assert "Traceback" not in done.stderr
