import socket
from functools import partial

from shellguard.runner.launchers.deep.connections import Connections
from tests.deep.support import changed, checkpoints, deep_python, python_argv, start_deep


def reasons():
    return [(effect.kind, effect.reason, effect.observed) for effect in checkpoints()[0].effects]


def test_a_brief_connection_is_an_effect(project, either_way):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        done = deep_python(f"for _ in 'ab': socket.create_connection(('127.0.0.1', {port})).close()")
    assert reasons() == [("network", f"connected to 127.0.0.1:{port}", True)]
    assert "cannot be undone" in done.stderr


def test_a_database_socket_is_an_effect(home, project):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("redis.sock")
        server.listen()
        deep_python("socket.socket(socket.AF_UNIX).connect('project/redis.sock')")
    assert reasons() == [("database", f"connected to Redis at {project}/redis.sock", True)]


def test_a_container_engine_changes_files_unseen_so_snapshots_are_compared(project):
    with socket.socket(socket.AF_UNIX) as engine:
        engine.bind("docker.sock")
        engine.listen()
        code = "s = socket.socket(socket.AF_UNIX); s.connect('project/docker.sock'); s.recv(1)"
        with start_deep(*python_argv(code)) as command:
            with engine.accept()[0]:
                (project / "draft.txt").unlink()
            assert "cannot see" in command.communicate()[1]
    assert (checkpoints()[0].coverage, changed()) == ("workspace", ["project/draft.txt"])


def test_its_own_servers_and_failed_connections_are_none(project):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        deep_python(f"""
server = socket.create_server(('127.0.0.1', 0)); socket.create_connection(server.getsockname())
local = socket.socket(socket.AF_UNIX); local.bind('redis.sock'); local.listen()
socket.socket(socket.AF_UNIX).connect('redis.sock'); os.remove('redis.sock')
assert socket.socket().connect_ex({unheard.getsockname()}) and socket.socket(socket.AF_UNIX).connect_ex('mysql.sock')
""")
    assert checkpoints() == []


def test_known_ports_are_named_and_a_crowd_is_summed_up():
    judge = partial(Connections().judge, hold=lambda: False)
    effects = [judge((f"192.0.2.{number}", 443), 0) for number in range(9)]
    assert [effect.reason for effect in effects if effect][2:] == [
        "connected to 192.0.2.2:443",
        "connected to more servers",
    ]
    assert judge(("2001:db8::1", 5432), 0).reason == "connected to PostgreSQL at [2001:db8::1]:5432"
