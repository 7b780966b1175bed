"""The page while agents work: through the real hook program, and with the real agents where they are installed."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from shellguard.capture.touches.library import SHIPPED
from tests.agents.real.test_real_agents import agent  # noqa: F401
from tests.agents.senders import Codex, Sender
from tests.support import PROGRAM, bash
from tests.web.support import card, carry_out, press

expect = pytest.importorskip("playwright.sync_api").expect


def test_two_agents_work_at_once_and_each_hears_only_of_its_own_restore(page, server, project):
    page.goto(server.url)
    claude, codex = Sender("morning"), Codex("evening")
    claude.prompt(prompt="clean up")
    codex.prompt(prompt="make it fast")
    (project / "clean.py").write_text("import os; os.remove('draft.txt')")
    lines = "python3 clean.py", "echo fast > settings.conf"
    calls = claude.command(lines[0]), codex.command(lines[1])
    claude.before(calls[0])
    codex.before(calls[1])
    expect(page.locator("article .pill.accent")).to_have_text(["running"] * 2)
    bash("; ".join(lines))
    claude.after(calls[0])
    codex.after(calls[1])
    expect(page.locator(".turn h3")).to_have_text(["“make it fast”", "“clean up”"])
    expect(card(page, 1).locator(".name")).to_have_text(["draft.txt"])
    expect(card(page, 2).locator(".name")).to_have_text(["settings.conf"])

    press(page, "Get it back")
    carry_out(page)
    assert bash("cat draft.txt settings.conf") == "draft\nfast\n"
    assert f"- {project}/draft.txt" in claude.prompt()["hookSpecificOutput"]["additionalContext"]
    assert claude.prompt() is None and codex.prompt() is None


@pytest.mark.skipif(not os.path.exists(SHIPPED), reason="the preload library is not built")
def test_overlapping_scripts_are_each_credited_with_their_own_files(page, server):
    script = "import sys; open(sys.argv[1], 'w'); print(flush=True); input()"
    with ExitStack() as stack:
        commands = []
        for name in ("claude", "codex"):
            argv = [PROGRAM, "run", "--agent", name, "--", "python3", "-c", script, f"by-{name}"]
            commands.append(stack.enter_context(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)))
            commands[-1].stdout.readline()
        for command in commands:
            command.communicate(b"\n")
    page.goto(server.url)
    expect(page.locator("article .agent, article .naming")).to_have_text(["codex", "by-codex", "claude", "by-claude"])


def test_a_restore_on_the_page_reaches_the_real_agents_model(agent, page, server, project):  # noqa: F811
    page.goto(server.url)
    agent.turn(agent.run("rm -r lib"), agent.run("rm draft.txt"))
    press(page.locator(".losses li", has_text="lib/"), "Get it back")
    carry_out(page)
    told = agent.turn(again=True)[0].partition("behind your back")[2]
    assert f"{project}/lib/inner/helper.txt" in told and f"{project}/draft.txt" not in told
