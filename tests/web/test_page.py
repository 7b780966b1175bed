"""The page, in a real browser."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import PROGRAM, bash, fingerprint, guarded, log, shellguard
from tests.web.support import Server, add_checkpoints, card, open_file, press

expect = pytest.importorskip("playwright.sync_api").expect

CLAUDE = ("--agent", "claude", "--session", "morning", "--turn", "1")
CODEX = ("--agent", "codex", "--session", "evening", "--turn", "1")
MARKUP = "<img src=x onerror=alert(1)>"


def test_commands_appear_live_and_can_be_filtered(page, server):
    page.goto(server.url)
    expect(page.get_by_text("No checkpoints here yet")).to_be_visible()
    guarded("rm draft.txt", *CLAUDE)
    expect(card(page, 1)).to_contain_text("rm draft.txt")
    expect(card(page, 1).locator(".facts")).to_contain_text("claudeexit 0fully saved1 file−1")  # noqa: RUF001
    expect(page.get_by_label("Agent", exact=True)).to_be_hidden()
    open_file(card(page, 1), "draft.txt")

    guarded("rm -r lib", *CODEX)
    expect(page.locator("article")).to_have_count(2)
    expect(card(page, 1).locator(".code.deletion")).to_have_text("draft")
    page.get_by_label("Agent", exact=True).select_option("codex")
    expect(page.locator("article .command")).to_have_text(["rm -r lib"])
    page.reload()
    expect(page.locator("article .command")).to_have_text(["rm -r lib"])

    page.keyboard.press("/")
    page.keyboard.type("HELPER")
    expect(page.locator(".name")).to_have_text(["lib/inner/helper.txt"])
    page.keyboard.type("s")
    press(page, "Clear the filters")
    expect(page.locator("article")).to_have_count(2)


def test_a_running_command_is_shown_and_then_completed(either_way, page, server):
    page.goto(server.url)
    with subprocess.Popen([PROGRAM, "run", "-c", "rm draft.txt; read; exit 4"], stdin=subprocess.PIPE) as command:
        expect(card(page, 1)).to_contain_text("running")
        expect(card(page, 1).get_by_role("button", name="Undo")).to_have_count(0)
        command.communicate(b"\n")
    expect(card(page, 1)).to_contain_text("exit 4")
    expect(card(page, 1).locator(".name")).to_have_text("draft.txt")


def test_a_diff_is_unified_or_split_and_can_be_copied(page, server, project):
    (project / "app.py").write_text("def speed():\n    return 'slow'\n")
    guarded("sed -i s/slow/fast/ app.py")
    page.goto(server.url)
    open_file(page, "app.py")
    expect(page.locator(".unified .code")).to_have_text(["def speed():", "return 'slow'", "return 'fast'"])
    expect(page.locator(".code .keyword").first).to_have_text("def")
    expect(page.locator("mark")).to_have_text(["slow", "fast"])
    press(page, "Split")
    changed = page.locator(".split tr").last
    expect(changed.locator(".code")).to_have_text(["return 'slow'", "return 'fast'"])
    expect(changed.locator("[data-number='2']")).to_have_count(2)
    press(page, "Copy the patch")
    expect(page.locator(".tools .icon-check")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == shellguard("show", 1).stdout.partition("\n\n")[2]

    page.set_viewport_size({"width": 340, "height": 700})
    expect(page.locator(".unified")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_long_binary_and_secret_files(page, server):
    guarded("seq 2500 > long; printf '\\0\\1' > blob; echo KEY=other > .secret")
    page.goto(server.url)
    for name in ("long", "blob", ".secret"):
        open_file(page, name)
    expect(page.get_by_text("Binary file, not shown (2 B).")).to_be_visible()
    expect(page.get_by_text("Cut at 2,000 of 2,501 lines.")).to_be_visible()
    expect(page.locator(".code.addition")).to_have_count(1999)
    with page.expect_download() as download:
        page.get_by_text("Download the whole patch").click()
    assert Path(download.value.path()).read_text().endswith("+2499\n+2500\n")
    page.get_by_text("Show more lines").click()
    expect(page.locator(".code.addition")).to_have_count(2500)
    expect(page.locator(".secret")).to_be_visible()
    assert "KEY=sample" not in page.content()
    page.locator(".secret button").click()
    expect(page.locator(".code.deletion")).to_have_text("KEY=sample")


def test_restore_one_file_reload_and_redo(page, server, project):
    before = fingerprint(project / "lib")
    guarded("rm -r lib")
    page.goto(server.url)
    page.get_by_label("Select lib/main.txt").check()
    press(page, "Restore 1 file")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".outcome")).to_have_text(["Will be restored1lib/main.txt"])
    assert not (project / "lib").exists()
    press(dialog, "Restore")
    expect(dialog).to_contain_text("Done.")
    assert fingerprint(project / "lib") == {name: before[name] for name in (".", "main.txt")}

    page.reload()
    expect(card(page, 2)).to_contain_text("Undid part of #1")
    press(card(page, 2), "Redo")
    press(dialog, "Redo")
    expect(dialog).to_contain_text("Done.")
    assert not (project / "lib").exists()


def test_undo_a_turn_with_an_effect(page, server, project, psql):
    main = project / "lib/main.txt"
    original = main.read_bytes()
    guarded("sed -i 's/line 2$/two/' lib/main.txt; echo fast > settings.conf", *CLAUDE)
    guarded("echo theirs > other.txt", *CODEX)
    guarded("sed -i s/two/second/ lib/main.txt; rm draft.txt; psql shop -c 'DROP TABLE orders'", *CLAUDE)
    main.write_bytes(main.read_bytes() + b"mine\n")
    (project / "settings.conf").write_text("mine\n")
    page.goto(server.url)
    turn = page.locator(".turn").first
    expect(turn.locator("article .id")).to_have_text(["#3", "#1"])
    expect(card(page, 3).locator(".banner")).to_contain_text("Cannot be undone: DROP TABLE")
    press(turn, "Turn diff")
    expect(turn.locator(".total .file", has_text="main.txt").locator("td.code:not(.context)")).to_have_text(
        ["line 2", "second"]
    )

    press(turn, "Undo turn")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".banner")).to_contain_text("These changes will stay")
    expect(dialog.locator(".banner li")).to_contain_text("DROP TABLE")
    expect(dialog.locator(".outcome li")).to_contain_text(["settings.conf: edited since", "lib/main.txt", "draft.txt"])
    guarded("echo unseen > late.txt", *CLAUDE)
    press(dialog, "Restore")
    expect(dialog).to_contain_text("Done in part: 1 path kept, 1 effect not undone.")
    assert main.read_bytes() == original + b"mine\n"
    assert bash("cat draft.txt settings.conf other.txt late.txt") == "draft\nmine\ntheirs\nunseen\n"
    [notice] = json.loads(shellguard("inbox", "--session", "morning", "--json").stdout)
    assert [entry["path"] for entry in notice["paths"]] == [str(project / "draft.txt"), str(main)]

    expect(card(page, 1)).to_contain_text("partly undone")
    expect(card(page, 1).locator(".banner")).to_have_text("Still in force: settings.conf")

    press(dialog, "Overwrite what was kept")
    press(dialog, "Restore")
    expect(dialog).to_contain_text("Undid the rest of 1")
    expect(card(page, 1)).not_to_contain_text("partly undone")
    assert (project / "settings.conf").read_text() == "speed = slow\n"
    assert main.read_bytes() == original + b"mine\n"


def test_a_snapshot_is_rolled_back_to_by_keyboard(page, server, project):
    before = fingerprint(project)
    shellguard("snapshot")
    guarded("rm draft.txt")
    (project / "settings.conf").write_text("mine\n")
    page.goto(server.url)
    expect(page.locator("article")).to_have_count(2)
    for key in ("j", "j", "Tab", "Enter"):
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog", name="Roll back to snapshot #1")
    dialog.get_by_label("Overwrite later edits too").press("Space")
    expect(dialog.locator(".outcome li")).to_have_text(["draft.txt", "settings.conf"])
    dialog.get_by_role("button", name="Restore").press("Enter")
    expect(dialog).to_contain_text("Done.")
    assert fingerprint(project) == before
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)


def test_names_commands_labels_and_contents_stay_text(page, server, project):
    odd = project / os.fsdecode(b"caf\xe9\n.txt")
    for path in (project / MARKUP, odd):
        path.write_bytes(MARKUP.encode() + b"\xff\n")
    labels = ("--agent", MARKUP, "--session", "<b>s</b>", "--turn", "<b>t</b>")
    shellguard("run", *labels, "--", "rm", MARKUP, odd.name)
    page.goto(server.url)
    expect(page.locator(".name")).to_have_text([MARKUP, "caf\\xe9\\n.txt"])
    open_file(page, MARKUP)
    expect(page.locator(".code")).to_have_text(MARKUP + "\\xff")
    page.get_by_label("Select caf").check()
    press(page, "Restore 1 file")
    press(page.get_by_role("dialog"), "Restore")
    expect(page.get_by_role("dialog")).to_contain_text("Done.")
    assert odd.read_bytes() == MARKUP.encode() + b"\xff\n"
    assert not (project / MARKUP).exists()
    expect(page.locator("main img, main b, dialog img")).to_have_count(0)


def test_failures_keep_their_banners(page, server):
    shellguard("edit", "draft.txt", input='[{"old": "absent", "new": "x"}]', status=1)
    guarded("echo broken > draft.txt", "--verify", "false", *CLAUDE, status=1)
    guarded("rm HISTORY; kill -9 $PPID", status=None)
    page.goto(server.url)
    for _ in range(2):
        banners = page.locator("article .banner.warning strong")
        expect(banners).to_have_text(["Interrupted.", "Rolled back.", "This edit failed."])
        page.reload()
    assert [(entry["kind"], entry["turn"]) for entry in log("--agent", "claude")] == [("undo", "1"), ("command", "1")]


def test_older_cards_more_files_other_workspaces_and_storage(page, server, home, project):
    (home / "other").mkdir()
    guarded("touch {10..29}", cwd=home / "other")
    add_checkpoints(project, 45)
    page.goto(server.url)
    expect(page.locator("article")).to_have_count(30)
    press(page, "Show older checkpoints")
    expect(page.locator("article")).to_have_count(45)
    add_checkpoints(project, 40)
    expect(page.locator("article")).to_have_count(85)

    page.get_by_label("Workspace").select_option(label="~/other")
    expect(page.locator(".file")).to_have_count(8)
    press(page, "Show more files")
    expect(page.locator(".name")).to_have_text([str(number) for number in range(10, 30)])
    page.locator("#storage").click()
    expect(page.locator(".projects tr", has_text="~/project")).to_contain_text("85 checkpoints")


def test_it_reports_trouble_and_recovers_by_itself(page, server, tmp_path):
    page.route("**/events", lambda route: route.abort())
    page.goto(server.url)
    expect(page.locator("#offline")).to_contain_text("Reconnecting")
    guarded("rm draft.txt")
    page.unroute("**/events")
    expect(card(page, 1)).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()

    version = (tmp_path / "store/format").read_text()
    (tmp_path / "store/format").write_text("999\n")
    expect(page.locator("#notices")).to_contain_text("has format '999'")
    (tmp_path / "store/format").write_text(version)
    expect(page.locator("#notices")).to_be_empty()

    assert server.interrupt() == 0
    with Server("--no-browser", "--port", str(server.port)):
        expect(page.locator("#offline")).to_contain_text("belongs to an earlier launch")
