import asyncio
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from shellguard.mcp.output import MAX_CHARACTERS, Collector
from tests.api.mcp_client import converse
from tests.support import fingerprint, log, shellguard, wait_until

mcp = pytest.importorskip("mcp")


def test_a_client_changes_files_and_takes_it_all_back(project, either_way):
    before = fingerprint(project)

    async def conversation(call, client):
        tools = {tool.name: set(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools}
        assert set(tools) >= {"run", "edit", "write", "log", "diff", "undo"}
        assert set().union(*tools.values()).isdisjoint({"unprotected", "approved", "env", "all", "call"})
        assert await call("run", command="rm -r lib; cat; echo out; echo err >&2") == (
            "out\nerr\n[exit status 0; checkpoint 1]"
        )
        await call("edit", path="settings.conf", edits=[{"old": "slow", "new": "fast"}], verify="echo noise")
        await call("write", path="docs/new.json", content='{"a": 1}')
        assert (project / "docs/new.json").read_text() == '{"a": 1}'
        assert "modified settings.conf" in await call("log")
        assert "+speed = fast" in await call("diff", checkpoint=1, paths=["settings.conf"])
        assert "Would undo 3" in await call("undo", dry_run=True)
        for checkpoint in (3, 2, 1):
            assert f"Undid {checkpoint}" in await call("undo")

    converse(conversation)
    assert fingerprint(project) == before
    ((agent, session),) = {(entry["agent"], entry["session"]) for entry in log()}
    assert agent == "test-client" and session.startswith("mcp-")


def test_failures_limits_and_the_inbox(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "ask")
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", ".secret")

    async def conversation(call, _):
        text = await call("run", command="seq 2000000; printf '\\377'; exit 3", fails=True)
        assert text.startswith("1\n2\n") and text.endswith("2000000\n\ufffd\n[exit status 3]")
        assert len(text) < MAX_CHARACTERS + 100
        assert "killed after" in await call("run", command="yes", timeout=0.2, fails=True)
        assert "No such file" in await call("run", command="true", cwd="nowhere", fails=True)
        assert "null" in await call("run", command="true\0", fails=True)
        assert "refused" in await call("run", command="rm HISTORY; test -e never && git push", fails=True)
        assert "matches nothing" in await call("edit", path="HISTORY", edits=[{"old": "x", "new": "y"}], fails=True)
        assert "not saved" in await call("write", path=".secret", content="other")
        assert "no checkpoint 99" in await call("diff", checkpoint=99, fails=True)
        await call("run", command="seq 100000 > draft.txt")
        assert len(await call("diff", checkpoint=log()[0]["id"])) < MAX_CHARACTERS + 100
        shellguard("undo", "--session", "chat", status=3)
        assert "Taken back: seq" in await call("run", command="true")
        assert await call("run", command="true") == "[exit status 0]"

        running = asyncio.create_task(call("run", command="rm draft.txt; sleep 300"))
        await asyncio.to_thread(wait_until, lambda: not (project / "draft.txt").exists())
        running.cancel()
        await asyncio.to_thread(wait_until, lambda: log()[0]["exit"] == 137)

    converse(conversation, "--agent", "bot", "--session", "chat", mode="legacy")
    assert (project / "HISTORY").exists() and log()[0]["agent"] == "bot"


@pytest.mark.parametrize("seed", range(10))
def test_output_keeps_both_ends_however_it_arrives(seed):
    generator, half = random.Random(seed), MAX_CHARACTERS // 2
    pieces = [generator.randbytes(generator.randrange(3000)).hex() for _ in range(generator.randrange(15))]
    collector, whole = Collector(), "".join(pieces)
    for piece in pieces:
        os.write(collector.descriptor, piece.encode())
    extra = len(whole) - MAX_CHARACTERS
    assert collector.close() == (f"{whole[:half]}\n[{extra:,} bytes left out]\n{whole[-half:]}" if extra > 0 else whole)


def test_without_the_extra_the_error_installs_from_the_checkout():
    script = "import sys; sys.modules['mcp'] = None; from shellguard.cli.entry import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "mcp"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "") and "Traceback" not in done.stderr
    assert f"pip install -e '{Path(__file__).parents[2]}[mcp]'" in done.stderr


def test_a_client_finds_what_was_lost(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TURN", "t")
    before = fingerprint(project)

    async def conversation(call, _):
        assert "checkpoint 1" in await call("snapshot")
        await call("run", command="rm draft.txt; echo x > settings.conf")
        assert "shellguard undo 2 draft.txt" in await call("summary", turn="last")
        assert "draft.txt  6 bytes  at 2  [gone]" in await call("find", deleted=True)
        assert await call("cat", path="draft.txt", at=2) == "draft\n"
        assert "cannot read" in await call("cat", path="draft.txt", at="soon", fails=True)
        assert "-draft" in await call("diff", turn="last")
        assert "checkpoint 3" in await call("restore", paths=["draft.txt"])
        assert "Undid 2" in await call("rewind", turn="t")

    converse(conversation)
    assert fingerprint(project) == before
