"""The page says what is so."""

import json
import os
import signal

import pytest

from shellguard.operations import forget, maintenance
from shellguard.operations.inbox import notice_text, take_notices
from tests.support import bash, log, shellguard
from tests.web.support import CLAUDE, CODEX, card, carry_out, open_file, press

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.usefixtures("no_resident")


def test_a_partly_undone_command_still_counts_and_forcing_names_whose_edits_go(page, server, project, guard):
    guard.run("echo fast > settings.conf; echo three > HISTORY; rm draft.txt", **CLAUDE)
    guard.run("echo four > HISTORY", **CODEX)
    (project / "settings.conf").write_text("mine\n")
    page.goto(server.url)
    turn, dialog = page.locator(".turn", has=page.locator("#checkpoint-1")), page.get_by_role("dialog")
    press(turn, "1 command")
    press(card(page, 1), "Undo")
    carry_out(page, outcome="Done in part: 2 paths kept.")
    expect(card(page, 1).locator(".pill.warning")).to_have_text("partly undone")
    expect(card(page, 1).locator(".banner")).to_have_text("Still in force: HISTORY, settings.conf")
    expect(turn.locator("> header .pill")).to_have_text("1 partly undone")

    press(turn, "Undo turn")
    expect(dialog).to_contain_text("Nothing would change.")
    dialog.get_by_label("Overwrite later edits too").check()
    expect(dialog.locator(".overwritten li")).to_have_text(
        ["HISTORY: by codex (#2)", "settings.conf: by you or another program, outside any guarded command"]
    )
    carry_out(page)
    expect(card(page, 1).locator(".pill.done")).to_have_text("undone")
    assert bash("cat HISTORY settings.conf") == "two\nspeed = slow\n"


def test_one_ticked_file_of_a_turn_is_all_that_is_restored_and_reported(page, server, project, guard):
    (project / "link").symlink_to("draft.txt")
    guard.run("ln -sfn HISTORY link; echo three > HISTORY", **CLAUDE)
    guard.run("rm draft.txt", **CLAUDE)
    page.goto(server.url)
    press(page, "Turn diff")
    page.locator(".total").get_by_label("Select link").check()
    press(page, "Restore 1 file")
    expect(page.locator(".outcome li")).to_have_text(["link"])
    carry_out(page)
    assert (os.readlink(project / "link"), (project / "HISTORY").read_text()) == ("draft.txt", "three\n")
    expect(card(page, 3).locator(".verb")).to_have_text(["Undid part of #1"])
    expect(card(page, 2)).not_to_contain_text("undone")
    [notice] = take_notices(os.environ, str(project), "morning")
    assert notice.paths == (str(project / "link"),)
    assert "Taken back, in part: ln" in notice_text([notice]) and "rm draft" not in notice_text([notice])


def test_a_failed_edit_says_why_and_whether_it_was_put_back(page, server, project):
    def edit(name, old, check="true", **env):
        edits = json.dumps([{"old": old, "new": "x"}])
        shellguard("edit", name, "--verify", check, input=edits, status=1, env={**os.environ, **env})

    edit("draft.txt", "absent")
    edit("draft.txt", "draft", "grep -q draft draft.txt")
    edit(".secret", "sample", "false", SHELLGUARD_EXCLUDE=".secret")
    assert (project / ".secret").read_text() == "KEY=x\n"
    page.goto(server.url)
    expect(page.locator("article .banner")).to_have_text(
        [
            "Failed. Its check `false` exited with status 1.",
            "Not put back: .secret",
            "Rolled back. Its check `grep -q draft draft.txt` exited with status 1. Its files were put back.",
            "This edit failed. Edit 1 matches nothing. The file was left as it was.",
        ]
    )


def test_what_can_change_nothing_is_not_offered_or_recorded(page, server, project, guard, psql):
    guard.run("psql shop -c 'DROP TABLE orders'")
    guard.run("rm draft.txt")
    page.goto(server.url)
    press(card(page, 2), "Undo")
    carry_out(page)
    (project / "draft.txt").unlink()
    dialog = page.get_by_role("dialog")
    for number, button in ((1, "Undo"), (3, "Redo")):
        press(card(page, number), button)
        expect(dialog).to_contain_text("Nothing would change.")
        expect(dialog.locator("footer button")).to_have_text(["Close"])
        page.keyboard.press("Escape")
    server.ask("restore", ids=[1])
    assert [(entry["id"], entry["undone"]) for entry in log()] == [(3, False), (2, True), (1, False)]
    expect(card(page, 1)).to_contain_text("Cannot be undone: DROP TABLE")
    expect(card(page, 1)).not_to_contain_text("fully saved")


def test_a_preview_names_the_command_that_still_runs(page, server, guard):
    running = guard.begin("rm HISTORY", **CLAUDE)
    page.goto(server.url)
    expect(page.locator(".recap")).to_contain_text("1 command still running")
    dialog = page.get_by_role("dialog")
    press(page, "Undo turn")
    expect(dialog).to_contain_text("#1 (rm HISTORY) is still running, and is not taken back.")
    page.keyboard.press("Escape")
    guard.run("rm draft.txt", **CLAUDE)
    press(page, "Undo turn")
    expect(dialog.locator(".outcome li")).to_have_text(["draft.txt"])
    expect(dialog.locator(".banner")).to_have_text("#1 (rm HISTORY) is still running, and is not taken back.")
    guard.finish(running)


def test_a_rollback_says_which_commands_go_and_whether_your_edits_do(page, server, project, guard):
    guard.run("rm draft.txt", **CLAUDE)
    guard.run("touch mine")
    guard.run("echo three > HISTORY", **CODEX)
    (project / "HISTORY").write_text("mine\n")
    page.goto(server.url)
    press(page.locator(".turn").last, "Roll back to before")
    dialog = page.get_by_role("dialog", name="Roll back to before turn 1")
    expect(dialog.locator(".reach")).to_have_text(
        "The 2 commands below will be taken back. Your own edits since then will be kept. "
        "So will what you changed with commands of your own."
    )
    expect(dialog.locator(".headline div")).to_contain_text(["> HISTORY (by codex)", "rm draft.txt (by claude)"])
    dialog.get_by_label("Overwrite later edits too").check()
    expect(dialog.locator(".reach")).to_have_text(
        "The 3 commands below will be taken back. Your own edits since then will be reset too."
    )
    expect(dialog.locator(".overwritten li")).to_contain_text(["HISTORY: by you or another program"])
    carry_out(page)
    assert bash("cat draft.txt HISTORY") == "draft\ntwo\n" and not (project / "mine").exists()


def test_a_turn_in_two_projects_names_each_path_under_its_own(page, server, home, guard):
    bash("mkdir ~/other; echo theirs > ~/other/HISTORY")
    guard.run("rm HISTORY", **CLAUDE)
    guard.run(f"rm {home}/other/HISTORY", cwd=str(home / "other"), **CLAUDE)
    page.goto(server.url)
    press(page, "Turn diff")
    expect(page.locator(".total .name")).to_have_text(["~/other/HISTORY", "~/project/HISTORY"])
    expect(page.locator(".total .code")).to_have_text(["theirs", "two"])
    expect(page.locator(".lost")).to_have_text([f"{home}/other/HISTORY", f"{home}/project/HISTORY"])


def test_split_lines_pair_across_pages(page, server, project, guard):
    bash("seq -f 'old %g' 1100 > long")
    guard.run("sed -i s/old/new/ long")
    page.goto(server.url)
    press(page, "Split")
    open_file(page, "long")
    pairs = "[...document.querySelectorAll('tr:has(.code)')].map(row => row.textContent)"
    for shown, then in ((1000, "Show more lines"), (1100, "Unified")):
        page.locator(f".addition[data-number='{shown}']").wait_for(state="attached")
        assert page.evaluate(pairs) == [f"old {n}new {n}" for n in range(1, shown + 1)]
        page.get_by_text(then).dispatch_event("click")


def test_a_password_is_hidden_whatever_the_name_and_what_is_forgotten_leaves(page, server, project, guard):
    bash("echo DB_PASSWORD=sample1 > env.bak; printf 'live:\\n  password: sample2\\n' > database.yml")
    guard.run("rm env.bak database.yml", **CLAUDE)
    guard.run("rm draft.txt # private", **CLAUDE)
    page.goto(server.url)
    press(page, "Turn diff")
    open_file(card(page, 1), "env.bak")
    expect(page.locator(".secret")).to_have_count(3)
    assert "sample" not in page.content()
    for _ in range(3):
        page.get_by_text("Show it").first.click()
    expect(page.get_by_text("DB_PASSWORD=sample1")).to_have_count(2)

    with guard.history() as context:
        forget.forget_path(context, str(project / "env.bak"))
        expect(page.locator("main")).not_to_contain_text("sample1")
        expect(card(page, 1)).to_contain_text("no longer saved")
        forget.forget_checkpoint(context, 2)
    expect(page.locator("main")).not_to_contain_text("draft")
    expect(page.locator("main")).to_contain_text("sample2")


def test_the_meter_follows_the_store_and_a_suspended_server_is_noticed(page, server, project, guard):
    page.goto(server.url)
    meter = page.locator("#storage")
    expect(meter).to_contain_text("kB of")
    (project / "large").write_bytes(os.urandom(3 << 20))
    # It changes nothing, so the log stays as it was.
    guard.run("grep -q absent HISTORY && echo > large")
    expect(meter).to_contain_text("MB of")
    with guard.history() as context:
        maintenance.prune(context)
    expect(meter).to_contain_text("kB of")

    expect(page.locator("#connection")).to_have_text("Live")
    server.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#offline")).to_contain_text("Lost contact")
    expect(page.locator("#connection")).to_have_text("Disconnected")
    server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#connection")).to_have_text("Live")
