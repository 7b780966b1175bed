"""What is particular to one agent, and that it stays in that agent's module."""

import ast
import json
import random
import subprocess
from pathlib import Path

import pytest

from shellguard.agents import quick_json, vendors
from shellguard.system.agent_marks import MARKS
from shellguard.system.paths import PACKAGE
from tests.agents.senders import Copilot, Cursor, Gemini, Sender, VSCode
from tests.support import bash, fingerprint, log, shellguard, wait_until


def test_only_its_own_module_and_the_table_of_marks_name_an_agent():
    names = {*MARKS, *(path.stem for path in Path(vendors.__file__).parent.glob("[a-z]*.py"))}
    assert set(vendors.NAMES) <= set(MARKS)
    naming = {
        path.relative_to(PACKAGE).as_posix()
        for path in Path(PACKAGE).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    }
    assert {path for path in naming if not path.startswith("agents/vendors/")} == {"system/agent_marks.py"}


def any_value(chance, depth=0):
    def any_text():
        pieces = ["\\", '"', "/", "u0022", "\n", "\0", "é", "😀", "\udcff", "\\u", "{", ",", " ", "x", "N"]
        return "".join(chance.choices(pieces, k=chance.randrange(6)))

    kind, size = chance.randrange(4 if depth < 4 else 2), range(chance.randrange(4))
    if kind < 2:
        return any_text() if kind else chance.choice([None, True, False, 0, -12, 1.5, 1e300])
    return (
        [any_value(chance, depth + 1) for _ in size]
        if kind == 2
        else {any_text(): any_value(chance, depth + 1) for _ in size}
    )


def test_json_is_read_and_written_as_the_standard_library_does():
    chance = random.Random(3)
    for _ in range(3000):
        value = {"key": any_value(chance)}
        text = json.dumps(value, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        assert quick_json.parse(chance.choice([text, text.replace("/", "\\/")])) == value
        assert quick_json.parse(text[: chance.randrange(len(text))]) is None
        assert json.loads(quick_json.dump({"a": {"b": text}})) == {"a": {"b": text.replace("\udcff", "?")}}


@pytest.mark.parametrize(
    ("sender", "tool"), [(Copilot, "Bash"), (Cursor, "Bash"), (Gemini, "Bash"), (Sender, "Monitor")]
)
def test_a_command_that_outlives_its_call_stays_saved(sender, tool, project, tmp_path):
    agent, before = sender(), fingerprint(project)
    line = f"sleep 0.1; head -n 1 {tmp_path}/go; rm -r lib"
    bash(f"mkfifo {tmp_path}/go")
    call = (tool, *agent.command(line)[1:])
    agent.before(call)
    # Its parent ends, so that it is adopted as the commands of an agent that is not among our ancestors are.
    subprocess.run(["bash", "-c", 'timeout 60 bash -c "$0" &', line], stdout=subprocess.DEVNULL, check=True)
    try:
        agent.after(call, tool_response={"taskId": "t", "llmContent": "Command moved to background."})
    finally:
        (tmp_path / "go").write_text("\n")
    wait_until(lambda: not (project / "lib").exists())
    agent.stop()
    shellguard("undo")
    assert fingerprint(project) == before


@pytest.mark.parametrize(
    ("tool", "given", "real"),
    [
        ("replace", "helper.txt", "lib/inner/helper.txt"),
        ("write_file", "@draft.txt", "draft.txt"),
        ("replace", "@/draft.txt", "draft.txt"),
    ],
)
def test_gemini_corrects_a_path_after_the_hook(tool, given, real, project):
    agent, before = Gemini(), fingerprint(project)
    agent.before(agent.write(given), tool_name=tool)
    (project / real).write_text("changed")
    agent.after(agent.write(given), tool_name=tool)
    shellguard("undo")
    assert fingerprint(project) == before


def test_a_worktree_that_claude_discards_comes_back(project):
    tree = project / ".claude/worktrees/try"
    bash(f"git worktree add -q -b try {tree}; echo work > {tree}/unsaved.txt")
    agent, call = Sender(), ("ExitWorktree", {"action": "remove", "discard_changes": True}, "c")
    agent.before(call, cwd=str(tree / "lib"))
    bash(f"git worktree remove --force {tree}; git branch -qD try")
    agent.after(call)
    shellguard("undo")
    assert bash(f"cd {tree}; git branch --show-current; git status --short") == "try\n?? unsaved.txt\n"


@pytest.mark.parametrize("hook", ["claude", "copilot"])
def test_vs_code_runs_the_hooks_of_others(hook, project):
    agent, before = VSCode(), fingerprint(project)
    agent.name = hook
    agent.act(("run_in_terminal", {"command": "rm draft.txt"}, "c1"), "rm draft.txt")
    edits = {"replacements": [{"filePath": str(project / "lib/inner/helper.txt")}]}
    agent.act(("multi_replace_string_in_file", edits, "c2"), "echo x > lib/inner/helper.txt")
    agent.act(("create_and_run_task", {"task": {"command": "rm", "args": ["HISTORY"]}}, "c3"), "rm HISTORY")
    assert [entry["agent"] for entry in log()] == ["vscode"] * 3
    shellguard("undo", "--session", "s1")
    assert fingerprint(project) == before


def test_the_terminal_of_vs_code_keeps_its_folder_unless_it_is_replaced(project):
    agent, before = VSCode(), fingerprint(project)
    lines = [("cd lib && ls", "."), ("cd inner", "lib"), ("rm helper.txt", "lib/inner"), ("rm draft.txt", ".")]
    for line, folder in lines:
        agent.act(("run_in_terminal", {"command": line}, line), f"cd {folder}; {line}")
    shellguard("undo", "--session", "s1")
    assert fingerprint(project) == before


def test_an_agent_that_cannot_be_traced_hears_so_once(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_DEEP", "true")
    replies = {sender: [sender(sender.name).run("perl -e 1") for _ in range(2)] for sender in (Gemini, Sender)}
    assert [json.dumps(heard).count("the deep setting does not apply") for heard in replies.values()] == [1, 0]


def test_the_person_hears_once_that_calls_are_not_guarded(project, tmp_path):
    shellguard("run", "--", "rm", "draft.txt")
    (tmp_path / "store/format").write_text("999\n")
    agent = Sender()
    first, second = (agent.before(agent.command("perl -e 1")) for _ in range(2))
    assert "without undo" in first["systemMessage"]
    assert "systemMessage" not in second
    assert "without undo" in second["hookSpecificOutput"]["additionalContext"]
