import fcntl
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from shellguard.agents import vendors
from tests.agents.senders import SENDERS, Codex, Cursor, Gemini, Hermes, Sender
from tests.support import bash, fingerprint, log, shellguard, wait_until

pytestmark = pytest.mark.usefixtures("project")
every_agent = pytest.mark.parametrize("sender", SENDERS, ids=lambda sender: sender.name)


def changed(entry):
    return {os.path.relpath(change["path"]) for change in entry["changes"]}


@every_agent
def test_a_turn_is_labelled_undone_and_told_once(sender, project):
    agent, before = sender(), fingerprint(project)
    assert agent.prompt() is None
    assert agent.run("rm -r lib") == (None, None)
    agent.act(agent.write("a/b/new.txt"), "mkdir -p a/b; echo x > a/b/new.txt")
    edit, command = log()
    assert (edit["kind"], command["kind"], command["command"]) == ("edit", "command", "rm -r lib")
    assert (edit["agent"], edit["session"], edit["turn"]) == (agent.name, "s1", command["turn"])

    shellguard("undo", "--session", "s1", "--turn", edit["turn"])
    assert fingerprint(project) == before
    replies = [agent.prompt(), *agent.run("rm draft.txt")]
    assert json.dumps(replies).count("helper.txt") == 1
    assert log()[0]["turn"] != edit["turn"]


@every_agent
def test_a_target_that_cannot_be_saved_denies_the_call(sender, project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "0.01")
    (project / "big").write_bytes(b"x" * 100_000)
    agent = sender()
    reply = json.dumps(agent.before(agent.command(": > big")))
    assert ('"block"' if agent.name == "hermes" else '"deny"') in reply
    assert "max_total_size_mb" in reply


def test_through_the_resident_process(either_way, project):
    agent, before = Sender(), fingerprint(project)
    agent.act(agent.write("odd, name"), "echo x > 'odd, name'")
    agent.run("rm draft.txt")
    shellguard("undo", "--turn", "t1")
    assert fingerprint(project) == before


def test_asking_saves_first_and_becomes_a_denial_where_nobody_is_asked(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_EFFECT", "ask")
    claude, codex = Sender(), Codex("s2")
    call = claude.command("rm draft.txt; git push")
    assert codex.before(call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    reply, _ = claude.act(call, "rm draft.txt")
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
    shellguard("undo", status=3)
    assert (project / "draft.txt").exists()


def test_on_loss_asks_through_the_agent_and_only_about_a_loss(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_ON_LOSS", "ask")
    claude = Sender()
    question = claude.before(claude.command("kubectl delete namespace shop"))["hookSpecificOutput"]
    assert question["permissionDecision"] == "ask" and "kubectl delete" in question["permissionDecisionReason"]
    assert "permissionDecision" not in claude.before(claude.command("git push"))["hookSpecificOutput"]


def test_a_warning_waits_for_a_reply_that_is_heard():
    agent = Gemini()
    first, second = agent.act(agent.command("git push"), "true")
    assert first is None
    assert "cannot be undone" in second["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(("line", "is_denied"), [("rm draft.txt", True), ("make", False)])
def test_a_save_that_is_stuck_is_answered_before_the_deadline(line, is_denied, tmp_path):
    agent = Sender()
    agent.run("touch first")
    agent.flags = ["--timeout", "1"]
    with open(tmp_path / "store/locks/content") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        reply = agent.before(agent.command(line))["hookSpecificOutput"]
    assert (reply.get("permissionDecision") == "deny") == is_denied
    assert is_denied or "without undo" in reply["additionalContext"]


def test_a_denied_call_claims_no_later_edit(project):
    agent = Sender()
    agent.before(agent.command("rm draft.txt"))
    agent.send("PostToolBatch")
    (project / "draft.txt").write_text("mine")
    agent.prompt()
    assert log() == []


def test_an_interrupted_call_is_closed_by_the_next_prompt(project):
    agent = Sender()
    agent.before(agent.command("rm draft.txt; echo x > HISTORY"))
    bash("rm draft.txt; echo mine > HISTORY")
    agent.prompt()
    assert log()[0]["state"] == "interrupted"
    shellguard("undo", status=3)
    assert (project / "draft.txt").exists()
    assert (project / "HISTORY").read_text() == "mine\n"


def test_a_subagents_call_outlives_the_parents_stop():
    agent = Sender()
    call = agent.command("rm draft.txt")
    agent.before(call, agent_id="sub")
    agent.stop()
    bash("rm draft.txt")
    agent.after(call, agent_id="sub")
    assert [(entry["state"], changed(entry)) for entry in log()] == [("done", {"draft.txt"})]


def test_duplicate_deliveries_make_one_checkpoint():
    agent, twin = Cursor(), Cursor()
    twin.name = "claude"
    call = agent.command("rm draft.txt; git push")
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda sender: sender.before(call), [agent, twin, agent]))
        bash("rm draft.txt")
        list(pool.map(lambda sender: sender.after(call), [agent, twin, agent]))
    assert replies == [None] * 3
    assert [(entry["agent"], entry["state"]) for entry in log()] == [("cursor", "done")]


def test_overlapping_calls_keep_their_own_changes():
    agent = Gemini()
    one, other = agent.command("rm draft.txt"), agent.command("make")
    agent.before(one)
    agent.before(other)
    bash("rm draft.txt; touch made")
    agent.after(other)
    agent.after(one)
    assert [changed(entry) for entry in log()] == [{"made"}, {"draft.txt"}]


def test_a_retry_with_no_call_id_is_not_taken_for_the_denied_call():
    agent = Gemini()
    agent.before(agent.command("echo x > draft.txt"))
    agent.run("echo x > draft.txt")
    agent.stop()
    assert [entry["state"] for entry in log()] == ["done"]


def test_a_patch_typed_as_a_command_is_one_checkpoint():
    agent = Codex()
    outer, inner = agent.command("apply_patch <<EOF\n...\nEOF"), agent.write("new.txt")
    agent.before(outer)
    agent.before(inner, parent_tool_use_id=outer[2])
    bash("echo x > new.txt")
    agent.after(inner, parent_tool_use_id=outer[2])
    assert [(entry["state"], changed(entry)) for entry in log()] == [("done", {"new.txt"})]


def test_a_failed_patch_does_not_take_the_next_commands_change(project):
    agent, before = Codex(), fingerprint(project)
    agent.before(agent.write("draft.txt"))
    agent.act(agent.command("python3 mend.py"), "echo mended > draft.txt")
    agent.stop()
    shellguard("undo")
    assert fingerprint(project) == before


def test_a_call_that_is_reported_as_denied_claims_no_edit(project):
    agent = Cursor()
    call = agent.write("draft.txt")
    agent.before(call)
    (project / "draft.txt").write_text("mine")
    agent.send("postToolUseFailure", call, failure_type="permission_denied")
    shellguard("undo", status=None)
    assert (project / "draft.txt").read_text() == "mine"


def test_a_call_is_finished_even_if_the_ledger_is_lost():
    agent = Sender()
    agent.act(agent.command("rm draft.txt"), 'rm draft.txt; for f in "$SHELLGUARD_HOME"/sessions/*; do echo >$f; done')
    assert [entry["state"] for entry in log()] == ["done"]


def test_a_store_that_cannot_be_used_denies_only_what_names_a_target(tmp_path):
    (tmp_path / "store").write_text("in the way")
    agent = Sender()
    assert agent.run("ls") == (None, None)
    assert "without undo" in json.dumps(agent.before(agent.command("make")))
    assert '"deny"' in json.dumps(agent.before(agent.command("rm draft.txt")))


def test_a_lost_shell_is_found_again_by_an_absolute_path(project):
    agent = Hermes()
    for line in ('cd "$(cat where)"', "cd lib"):
        agent.act(agent.command(line), "true")
        agent.run("echo x >> draft.txt")
        assert log()[0]["coverage"] != "complete"
    assert "folder is not known" in agent.prompt()["context"]
    agent.act(agent.command(f"cd {project}/lib"), "true")
    agent.act(agent.command("rm main.txt"), "rm lib/main.txt")
    assert (agent.prompt(), log()[0]["coverage"]) == (None, "complete")


def test_a_patch_that_moves_and_deletes(project):
    agent, before = Codex(), fingerprint(project)
    patch = "*** Begin Patch\r\n*** Update File: draft.txt\r\n*** Move to: ../far/moved\r\n*** Delete File: .secret\r\n"
    agent.act(("apply_patch", {"command": patch}, "c"), "mkdir ../far; mv draft.txt ../far/moved; rm .secret")
    shellguard("undo")
    assert fingerprint(project) == before
    assert not (project.parent / "far").exists()


def test_an_edit_through_a_symlink(project, home):
    (home / "real").write_text("old")
    (project / "link").symlink_to(home / "real")
    agent = Sender()
    agent.act(agent.write("link"), "echo new > link")
    shellguard("undo")
    assert (home / "real").read_text() == "old"


def test_a_background_call_whose_processes_are_unseen_waits_for_its_notification(project):
    agent, before = Sender(), fingerprint(project)
    call = agent.command("sleep 9; echo x > draft.txt")
    agent.before(call)
    agent.after(call, tool_response={"backgroundTaskId": "b"})
    agent.stop()
    bash("echo x > draft.txt")
    agent.prompt(prompt=f"<task-notification>\n<tool-use-id>{call[2]}</tool-use-id>")
    shellguard("undo")
    assert fingerprint(project) == before


def test_a_background_call_is_followed_by_its_pid(project, tmp_path):
    agent, before = Gemini(), fingerprint(project)
    line = "rm .secret; read -r; echo x > draft.txt"
    call = ("Bash", {"command": line, "is_background": True}, "")
    agent.before(call)
    with subprocess.Popen(["bash", "-c", line], stdin=subprocess.PIPE) as job:
        wait_until(lambda: not (project / ".secret").exists())
        agent.after(call, tool_response={"llmContent": f"Command is running in background. PID: {job.pid}. Output:"})
    shellguard("undo")
    assert fingerprint(project) == before


@pytest.mark.parametrize(
    ("line", "status", "folder"),
    [
        ("cd lib", 0, "lib"),
        ("make && cd lib/inner && ls", 0, "lib/inner"),
        ("cd missing", 1, "."),
        ("(cd lib)", 0, "."),
        ("cd lib; false # why", 1, "lib"),
        ("make && cd lib; true", 0, "lib"),
        ('cd "$(cat where)"', 0, "lib"),
    ],
)
def test_hermes_is_followed_from_folder_to_folder(line, status, folder, project):
    (project / folder / "here").write_text("precious")
    agent = Hermes()
    agent.status = status
    agent.act(agent.command(line), "true")
    agent.act(agent.command("rm here"), f"rm {folder}/here")
    shellguard("undo")
    assert (project / folder / "here").read_text() == "precious"


def test_hermes_code_is_opaque(project):
    agent = Hermes()
    agent.act(("execute_code", {"code": "import os; os.remove('draft.txt')"}, "c"), "rm draft.txt")
    assert [(entry["coverage"], changed(entry)) for entry in log()] == [("workspace", {"draft.txt"})]


def test_shims_join_the_call_of_their_session(project, home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(tmp_path / "env.sh"))
    (tmp_path / "env.sh").write_text("export OTHER=1")
    (home / "outside").write_text("precious")
    agent = Sender()
    agent.send("SessionStart")
    script = f". {tmp_path}/env.sh; [ $OTHER = 1 ]; export CLAUDE_CODE_SESSION_ID=s1; rm ~/outside"
    agent.act(agent.command("make clean"), script + "; shellguard run -- touch ~/made")
    assert [(entry["command"], changed(entry)) for entry in log()] == [("make clean", {"../outside", "../made"})]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_shims_stay_off_where_the_store_is_read_only(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(tmp_path / "env.sh"))
    Sender().send("SessionStart")
    line = f"sh -c '. {tmp_path}/env.sh; command -v rm'"
    assert "/shims/" in bash(line)
    assert "/shims/" not in bash(f"bwrap --ro-bind / / {line}")


def test_the_dump_that_hermes_moves_after_each_line_is_not_saved():
    dump = "$TMPDIR/hermes-snap-0a1b.sh"
    bash(f"export -p > {dump}.tmp.7; shellguard run -- mv -f {dump}.tmp.7 {dump}; [ -s {dump} ]")
    assert log() == []


def test_the_move_by_which_hermes_edits_is_part_of_the_edit():
    agent = Hermes()
    move = "HERMES_SESSION_ID=s1 shellguard run -- mv -f .hermes-tmp.a1 draft.txt"
    agent.act(agent.write("draft.txt"), f"echo x > .hermes-tmp.a1; {move}")
    assert [(entry["kind"], changed(entry)) for entry in log()] == [("edit", {"draft.txt"})]


def test_a_command_of_somebody_else_does_not_join():
    agent = Sender()
    agent.act(agent.command("make"), "shellguard run -- rm draft.txt")
    assert [(entry["agent"], changed(entry)) for entry in log()] == [(None, {"draft.txt"})]


ODD = [None, True, 1e999, -1, "", "\0", "\ud800", "{", [], [[]], {}, {"command": 1}, {"file_path": "a\0b"}]


@every_agent
def test_fields_of_any_shape_are_read(sender):
    agent = sender()
    for event in agent.events:
        payload = agent.payload(event, agent.command("ls"))
        for field in [*payload, "tool_response", "error", "prompt"]:
            for value in ODD:
                assert isinstance(vendors.load(agent.name).read({**payload, field: value}, {}, event).summary, str)


@pytest.mark.parametrize("text", ["", "nonsense", "[]", '{"a": ', "[" * 100_000], ids=lambda text: text[:8])
def test_nonsense_is_named_and_blocks_nothing(text):
    done = shellguard("hook", "claude", input=text)
    assert done.stderr.count("\n") == 1
    assert list(reply := json.loads(done.stdout)) == ["systemMessage"]
    assert "not a JSON object" in reply["systemMessage"]
    assert shellguard("hook", "claude", input=text).stdout == ""


def test_wrong_arguments_block_nothing():
    assert "usage" in shellguard("hook", "nobody", input="{}").stderr


def test_odd_text_in_a_call(project):
    agent = Sender("../\ud800\0")
    agent.act(agent.write("a\0b"), "true")
    agent.act(agent.command("rm draft.txt # \ud800"), "rm draft.txt")
    shellguard("undo")
    assert (project / "draft.txt").exists()
    assert "draft.txt" in json.dumps(agent.prompt())


@pytest.mark.parametrize("name", vendors.NAMES)
def test_a_hook_imports_nothing_slow(name):
    code = "import sys; known = set(sys.modules); import shellguard.cli.hook as hook; "
    code += f"hook.vendors.load({name!r}); print(*set(sys.modules) - known)"
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=root, text=True).split()
    assert "shellguard.agents.hook" in loaded
    assert not {"typing", "re", "json", "subprocess", "enum"} & set(loaded)
    lender = vendors.load(name).borrows_from or vendors.load(name)
    assert {module.rpartition(".")[2] for module in loaded if ".vendors." in module} == {name, lender.name}
