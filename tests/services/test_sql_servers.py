"""What is particular to a database on a server: its definitions, its login, its other clients and its limits."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from shellguard.operations.selection import Selection
from shellguard.resources.sql import dumping, mysql, mysql_writing
from shellguard.resources.sql.items import difference
from tests.services.sql_servers import PASSWORD
from tests.services.test_rows import TRIGGERS, run, undo
from tests.support import bash, shellguard
from tests.test_docs import ROOT, blocks

RICH_POSTGRES = r"""
    create schema "Odd one"; grant usage on schema "Odd one" to reader; comment on schema "Odd one" is 'mine';
    create type mood as enum ('sad', 'glad'); create domain small as int check (value < 9);
    create table "Odd one".things (id int generated always as identity primary key, m mood, s small, j json, p point,
        b bytea, a text[], t timestamptz, i interval, f float4, twice int generated always as (id * 2) stored);
    insert into "Odd one".things (m, s, j, p, b, a, t, i, f) values
        ('sad', 1, '{"a":  1}', '(1,2)', '\x00ff', '{"a,b",NULL}', now(), '-1 day 2 hours', 'NaN'),
        (null, null, null, null, null, null, 'infinity', null, 0.1);
    create table notes (id serial primary key, body text check (body <> '')); insert into notes (body) values ('n');
    create table events (at int primary key, user_id int references users) partition by range (at);
    create table early partition of events for values from (0) to (10);
    create table late partition of events default; create index on events (user_id);
    insert into events values (1, 3), (11, 3);
    create view big as select * from orders where total > 15; create view bigger as select * from big;
    create materialized view sums as select sum(total) from orders;
    grant select on orders, big to reader; comment on column orders.total is 'it''s cents';
    alter table notes enable row level security; create policy own on notes using (true);
    create extension citext; create table mails (mail citext); select lo_from_bytea(4242, 'large');
    create table audit (n int); alter default privileges in schema "Odd one" grant select on tables to reader;
"""
RICH_MARIADB = r"""
    create table things (id int auto_increment primary key, b blob, t timestamp(3) null, j json, f float, bits bit(9),
        e enum('a', 'b'), l varchar(9) charset latin1, p point, d decimal(9, 3), twice int as (d * 2), u uuid);
    insert into things (b, t, j, f, bits, e, l, p, d, u) values
        (x'00ff0a09', now(3), '{"a": "\\n"}', 0.1234567, 257, 'b', 'é', point(1, 2), 1.5, uuid()),
        ('', '0000-00-00', null, null, null, null, null, null, null, null), ('', null, 1, 1, 1, 1, 1, null, 1, null);
    delete from things where id = 3;
    create view b_big as select * from orders where total > 15; create view a_bigger as select * from b_big;
    create function twice(n int) returns int return n * 2; create sequence tickets; do nextval(tickets);
    create table audit (n int) engine = MyISAM;
"""


def effects(guard, chosen):
    with guard.history() as context:
        return [(effect.destructive, effect.saved) for effect in context.store.journal.get(chosen.id).effects]


def undone_and_redone(guard, shop, line):
    before = shop.dump()
    chosen = Selection(guard.run(line))
    after = shop.dump()
    assert after != before
    undo(guard, chosen)
    assert difference(before, shop.dump()) == ([], [])
    assert [entry.reason for entry in guard.redo().shortfalls] == []
    assert difference(after, shop.dump()) == ([], [])
    undo(guard, chosen)


def test_postgres_gets_back_all_that_it_had(guard, postgres):
    postgres.ask(RICH_POSTGRES + TRIGGERS["psql"])
    for sql in (
        'drop schema public, "Odd one" cascade; create schema public; select lo_unlink(4242)',
        'drop type mood cascade; truncate users, notes restart identity cascade; delete from "Odd one".things',
        "alter table orders drop total cascade; alter table users rename to people; drop table early",
        "revoke all on orders from reader; grant all on users to reader; comment on table users is 'x'; "
        "alter table notes alter id drop default, disable row level security; "
        'alter table "Odd one".things alter id drop identity',
    ):
        undone_and_redone(guard, postgres, postgres.line(sql))
    assert postgres.rows("sums") == [(30,)]


def test_mariadb_gets_back_all_that_it_had(guard, mariadb):
    mariadb.ask(RICH_MARIADB + TRIGGERS["mariadb"])
    exact = mariadb.ask("select f + 0 from things")
    for sql in (
        "drop table things, orders; drop view a_bigger, b_big; drop function twice; drop sequence tickets",
        "truncate things; alter table users drop name; create table extra (n int)",
    ):
        undone_and_redone(guard, mariadb, mariadb.line(sql))
    assert mariadb.ask("select f + 0 from things") == exact


def test_mariadb_reads_many_rows_through_its_client_just_as_through_the_driver(guard, mariadb, monkeypatch):
    mariadb.ask(RICH_MARIADB + r"alter table things drop j; insert into users values (4, 'a\t\n\0\\\'é😀', 'NULL')")
    with monkeypatch.context() as patch:
        patch.setattr(mysql, "_MANY_ROWS", -1)
        begun = guard.begin(mariadb.line("delete from users"))
    mariadb.ask("create table other (n int)")
    report = guard.undo(Selection(guard.finish(begun)), effects=True, dry_run=True)
    assert [entry.path.partition("#")[2] for entry in report.paths] == ["table other"]


def test_a_dropped_database_returns(guard, served_shop):
    shop = served_shop
    if is_postgres := "psql" in shop.client:
        shop.ask(f"{RICH_POSTGRES} alter database {shop.name} set work_mem = '9MB'")
    else:
        shop.ask(RICH_MARIADB + TRIGGERS["mariadb"])
    before = shop.dump()
    line = f"dropdb {shop.name}" if is_postgres else f"mariadb {shop.login} -e 'drop database {shop.name}'"
    chosen = Selection(guard.run(line))
    undo(guard, chosen)
    assert difference(before, shop.dump()) == ([], [])
    assert guard.redo().exit_status == 0
    with pytest.raises(subprocess.CalledProcessError):
        shop.dump()


def test_a_counter_is_not_wound_back_past_later_rows(guard, postgres):
    postgres.ask("create table notes (id serial primary key); insert into notes default values")
    chosen = run(guard, postgres, "delete from notes; insert into notes default values")
    postgres.ask("insert into notes default values")
    undo(guard, chosen)
    postgres.ask("insert into notes default values")
    assert postgres.rows("notes") == [(1,), (3,), (4,)]


def test_what_the_server_refuses_changes_nothing(guard, served_shop):
    shop = served_shop
    shop.ask("create table t (id int primary key, n int not null); insert into t values (1, 1)")
    shop.ask("create table audit (n integer); " + TRIGGERS[shop.client.split()[0]])
    chosen = run(guard, shop, "alter table t drop n; delete from users")
    shop.ask("insert into t values (2)")
    later = shop.dump()
    undo(guard, chosen, 3)
    assert shop.dump() == later


@pytest.mark.parametrize("method", ["_make_all", "_write_rows", "_set_counters"])
def test_an_undo_that_dies_between_two_statements_is_finished(guard, mariadb, monkeypatch, method):
    mariadb.ask("create table audit (n integer); " + TRIGGERS["mariadb"])
    before = mariadb.dump()
    chosen = run(guard, mariadb, "alter table orders drop total; delete from users where id = 3")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(mysql_writing._Writing, method, lambda *_, **__: 1 / 0)
        guard.undo(chosen, effects=True)
    guard.run("touch next")
    assert mariadb.dump() == before


@pytest.mark.parametrize("stays_connected", [False, True])
def test_another_client_makes_the_author_unsure(guard, served_shop, stays_connected):
    shop, theirs = served_shop, "insert into users values (4, 'theirs', null)"
    with closing(shop.connect()) as db:
        begun = guard.begin(line := shop.line("delete from users where id = 3"))
        bash(line)
        db.cursor().execute(theirs) if stays_connected else shop.ask(theirs)
        chosen = Selection(guard.finish(begun))
    assert "perhaps by another client" in undo(guard, chosen, 3)[0]
    assert len(shop.rows("users")) == 4
    undo(guard, chosen, inferred=True)
    assert len(shop.rows("users")) == 3


def test_an_idle_client_and_our_own_readings_do_not(guard, served_shop):
    shop = served_shop
    with closing(shop.connect()):
        chosen = Selection(guard.run("; ".join(shop.line(f"update users set name = '{name}'") for name in "xy")))
    undo(guard, chosen)


def test_an_unchanged_database_is_not_read_again_and_is_no_loss(guard, served_shop, monkeypatch):
    readings = []
    read = dumping._read_items
    monkeypatch.setattr(dumping, "_read_items", lambda *given: readings.append(1) or read(*given))
    # The server's own housekeeping may make one reading needless, but not all.
    for _ in range(4):
        chosen = run(guard, served_shop, "delete from users where id = 99")
    assert len(readings) < 5 and effects(guard, chosen) == [(False, True)]
    assert effects(guard, run(guard, served_shop, "insert into users values (9, 'i', null)")) == [(False, True)]
    assert effects(guard, run(guard, served_shop, "delete from users where id = 9")) == [(True, True)]


def test_a_password_is_never_stored_and_is_looked_for_again(guard, postgres, monkeypatch, home, app):
    monkeypatch.delenv("PGPASSWORD")
    chosen = Selection(guard.run(f"psql {postgres.url} -c 'delete from orders'"))
    stored = b"".join(path.read_bytes() for path in Path(os.environ["SHELLGUARD_HOME"]).rglob("*") if path.is_file())
    assert effects(guard, chosen) == [(True, True)] and b"hunter" not in stored
    # These are the right password, but were given for other places.
    monkeypatch.setenv("DATABASE_URL", postgres.url.replace("127.0.0.1", "db.invalid"))
    (app / ".env").write_text(f"DB_PORT=1\nDB_USER=owner\nDB_PASSWORD='{PASSWORD}'\n")
    assert "no login worked" in undo(guard, chosen, 3)[0]
    (home / ".pgpass").write_text("localhost:*:*:owner:hunter\\:2@x\n")
    undo(guard, chosen)
    assert len(postgres.rows("orders")) == 2


def test_a_listener_that_is_no_server_is_never_connected_to(guard, saving_effects):
    with socket.create_server(("127.0.0.1", 0)) as tunnel:
        begun = guard.begin(f"psql -h localhost -p {tunnel.getsockname()[1]} shop -c 'truncate orders'")
        assert effects(guard, Selection(guard.finish(begun))) == [(True, False)]
        assert any("a tunnel or proxy is never read" in warning for warning in begun.warnings)
        tunnel.setblocking(False)
        with pytest.raises(BlockingIOError):
            tunnel.accept()


def test_saving_gives_up_at_a_lock_and_at_the_size_limit(guard, served_shop, monkeypatch):
    shop, line = served_shop, served_shop.line("delete from users")
    with closing(shop.connect()) as db:
        db.cursor().execute("begin; lock table users" if "psql" in line else "lock tables users write")
        assert effects(guard, Selection(guard.finish(guard.begin(line)))) == [(True, False)]
    shop.ask("create table wide (t text); insert into wide select repeat('x', 60000) from users a, users b, users c")
    monkeypatch.setenv("SHELLGUARD_MAX_EFFECT_SIZE_MB", "1")
    assert any("max_effect_size_mb" in warning for warning in guard.begin(line).warnings)


DJANGO_SETTINGS = """
import os
SECRET_KEY = "x"
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
DATABASES = {"default": {
    "ENGINE": "django.db.backends.postgresql", "NAME": "%s", "USER": "owner", "TEST": {"NAME": "%s"},
    "HOST": "127.0.0.1", "PORT": os.environ["SHOP_PORT"], "PASSWORD": os.environ.get("SHOP_SECRET", ""),
}}
"""


@pytest.fixture
def django(postgres, app, monkeypatch):
    (app / "settings.py").write_text(DJANGO_SETTINGS % (postgres.name, postgres.name))
    (app / "manage.py").write_text(
        "import os, sys\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\n"
        "from django.core.management import execute_from_command_line\nexecute_from_command_line(sys.argv)\n"
    )
    monkeypatch.delenv("PGPASSWORD")
    monkeypatch.setenv("SHOP_SECRET", PASSWORD)
    monkeypatch.setenv("SHOP_PORT", str(postgres.server.port))
    bash(f"{sys.executable} manage.py migrate")
    postgres.ask("insert into auth_group (name) values ('staff'); insert into auth_group_permissions values (1, 1, 1)")
    return postgres


def test_django_flush_and_a_test_run_that_takes_the_development_database(guard, django, app, no_resident):
    before = django.dump()
    chosen = Selection(guard.run("python manage.py flush --no-input"))
    assert django.rows("auth_group") == []
    undo(guard, chosen)
    assert django.dump() == before
    (app / "tests.py").write_text("import django.test\nclass T(django.test.TestCase):\n    def test(self): pass\n")
    shellguard("run", "--", "python", "manage.py", "test", "--no-input")
    assert (django.name,) not in django.ask("select datname from pg_database", database="postgres")
    shellguard("undo", "--effects")
    assert django.dump() == before


def test_alembic_downgrade(guard, postgres, app, monkeypatch):
    monkeypatch.delenv("PGPASSWORD")
    url = postgres.url.replace("postgresql", "postgresql+psycopg2").replace("%", "%%")
    bash("alembic init migrations")
    settings = app / "alembic.ini"
    settings.write_text(settings.read_text().replace("driver://user:pass@localhost/dbname", url))
    (app / "migrations/versions/first.py").write_text(
        "from alembic import op\nfrom sqlalchemy import Column, Enum, Integer\nrevision, down_revision = 'a', None\n"
        "def upgrade(): op.create_table('carts', Column('id', Integer, primary_key=True), Column('s', "
        "Enum('x', name='s')))\n"
        "def downgrade(): op.drop_table('carts'); op.execute('drop type s')\n"
    )
    bash("alembic upgrade head")
    postgres.ask("insert into carts (s) values ('x'), (null)")
    before = postgres.dump()
    chosen = Selection(guard.run("alembic downgrade base"))
    assert postgres.rows("alembic_version") == []
    undo(guard, chosen)
    assert postgres.dump() == before


def test_the_example_in_the_manual_does_what_it_says(postgres):
    shown = bash(blocks(ROOT / "docs/effects.md", "sh")[0].replace("psql shop", f"psql {postgres.name}"))
    assert "table public.users: 2 rows deleted" in shown
    assert [row[0] for row in postgres.rows("users")] == [1, 2, 3, 4]
