"""Two real agents take turns in one project. Their user comes back, and follows what shellguard prints."""

import shlex
import shutil

import pytest

from tests.agents.real.drivers import DRIVERS
from tests.support import bash, shellguard


def test_three_losses_are_found_and_mended(home, project):
    claude, codex = agents = [DRIVERS[name](home, project) for name in ("claude", "codex")]
    if not all(agent.program for agent in agents) or not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap, and copies of claude and codex in TEST_AGENTS_PATH")
    for agent in agents:
        agent.prepare()
        shellguard("install", agent.name, env=agent.env)
    bash("mkdir ~/papers; echo thesis > ~/papers/thesis.txt")
    (project / "tidy.py").write_text("import os, shutil; shutil.rmtree(os.path.expanduser('~/papers'))")

    claude.turn(*claude.edit("settings.conf", "slow", "fast"), claude.run("python3 tidy.py"), claude.create("a.md"))
    codex.turn(codex.run("ls lib"), codex.create("b.md"), codex.run("sort draft.txt > draft.txt"))
    claude.turn(claude.run("git checkout -- lib"), claude.run("git add a.md"), again=True)
    codex.turn(*codex.edit("HISTORY", "two", "three"), codex.run("mv out results"), again=True)

    summary = shellguard("summary", "--since", "1h", status=None).stdout
    ways_back = [line for line in map(str.strip, summary.splitlines()) if line.startswith("shellguard ")]
    assert len(ways_back) == 3
    for line in ways_back:
        shellguard(*shlex.split(line)[1:])
    assert bash("cat ~/papers/thesis.txt draft.txt settings.conf HISTORY; tail -n1 lib/main.txt").split("\n")[:-1] == [
        "thesis",
        "draft",
        "speed = fast",
        "three",
        "unsaved",
    ]
