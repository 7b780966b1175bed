import asyncio
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from shellguard import CommandFailed, CommandTimedOut, Guard, NeedsApproval, NothingToDo, Refused, UsageError
from shellguard.system.processes import identify
from tests.support import fingerprint, wait_until

# The orphan has left the family, and holds the output pipe.
LINGERING = "rm draft.txt; echo so far; (sleep 300 & echo $! > ../orphan); sleep 300"


def orphan(home):
    return int(wait_until(lambda: (home / "orphan").exists() and (home / "orphan").read_text()))


def test_a_line_and_an_argv_are_undone_exactly(guard, project):
    before = fingerprint(project)
    line = guard.run("rm -r lib && echo new > .secret")
    argv = guard.run(["rm", project / "draft.txt"])
    assert not (project / "lib").exists() and argv.args == ("rm", str(project / "draft.txt"))
    assert [guard.undo().undid, guard.undo().undid] == [(argv.checkpoint,), (line.checkpoint,)]
    assert fingerprint(project) == before


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("cat; echo $0 >&2; exit 3", {"input": b"\xff\0in", "capture_output": True}),
        (["printf", "%s|", "a b", "$HOME", "*"], {"capture_output": True, "text": True}),
        ("pwd; echo a >&2", {"cwd": "lib", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}),
        ("echo $ONLY $HOME", {"env": {"ONLY": "this", "PATH": "/nowhere"}, "capture_output": True}),
        ("kill -TERM $$", {}),
        ("wc -c", {"input": "x" * 1_000_000, "text": True, "capture_output": True, "timeout": 100}),
    ],
)
def test_it_ends_as_subprocess_run_does(project, command, options):
    argv, extra = (["bash", "-c", command], {"executable": "/bin/bash"}) if isinstance(command, str) else (command, {})
    bare, ours = subprocess.run(argv, **options, **extra), Guard().run(command, **options)
    assert (ours.returncode, ours.stdout, ours.stderr) == (bare.returncode, bare.stdout, bare.stderr)


def test_failures_are_those_of_subprocess_and_close_the_checkpoint(guard):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        guard.run("rm draft.txt; echo why >&2; exit 4", check=True, capture_output=True)
    assert isinstance(failure.value, CommandFailed) and failure.value.stderr == b"why\n"
    with pytest.raises(FileNotFoundError):
        guard.run(["no-such-program"])
    with pytest.raises(FileNotFoundError):
        guard.run("rm x", cwd="no-such-folder")
    assert [(c.id, c.state, c.exit) for c in guard.log()] == [(failure.value.checkpoint, "done", 4)]


def test_misuse_runs_nothing(project):
    for command, options, error in [
        ([], {}, UsageError),
        (b"rm draft.txt", {}, UsageError),
        ("rm draft.txt", {"shell": True}, TypeError),
        ("rm draft.txt", {"input": b"", "stdin": subprocess.DEVNULL}, ValueError),
        ("rm draft.txt\0", {}, ValueError),
    ]:
        with pytest.raises(error):
            Guard().run(command, **options)
    assert (project / "draft.txt").exists() and not Guard().log()


def test_a_timeout_kills_the_whole_command_and_closes_the_checkpoint(guard, project, home):
    with pytest.raises(CommandTimedOut) as late:
        guard.run(LINGERING, timeout=3, capture_output=True)
    assert late.value.output == b"so far\n" and not identify(orphan(home))
    assert [(c.state, c.exit) for c in guard.log()] == [("done", 137)]
    guard.undo(late.value.checkpoint)
    assert (project / "draft.txt").exists()


def test_cancelling_does_the_same(guard, home):
    async def cancel():
        task = asyncio.create_task(guard.run_async(LINGERING, capture_output=True))
        pid = await asyncio.to_thread(orphan, home)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return pid

    assert not identify(asyncio.run(cancel()))
    assert [(c.state, c.exit) for c in guard.log()] == [("done", 137)]


def test_cancelling_while_it_saves_leaves_nothing_open(guard):
    async def cancel():
        task = asyncio.create_task(guard.run_async("sleep 300; rm draft.txt"))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel())
    assert os.path.exists("draft.txt") and not guard.log()


def test_a_commands_own_environment_keeps_the_store_and_the_settings(guard, project, tmp_path):
    (tmp_path / "config/shellguard").mkdir()
    (tmp_path / "config/shellguard/config.toml").write_text('exclude = ["draft.txt"]\n')
    done = guard.run("rm $NAME draft.txt", env={"NAME": "HISTORY", "PATH": os.defpath, "HOME": str(tmp_path / "tmp")})
    restore = guard.undo(done.checkpoint)
    assert {os.path.basename(p.path): p.result for p in restore.paths} == {
        "HISTORY": "restored",
        "draft.txt": "unsaved",
    }
    assert done.warnings and not restore.complete and not os.listdir(tmp_path / "tmp")


def test_an_opaque_command_gets_the_shims(guard, project, home):
    (home / "outside.txt").write_text("mine")
    (project / "tidy.py").write_text("import os; os.system('rm ../outside.txt')")
    done = guard.run([sys.executable, "tidy.py"], check=True)
    assert not (home / "outside.txt").exists()
    guard.undo(done.checkpoint)
    assert (home / "outside.txt").read_text() == "mine"


def test_an_effect_is_seen_while_the_command_runs(guard, project, tmp_path):
    (project / "client.py").write_text(
        "import socket, time\ns = socket.socket(socket.AF_UNIX); s.connect('redis.sock'); time.sleep(2.5)"
    )
    with socket.socket(socket.AF_UNIX) as server, ThreadPoolExecutor(1) as pool:
        server.bind("redis.sock")
        server.listen()
        server.settimeout(60)
        accepted = pool.submit(server.accept)
        guard.run([sys.executable, "client.py"], check=True)
        accepted.result()[0].close()
    assert [(effect.kind, effect.observed) for effect in guard.log()[0].effects] == [("database", True)]


def test_refusals_start_nothing_until_the_host_insists(guard, project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "ask")
    line = "rm draft.txt; test -e never && git push"
    with pytest.raises(NeedsApproval):
        guard.run(line)
    assert (project / "draft.txt").exists() and guard.run(line, approved=True).checkpoint
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "1")
    (project / "big").write_bytes(os.urandom(3 << 20))
    with pytest.raises(Refused):
        guard.run(": > big")
    assert (project / "big").stat().st_size and guard.run(": > big", unprotected=True).warnings


def test_undoing_a_command_that_changed_nothing_spares_the_one_before(guard, project):
    guard.run("rm draft.txt")
    with pytest.raises(NothingToDo):
        guard.undo(guard.run("true").checkpoint)
    assert not (project / "draft.txt").exists()


def test_threads_and_tasks_share_one_guard(guard, project):
    names = [f"file{number}" for number in range(12)]
    for name in names:
        (project / name).write_text(name)
    before = fingerprint(project)

    async def remove_all(some):
        return await asyncio.gather(*(guard.run_async(["rm", name]) for name in some))

    with ThreadPoolExecutor(7) as pool:
        tasks = pool.submit(asyncio.run, remove_all(names[6:]))
        done = [*pool.map(lambda name: guard.run(["rm", name]), names[:6]), *tasks.result()]
        restores = list(pool.map(lambda each: guard.undo(each.checkpoint), done))
    assert [[os.path.basename(p.path) for p in restore.paths] for restore in restores] == [[name] for name in names]
    assert fingerprint(project) == before
