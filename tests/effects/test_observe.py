import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from shellguard.capture import observe
from shellguard.capture.observe import Observer, connection_effect

WAIT = "print('ready', flush=True); input()"
linux = pytest.mark.skipif(sys.platform != "linux", reason="asks the Linux kernel")


@pytest.fixture
def start():
    """Starts a program below a shell, and returns once it is ready. It ends when its input closes."""
    with ExitStack() as stack:

        def start(*argv):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            shell = stack.enter_context(subprocess.Popen(["sh", "-c", '"$@"; :', "sh", *map(str, argv)], **pipes))
            shell.first_line = shell.stdout.readline()
            assert shell.first_line
            return shell

        yield start


@pytest.fixture
def server(monkeypatch):
    """The port of a server that passes for PostgreSQL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setitem(observe.DATABASE_PORTS, listener.getsockname()[1], "PostgreSQL")
        yield listener.getsockname()[1]


def connect(port):
    return f"import socket; s = socket.create_connection(('127.0.0.1', {port})); {WAIT}"


def client(folder, name, code=WAIT):
    """A stand-in with a client's name, which does none of its work."""
    (folder / name).write_text(code)
    return sys.executable, folder / name


def seen(process):
    observer = Observer(process.pid)
    observer.sample()
    observer.sample()
    assert all(effect.observed for effect in observer.effects)
    return [(effect.kind, effect.reason) for effect in observer.effects]


def test_a_connection_to_a_database_is_recorded_once(start, server):
    assert seen(start(sys.executable, "-c", connect(server))) == [
        ("database", f"connected to PostgreSQL at 127.0.0.1:{server}")
    ]


def test_other_connections_are_none(start):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert seen(start(sys.executable, "-c", connect(listener.getsockname()[1]))) == []
    assert connection_effect("192.0.2.1", 443) is None
    assert connection_effect("::1", 6379).reason == "connected to Redis at [::1]:6379"


def test_the_commands_own_server_is_none(start, monkeypatch):
    code = "import socket; a = socket.create_server(('127.0.0.1', 0)); b = socket.create_connection(a.getsockname())"
    process = start(sys.executable, "-c", f"{code}; print(a.getsockname()[1], flush=True); input()")
    monkeypatch.setitem(observe.DATABASE_PORTS, int(process.first_line), "Redis")
    assert seen(process) == []


@linux
def test_a_server_outside_the_family_that_is_younger_than_the_command_is_none(start, monkeypatch):
    code = f"print('ready', flush=True); port = input(); {connect('int(port)')}"
    process = start(sys.executable, "-c", code)
    observer = Observer(process.pid)
    code = "import socket; a = socket.create_server(('127.0.0.1', 0)); print(a.getsockname()[1], flush=True); input()"
    port = start(sys.executable, "-c", code).first_line
    monkeypatch.setitem(observe.DATABASE_PORTS, int(port), "Redis")
    process.stdin.write(port)
    process.stdin.flush()
    assert process.stdout.readline() == b"ready\n"
    observer.sample()
    assert observer.effects == ()


@linux
def test_a_connection_to_a_database_socket_is_recorded(start):
    with socket.create_server(".s.PGSQL.5432", family=socket.AF_UNIX) as listener:
        code = f"import socket; s = socket.socket(socket.AF_UNIX); s.connect('.s.PGSQL.5432'); {WAIT}"
        process = start(sys.executable, "-c", code)
        with listener.accept()[0]:
            assert seen(process) == [("database", "connected to PostgreSQL at .s.PGSQL.5432")]


@pytest.mark.parametrize(
    ("words", "kinds"),
    [
        ("docker volume rm data", ["container"]),
        ("kubectl delete ns test", ["container"]),
        ("terraform apply", ["cloud"]),
        ("docker ps", []),
        ("kubectl exec web -- ls", []),
        ("kill 4821", []),
        ("gh pr merge 3", []),
    ],
)
def test_a_client_counts_by_its_arguments(start, home, words, kinds):
    name, *args = words.split()
    assert [kind for kind, _ in seen(start(*client(home, name), *args))] == kinds


@pytest.mark.parametrize(
    ("words", "kinds"),
    [
        (["psql", "-c", "select 1"], []),
        (["psql", "-c", "drop table t"], ["database"]),
        (["rake", "tidy"], ["database"]),
    ],
)
def test_a_connection_that_is_known_to_query_is_none(start, home, server, words, kinds):
    process = start(*client(home, words[0], connect(server)), *words[1:])
    assert [kind for kind, _ in seen(process)] == kinds


def test_an_upload_counts_once_it_leaves_the_machine(start, home, server, monkeypatch):
    monkeypatch.setattr(observe, "_is_local", lambda address: False)
    process = start(*client(home, "gh", connect(server)), "pr", "merge", "3")
    assert [kind for kind, _ in seen(process)] == ["network"]


def test_a_command_that_has_ended_is_no_error():
    with subprocess.Popen(["true"]) as process:
        process.wait()
    assert not psutil.pid_exists(process.pid)
    assert seen(process) == []
