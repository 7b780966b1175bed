"""Effects on the page: what they changed, and their undo."""

import pytest

from tests.services.conftest import _only_our_own_servers, _postgres_server, app, postgres  # noqa: F401
from tests.services.own_redis import contents, redis_server, stock
from tests.services.sql_servers import SqliteShop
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


def test_rows_are_shown_and_a_dropped_table_is_got_back(postgres, page, server, project, guard):  # noqa: F811
    local = SqliteShop(project / "local.db")
    for shop in (postgres, local):
        shop.ask("create table notes (id int primary key, text text); insert into notes values (1, '<b>kept</b>')")
    guard.run(postgres.line("drop table notes"), **CLAUDE)
    guard.run(local.line("update notes set text = 'password=sample1'"), **CLAUDE)
    page.goto(server.url)
    open_file(card(page, 1), "What it changed there")
    expect(card(page, 1).locator(".pane")).to_contain_text("notes: dropped, 1 row deleted")
    expect(card(page, 1).locator(".code.deletion")).to_have_text(["id=1, text=<b>kept</b>"])
    open_file(card(page, 2), "local.db")
    press(card(page, 2), "Show it")
    expect(card(page, 2).locator(".code")).to_contain_text(["<b>kept</b>", "password=sample1"])

    press(page.locator(".losses li", has_text="by #1"), "Get it back")
    carry_out(page)
    assert postgres.rows("notes") == [(1, "<b>kept</b>")]
    expect(card(page, 1).locator(".pill.done")).to_have_text("undone")
