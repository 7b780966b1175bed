"""Keys of a real Redis server."""

import json
import os
import subprocess
import sys

import pytest

from shellguard.capture.touches.library import SHIPPED
from shellguard.runner.launchers.deep import unavailable_reason
from tests.services.own_redis import contents, redis_server, stock
from tests.support import bash, guarded, log, shellguard
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("saving_effects")
needs_library = pytest.mark.skipif(not os.path.exists(SHIPPED), reason="the preload library is not built")
# Says the words of its second argument to the server at its first, as no known client does.
SUITE = """import socket, sys
place = sys.argv[1]
server = socket.socket(socket.AF_INET if place.isdigit() else socket.AF_UNIX)
server.connect(("127.0.0.1", int(place)) if place.isdigit() else place)
server.sendall(sys.argv[2].encode() + b"\\r\\nquit\\r\\n")
server.makefile().read()"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("r")) as client:
        yield client


@pytest.fixture
def full(server):
    return stock(server)


@pytest.fixture
def cli(server):
    return f"redis-cli -p {server.port}"


@pytest.fixture
def locked(server, full):
    """Gives the function that takes the password off again."""
    server.config_set("requirepass", "hunter2")
    server.connection_pool.disconnect()

    def unlock():
        bash(f"REDISCLI_AUTH=hunter2 redis-cli -p {server.port} config set requirepass ''")

    yield unlock
    unlock()


def flags():
    return [(effect["destructive"], effect["saved"]) for effect in log()[0]["effects"]]


def suite(place, words, *options, **more):
    return shellguard("run", *options, "--", sys.executable, "-c", SUITE, place, words, **more)


def test_a_flush_is_undone_and_redone(server, full, cli, guard):
    guard.run(f"{cli} flushall")
    assert guard.undo(effects=True).exit_status == 0
    assert contents(server) == full
    assert guard.redo().exit_status == 0
    assert server.keys() == []


def test_later_writes_stay_and_conflicts_are_kept(server, full, cli, guard):
    guard.run(f"{cli} mset count 8 made 1; {cli} del jobs; {cli} persist session")
    server.mset({"count": 9, "later": 1})
    assert guard.undo(effects=True).exit_status == 3
    assert server.mget("count", "made", "later") == [b"9", None, b"1"]
    assert guard.undo(effects=True, all=True).exit_status == 0
    assert server.delete("later") and contents(server) == full


def test_a_key_whose_time_is_over_stays_gone(server, full, cli, guard, monkeypatch):
    guard.run(f"{cli} del session count")
    monkeypatch.setattr("shellguard.resources.keyspace.time.time_ns", lambda: 2**62)
    assert guard.undo(effects=True).exit_status == 0
    assert server.mget("count", "session") == [b"7", None]


def test_what_another_client_wrote_meanwhile_is_unsure(server, full, cli, guard):
    begun = guard.begin(f"{cli} del jobs")
    bash(f"{cli} del jobs")
    server.set("theirs", 1)
    guard.finish(begun)
    assert guard.undo(effects=True).exit_status == 3
    assert server.exists("jobs", "theirs") == 2


@pytest.mark.parametrize("login", ["-p {} -a hunter2", "-u redis://default:hunter2@localhost:{}"])
def test_a_password_is_used_and_never_stored(server, full, locked, login, guard, home):
    guard.run(f"redis-cli {login.format(server.port)} flushall")
    assert subprocess.call(["grep", "-rq", "hunter2", os.environ["SHELLGUARD_HOME"]]) == 1
    (home / ".env").write_text(f"REDIS_URL=redis://:hunter2@localhost:{server.port + 1}\n")
    assert "no password" in guard.undo(effects=True).paths[0].reason
    (home / ".env").write_text(f"REDIS_URL=redis://:hunter2@localhost:{server.port}\n")
    assert guard.undo(effects=True).exit_status == 0
    locked()
    assert contents(server) == full


@pytest.mark.parametrize(("setting", "value"), [("max_effect_size_mb", "0.001"), ("effect_seconds", "0")])
def test_past_a_limit_it_gives_up_and_says_so(full, cli, guard, monkeypatch, setting, value):
    monkeypatch.setenv(f"SHELLGUARD_{setting.upper()}", value)
    warnings = guard.begin(f"{cli} flushall").warnings
    assert warnings[0].startswith("cannot be undone") and setting in warnings[1]


def test_explain_tells_what_would_be_saved(cli):
    lines = [f"{cli} flushall", f"{cli} -h cache.invalid flushall", f"{cli} function flush", f"ssh a {cli} flushall"]
    lines += ["docker exec cache redis-cli flushall", "docker exec cache redis-cli -h other flushall"]
    answers = shellguard("explain", "--batch", input="\n".join(json.dumps({"command": line}) for line in lines))
    saved = [any(e["saved"] for e in json.loads(line)["effects"]) for line in answers.stdout.splitlines()]
    assert saved == [True, False, False, False, True, False]


def test_what_a_package_script_names_is_saved(server, full, cli, guard, project):
    (project / "package.json").write_text(json.dumps({"scripts": {"reset": f"{cli} flushall"}}))
    begun = guard.begin("npm run reset")
    bash(f"{cli} flushall")
    guard.finish(begun)
    assert not begun.warnings and guard.undo(effects=True).exit_status == 0
    assert contents(server) == full


def test_a_terminal_is_offered_the_effects(server, full, cli):
    assert guarded(f"{cli} flushall").stderr == ""
    assert f"jobs in Redis at 127.0.0.1:{server.port}: deleted" in shellguard("show").stdout
    with Terminal(["shellguard", "undo"], NO_COLOR="1") as terminal:
        terminal.expect("Take that back?")
        terminal.send("y\n")
        assert f"count in Redis at 127.0.0.1:{server.port}" in terminal.rest()
    assert contents(server) == full


@needs_library
@pytest.mark.parametrize("way", ["port", "socket"])
def test_any_program_that_connects_waits_until_it_is_saved(server, full, either_way, way):
    assert suite(getattr(server, way), "flushall").stderr == ""
    assert flags() == [(True, True)]
    shellguard("undo", "--effects")
    assert contents(server) == full


def test_so_does_one_under_deep(server, full):
    if reason := unavailable_reason():
        pytest.skip(reason)
    suite(server.port, "flushall", "--deep")
    shellguard("undo", "--effects")
    assert contents(server) == full


@needs_library
def test_a_known_client_in_a_script_brings_its_password(server, full, locked, cli, home):
    (home / "reset").write_text(f"{cli} -a hunter2 flushall")
    shellguard("run", "--", sys.executable, "-c", "import os; os.system('sh reset')")
    shellguard("undo", "--effects", env={**os.environ, "REDISCLI_AUTH": "hunter2"})
    locked()
    assert contents(server) == full


@needs_library
def test_a_connection_that_changes_nothing_leaves_no_checkpoint(server, full):
    suite(server.port, "get count")
    assert log() == []


@needs_library
def test_on_loss_can_refuse_a_connection_to_what_cannot_be_saved(server, full, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_LOSS", "refuse")
    monkeypatch.setenv("SHELLGUARD_MAX_EFFECT_SIZE_MB", "0.001")
    assert "kept from connecting" in suite(server.port, "flushall", status=1).stderr
    assert contents(server) == full


@needs_library
def test_a_server_that_the_command_starts_is_its_own(home):
    (home / "job").write_text("""
        redis-server --port 0 --unixsocket r --save '' &
        until redis-cli -s r set a 1; do sleep 0.05; done; kill $!; wait
    """)
    shellguard("run", "--", sys.executable, "-c", "import os; os.system('sh job')")
    assert not any(effect["saved"] for checkpoint in log() for effect in checkpoint["effects"])
