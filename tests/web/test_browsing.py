"""Finding one's way: summaries, deleted files, versions and the search, and a page that keeps its place."""

import pytest

from shellguard.model.labels import Labels
from shellguard.operations import forget, undo
from shellguard.operations.prompts import name_turn
from tests.support import bash
from tests.web.support import CLAUDE, CODEX, card, carry_out, open_file, press

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.usefixtures("no_resident")

MARKUP = "<img src=x onerror=alert(1)>"


def test_it_opens_on_turns_with_their_losses_first(page, server, project, guard, psql):
    with guard.history() as context:
        name_turn(context, Labels(**CLAUDE), f"tidy {MARKUP}")
    for line in ("rm -r lib; touch new", "echo fast > settings.conf", "psql shop -c 'DROP TABLE orders'"):
        guard.run(line, **CLAUDE)
    guard.run("mv draft.txt final.txt", **CODEX)
    page.goto(server.url)
    expect(page.locator(".turn h3")).to_have_text(["Turn 1", f"“tidy {MARKUP}”"])
    newer, older = page.locator(".turn").all()
    expect(newer.locator(".recap")).to_have_text("Nothing is lost.moveddraft.txt to final.txt")
    expect(card(page, 4).locator(".file")).to_contain_text(["moved to final.txt", "moved from draft.txt"])
    expect(card(page, 4)).not_to_contain_text("never saved")
    expect(older.locator(".recap li")).to_contain_text(
        ["data lostDROP TABLE", "deletedlib/ (2 files)by #1 rm -r lib", "modifiedsettings.conf", "addednew"]
    )
    expect(older.locator(".losses li").first).to_contain_text("Cannot be taken back")
    expect(card(page, 1)).to_be_hidden()

    press(older, "Get it back")
    carry_out(page)
    assert bash("cat lib/inner/helper.txt new settings.conf") == "helper\nfast\n"
    expect(page.locator(".losses strong")).to_have_text(["data lost"])
    expect(page.locator("main img")).to_have_count(0)


def test_deleted_files_are_listed_read_and_restored(page, server, project, guard):
    bash("mkdir many; touch many/{10..19}")
    with guard.history() as context:
        undo.snapshot(context, str(project))
    guard.run("rm -r draft.txt many", **CLAUDE)
    guard.run("mv lib src")
    guard.run("mv src/main.txt .")
    (project / "HISTORY").unlink()
    page.goto(server.url)
    press(page, "Deleted files")
    by_command = page.locator("article", has_text="Deleted byrm -r draft.txt many")
    unseen = page.locator("article", has_text="Deleted or moved outside the guard")
    press(by_command, "Show more files")
    expect(by_command.locator(".name")).to_have_text(["draft.txt", *(f"many/{n}" for n in range(10, 20))])
    expect(unseen.locator(".name")).to_have_text(["HISTORY"])
    open_file(unseen, "HISTORY")
    expect(unseen.locator(".code")).to_have_text(["two"])
    press(unseen, "Restore")
    carry_out(page)
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator(".name")).to_have_count(11)

    page.get_by_label("Search").fill("./DRAFT")
    expect(page.locator(".name")).to_have_text(["draft.txt"])
    page.reload()
    page.get_by_label("Select draft.txt").check()
    press(page, "Restore 1 file")
    carry_out(page)
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert bash("cat HISTORY draft.txt") == "two\ndraft\n" and not (project / "many").exists()


def test_a_files_versions_are_read_and_restored(page, server, project, guard):
    notes = project / "notes[1].txt"
    notes.write_text(f"{MARKUP}\n")
    for text in ("second", "third"):
        guard.run(f"echo {text} > 'notes[1].txt'")
    page.goto(server.url)
    press(card(page, 2), "Saved versions")
    dialog = page.get_by_role("dialog", name="Saved versions of notes[1].txt")
    expect(dialog.locator("li")).to_contain_text(["before #2 echo third", "before #1 echo second"])
    open_file(dialog, "before #1")
    expect(dialog.locator(".code")).to_have_text([MARKUP])
    press(dialog, "Copy the file")
    expect(dialog.locator(".icon-check")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"{MARKUP}\n"
    press(dialog.locator("li").last, "Restore")
    carry_out(page)
    assert notes.read_text() == f"{MARKUP}\n"
    expect(dialog.locator("li")).to_contain_text(["as it is now", "before #3 restore", "before #2"])

    with guard.history() as context:
        forget.forget_path(context, str(notes))
    expect(dialog.locator(".content")).to_have_text("No earlier version of this file is saved.")


def test_the_search_is_newest_first_and_takes_any_spelling_of_a_path(page, server, project, guard):
    for labels in (CLAUDE, CODEX, CLAUDE):
        guard.run("cd lib; echo more >> main.txt", **labels)
    guard.run("echo ./run.sh > other")
    page.goto(server.url)
    spellings = ["main.txt", f"{project}/lib/main.txt", "./lib/main.txt", "~/project/lib/main.txt", "../project/lib"]
    for text in spellings:
        page.get_by_label("Search").fill("./run.sh")
        expect(page.locator("article .id")).to_have_text(["#4"])
        page.get_by_label("Search").fill(text)
        expect(page.locator("article .id:visible")).to_have_text(["#3", "#2", "#1"])


def test_j_and_k_go_from_a_turns_heading_to_the_next_card(page, server, guard):
    for number, labels in enumerate((CLAUDE, CODEX)):
        guard.run(f"touch {number}", **labels)
    page.goto(server.url)
    for heading, key, number in ((0, "j", 2), (1, "k", 2), (1, "j", 1)):
        page.get_by_role("button", name="Turn diff").nth(heading).focus()
        page.keyboard.press(key)
        expect(card(page, number)).to_be_focused()


def test_the_view_stays_through_a_new_command_and_a_restore(page, server, project, guard):
    guard.run("seq 200 > long; touch {a..z}", **CLAUDE)
    guard.run("touch theirs", **CODEX)
    page.goto(server.url)
    press(page.locator(".turn").last, "Turn diff")
    total = page.locator(".total:visible")
    open_file(total, "long")
    pane = total.locator(".pane")
    pane.evaluate("pane => { pane.focus(); pane.scrollTop = 900 }")
    guard.run("echo more >> long", **CLAUDE)
    expect(pane).to_contain_text("more")
    expect(pane).to_be_focused()
    assert pane.evaluate("pane => pane.scrollTop") == 900

    press(page, "2 commands")
    press(card(page, 1), "Show more files")
    tick, button = card(page, 1).get_by_label("Select z"), card(page, 1).get_by_role("button", name="Restore 1 file")
    tick.check()
    button.click()
    place = tick.bounding_box()
    press(page.get_by_role("dialog"), "Cancel")
    expect(button).to_be_focused()
    page.keyboard.press("Enter")
    carry_out(page)
    expect(card(page, 1)).to_contain_text("partly undone")
    expect(page.locator(".turn > header .pill")).to_have_text("1 partly undone")
    expect(button).to_be_focused()
    expect(tick).to_be_checked()
    assert abs(tick.bounding_box()["y"] - place["y"]) < 2 and not (project / "z").exists()
