"""One command's rows are taken back and later ones stay, alike in all three engines."""

import random
from collections import Counter

from shellguard.operations.selection import Selection
from tests.support import bash, shellguard


def run(guard, shop, sql):
    return Selection(guard.run(shop.line(sql)))


def undo(guard, chosen, status=0, **options):
    report = guard.undo(chosen, effects=True, **options)
    reasons = [entry.reason for entry in report.shortfalls]
    assert report.exit_status == status, reasons
    # For a SQLite file, the table's name comes first.
    return [reason.rpartition(": ")[2] if reason.startswith("table ") else reason for reason in reasons]


def test_later_rows_and_cells_stay(guard, shop):
    chosen = run(guard, shop, "delete from users where id = 1; update users set name = 'x'")
    shop.ask("insert into users values (4, 'new', null); update users set mail = 'c@x' where id = 3")
    later = shop.dump()
    undo(guard, chosen)
    assert shop.rows("users") == [(1, "a", None), (2, "b", "b@x"), (3, "c", "c@x"), (4, "new", None)]
    assert shop.rows("orders") == [(1, 1, 10), (2, 2, 20)]
    assert guard.redo().exit_status == 0
    assert shop.dump() == later


def test_a_conflict_is_kept_until_all_is_asked(guard, shop):
    chosen = run(guard, shop, "update users set name = 'x'")
    shop.ask("update users set name = 'mine' where id = 2; insert into users values (4, 'new', null)")
    assert undo(guard, chosen, 3) == ["1 row written since, in conflict"]
    assert [row[1] for row in shop.rows("users")] == ["a", "mine", "c", "new"]
    undo(guard, Selection(), all=True)
    assert [row[1] for row in shop.rows("users")] == ["a", "b", "c", "new"]
    guard.redo()
    assert shop.rows("users")[1][1] == "mine"


def test_no_key_is_broken_and_nothing_cascades(guard, shop):
    sql = "insert into users values (5, 'e', null); delete from users where id = 2; delete from orders where id = 1"
    chosen = run(guard, shop, sql + "; update users set name = 'x' where id = 3")
    shop.ask("insert into orders values (9, 5, 90); delete from users where id = 1")
    shop.ask("insert into users values (6, 'f', 'b@x')")
    assert all("would break" in reason for reason in undo(guard, chosen, 3))
    assert shop.rows("users") == [(3, "c", None), (5, "e", None), (6, "f", "b@x")]
    assert shop.rows("orders") == [(9, 5, 90)]


def test_a_dropped_column_returns_beside_later_rows(guard, shop):
    shop.ask("alter table orders add note varchar(9) default 'none'; update orders set note = 'gift' where id = 1")
    chosen = run(guard, shop, "alter table orders drop column note")
    shop.ask("insert into orders values (3, 3, 30); update orders set total = 11 where id = 1")
    shop.ask("delete from orders where id = 2")
    undo(guard, chosen)
    assert shop.rows("orders") == [(1, 1, 11, "gift"), (3, 3, 30, "none")]
    assert guard.redo().exit_status == 0
    assert shop.rows("orders") == [(1, 1, 11), (3, 3, 30)]


def test_rows_return_to_a_table_that_has_gained_a_column(guard, shop):
    chosen = run(guard, shop, "delete from orders where id = 1")
    shop.ask("alter table orders add paid integer default 7")
    undo(guard, chosen)
    assert shop.rows("orders") == [(1, 1, 10, 7), (2, 2, 20, 7)]


def test_what_the_command_made_stays_once_it_holds_later_work(guard, shop):
    made = "create table used (n integer); create index i on used (n); create table spare (n integer)"
    chosen = run(guard, shop, made + "; alter table users add age integer")
    shop.ask("insert into used values (1); update users set age = 9 where id = 1")
    assert "the column age has been written since" in undo(guard, chosen, 3)
    assert (shop.rows("used"), shop.rows("users")[0]) == ([(1,)], (1, "a", None, 9))
    assert not any(b"spare" in line for line in shop.dump())
    undo(guard, chosen, all=True)
    assert shop.rows("users")[0] == (1, "a", None) and not any(b"used" in line for line in shop.dump())


def test_a_dropped_table_returns_with_its_odd_name_and_values(guard, shop):
    mark = "`" if "mariadb" in shop.client else '"'
    name = f"{mark}a; drop %s 'é{mark}{mark}\\N{mark}"
    texts = ["", "NULL", "tab\there", "line\nbreak", "it''s", "\\\\N", "\\\\D", "😀"]
    shop.ask(f"create table {name} ({name} text, x double precision); create index by_x on {name} (x)")
    shop.ask(f"insert into {name} values (null, null), " + ", ".join(f"('{text}', 0.1e-300)" for text in texts * 2))
    before = shop.dump()
    chosen = run(guard, shop, f"drop table {name}")
    shop.ask("update users set name = 'later' where id = 1")
    undo(guard, chosen)
    shop.ask("update users set name = 'a' where id = 1")
    assert shop.dump() == before


TRIGGERS = {
    "psql": """create function note() returns trigger language plpgsql as 'begin insert into audit values (1);
        return null; end'; create trigger noted after insert on users execute function note()""",
    "mariadb": "create trigger noted after insert on users for each row insert into audit values (1)",
    "sqlite3": "create trigger noted after insert on users begin insert into audit values (1); end",
}


def test_triggers_do_not_fire_again_and_still_work(guard, shop):
    shop.ask("create table audit (n integer); " + TRIGGERS[shop.client.split()[0]])
    chosen = run(guard, shop, "delete from users where id = 3")
    shop.ask("insert into users values (4, 'd', null)")
    undo(guard, chosen)
    assert (len(shop.rows("users")), len(shop.rows("audit"))) == (4, 1)
    shop.ask("insert into users values (5, 'e', null)")
    assert len(shop.rows("audit")) == 2


def test_show_gives_tables_and_rows(guard, shop, no_resident):
    chosen = run(guard, shop, "delete from users where id = 3; update orders set total = 0")
    shown = shellguard("show", chosen.id).stdout
    assert "users: 1 row deleted" in shown and "orders: 2 rows changed" in shown and "Binary" not in shown
    assert "+ id=1, user_id=1, total=0" in shown


def edit(chance, keyed, loose, marks):
    """Some statements, which are done to the model too. No row is given a value that one has had before."""
    statements = []
    for _ in range(chance.randint(2, 6)):
        key, column, value = chance.randrange(8), chance.choice("ab"), next(marks)
        if key not in keyed:
            keyed[key] = {"a": value, "b": None}
            statements.append(f"insert into keyed values ({key}, {value}, null)")
        elif chance.random() < 0.3:
            del keyed[key]
            statements.append(f"delete from keyed where id = {key}")
        else:
            keyed[key] = keyed[key] | {column: value}
            statements.append(f"update keyed set {column} = {value} where id = {key}")
    gone, came = chance.choice(sorted(loose)), next(marks)
    del loose[gone]
    loose[came] = 2
    return "; ".join([*statements, f"delete from loose where n = {gone}; insert into loose values ({came}), ({came})"])


def expected(before, after, now, force):
    """The row that undo is to leave, and whether it is a conflict."""
    if before in (after, now):
        return now, False
    if before and after and now:
        own = {column: before[column] for column in before if before[column] != after[column]}
        is_conflict, taken = any(now[column] != after[column] for column in own), now | own
    else:
        is_conflict, taken = now != after, before
    return (now, True) if is_conflict and not force else (taken, False)


def test_merges_agree_with_a_model(guard, shop):
    chance, marks = random.Random(17), iter(range(100, 10**6))
    shop.ask("create table keyed (id integer primary key, a integer, b integer); create table loose (n integer)")
    shop.ask("insert into loose values (1), (1), (2), (3)")
    keyed, loose = {}, Counter([1, 1, 2, 3])
    for _ in range(30 if "sqlite" in shop.client else 8):
        before, loose_before, force = dict(keyed), Counter(loose), chance.random() < 0.3
        chosen = run(guard, shop, edit(chance, keyed, loose, marks))
        after, loose_after = dict(keyed), Counter(loose)
        shop.ask(edit(chance, keyed, loose, marks))
        outcomes = {key: expected(before.get(key), after.get(key), keyed.get(key), force) for key in range(8)}
        undo(guard, chosen, 3 * any(is_conflict for _, is_conflict in outcomes.values()), all=force)
        keyed = {key: row for key, (row, _) in outcomes.items() if row}
        loose = loose - (loose_after - loose_before) + (loose_before - loose_after)
        assert shop.rows("keyed") == [(key, row["a"], row["b"]) for key, row in keyed.items()]
        assert Counter(n for (n,) in shop.rows("loose")) == loose


def test_a_sqlite_file_is_merged_through_its_log(guard, sqlite):
    sqlite.ask("pragma journal_mode = wal; create table n (id integer primary key autoincrement, b blob)")
    sqlite.ask("insert into n (b) values (x'00ff'), (9e999), ('a' || char(0) || 'b')")
    before = sqlite.rows("n")
    chosen = run(guard, sqlite, "drop table n; pragma user_version = 4")
    bash("sqlite3 shop.db '.dbconfig no_ckpt_on_close on' 'delete from orders'; test -s shop.db-wal")
    assert guard.undo(chosen).exit_status == 0
    assert (sqlite.rows("n"), sqlite.rows("orders"), sqlite.rows("pragma_user_version")) == (before, [], [(0,)])
    assert sqlite.rows("pragma_integrity_check") == [("ok",)] and sqlite.rows("sqlite_sequence") == [("n", 3)]


def test_a_kept_row_is_told_under_the_name_of_its_file(guard, sqlite):
    chosen = run(guard, sqlite, "update users set name = 'x'")
    sqlite.ask("update users set name = 'mine' where id = 2")
    results = [(entry.path, entry.result) for entry in guard.undo(chosen).paths if entry.result != "unchanged"]
    assert results == [(str(sqlite.path), "kept"), (str(sqlite.path), "merged")]
    undo(guard, Selection(chosen.id, (str(sqlite.path),)), all=True)
    assert sqlite.rows("users")[1][1] == "b"


def test_a_full_text_index_is_not_merged(guard, sqlite):
    sqlite.ask("create virtual table words using fts5(body); insert into words values ('one')")
    chosen = run(guard, sqlite, "delete from words")
    sqlite.ask("insert into words values ('two')")
    assert guard.undo(chosen).exit_status == 3 and sqlite.rows("words") == [("two",)]
