"""Effects on the page: what they changed, and their undo."""

import pytest

from tests.services.own_redis import contents, redis_server, stock
from tests.web.support import CLAUDE, card, carry_out, open_file, press

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.usefixtures("no_resident", "saving_effects")


def test_saved_keys_are_listed_and_come_back_only_when_asked_for(page, server, project, guard, tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("r")) as client:
        full = stock(client)
        guard.run(f"rm draft.txt; redis-cli -p {client.port} del jobs count", **CLAUDE)
        page.goto(server.url)
        expect(card(page, 1).locator(".banner")).to_contain_text("Saved first, so it can be undone")
        open_file(card(page, 1), "What it changed there")
        expect(card(page, 1).locator(".code.deletion")).to_contain_text(["count (deleted)", "jobs (deleted)"])

        press(page, "Undo turn")
        expect(page.get_by_label("Also take back the effects that were saved")).not_to_be_checked()
        carry_out(page, outcome="Done in part: 1 effect not undone.")
        assert (project / "draft.txt").exists() and b"jobs" not in contents(client)

        press(card(page, 1), "Undo with effects")
        expect(page.locator(".outcome li")).to_contain_text(["count", "jobs"])
        carry_out(page)
        assert contents(client) == full
    expect(card(page, 1).locator(".banner")).to_contain_text("Taken back")
    expect(page.locator(".recap")).to_contain_text("Nothing is lost")
