"""What log, show, diff, undo and explain print."""

import base64
import json
import os

from tests.support import bash, fingerprint, guarded, log, shellguard
from tests.terminal import Terminal


def test_log_counts_lines_and_keeps_odd_names(project):
    bash("printf '\\0' > $'bin\\xff'")
    guarded("sed -i '1d; 5s/$/!/' lib/main.txt; rm bin* draft.txt; git branch -D side")
    changes = {os.path.basename(change["path"]): change for change in log()[0]["changes"]}
    assert {name: (change["change"], change["added"], change["removed"]) for name, change in changes.items()} == {
        ".git": ("modified", 0, 0),
        "bin\ufffd": ("deleted", None, None),
        "draft.txt": ("deleted", 0, 1),
        "main.txt": ("modified", 1, 2),
    }
    assert base64.b64decode(changes["bin\ufffd"]["path_b64"]).endswith(b"/bin\xff")
    assert "3 files, git  +1  -3" in shellguard("log").stdout


def test_git_applies_what_show_and_diff_print(project, guard):
    bash("printf 'a\\r\\nb' > 'with space'; echo x > $'odd\\t\"name'; touch empty; ln -s HISTORY link")
    before = fingerprint(project)
    first = guard.run("echo more >> 'with space'; rm odd* empty link; echo y > link; chmod +x HISTORY; seq 3 > lib/new")
    after = fingerprint(project)
    bash(f"shellguard show {first} | git apply -R")
    assert fingerprint(project) == before
    bash(f"shellguard show {first} | git apply")
    assert fingerprint(project) == after
    guard.run("sed -i 2d lib/main.txt")
    bash(f"echo mine >> lib/main.txt; cd lib; shellguard diff {first} | git -C .. apply -R")
    assert fingerprint(project) == before


def test_a_binary_file_gets_one_line(project, guard):
    checkpoint = guard.run("printf '\\0' > draft.txt")
    assert shellguard("show", checkpoint).stdout.endswith("\nBinary files a/draft.txt and b/draft.txt differ\n")
    assert "draft.txt |  Bin" in shellguard("show", checkpoint, "--stat").stdout


def test_the_report_says_what_happened_and_what_to_paste(project, guard):
    guard.run("rm HISTORY; touch made; echo x > draft.txt; sed -i 1d lib/main.txt; test -e nothing && git push")
    bash("echo mine > draft.txt; echo mine >> lib/main.txt")
    dry = json.loads(shellguard("undo", "--dry-run", "--json", status=3).stdout)
    assert (dry["id"], dry["undid"], dry["effects"][0]["kind"]) == (None, [1], "network")
    lines = shellguard("undo", status=3).stdout.splitlines()
    assert lines[1:5] == [
        "  restored    HISTORY",
        "  merged      lib/main.txt",
        "  removed     made",
        "  kept        draft.txt: edited since, in conflict",
    ]
    assert lines[5].startswith("  stays done")
    assert lines[6:] == [
        "To overwrite what was kept (1 path): shellguard undo 1 draft.txt --all",
        "To take this back: shellguard redo",
    ]


def test_control_characters_never_reach_the_terminal(project, guard):
    guard.run("echo '\x1b]0;title\x07' > 'a\x1b[2Jb'")
    for command in (["log"], ["show", "1"], ["undo"]):
        with Terminal(["shellguard", *command], NO_COLOR="1") as terminal:
            output = terminal.rest()
        assert "\\x1b[2J" in output and "\x1b" not in output


def test_the_picker_takes_back_the_chosen_files(project, guard):
    first = guard.run("rm HISTORY draft.txt")
    guard.run("rm .secret")
    with Terminal(["shellguard", "undo", "-i"]) as terminal:
        terminal.expect("Checkpoints to take back")
        terminal.send(f"{first}\n")
        terminal.expect("Files")
        terminal.send("2\n")
        terminal.rest()
    assert [os.path.exists(name) for name in ("HISTORY", "draft.txt", ".secret")] == [False, True, False]


def test_a_terminal_is_asked_about_an_unsure_change(project, guard, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TRUST_SECONDS", "0")
    guard.run("perl -e 1", meanwhile="echo x | tee HISTORY draft.txt")
    with Terminal(["shellguard", "undo"]) as terminal:
        for name, answer in (("HISTORY", "n\n"), ("draft.txt", "y\n")):
            terminal.expect(f"Take back {name}?")
            terminal.send(answer)
        terminal.rest()
    assert bash("cat HISTORY draft.txt") == "x\ndraft\n"


def test_a_session_is_told_once(project, guard):
    guard.run("rm draft.txt", session="s")
    guard.undo()
    assert "draft.txt" in shellguard("inbox", "--session", "s").stdout
    assert shellguard("inbox", "--session", "s").stdout == ""


def test_explain_answers_every_line_and_runs_none(project):
    done = shellguard("explain", "--batch", input='\ufeff{"command": "rm HISTORY"}\r\n\nnonsense\n', status=1)
    plans = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(plan["parsed"], plan["verdict"]) for plan in plans] == [(True, "targeted"), (False, "opaque")]
    assert "line 3" in done.stderr and os.path.exists("HISTORY")
    assert "refused" in shellguard("explain", "--", "rm", "-rf", "/").stdout
