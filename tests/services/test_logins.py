"""Which database a command means, read from its words and the project's files. Nothing is run or reached."""

import os
import pwd

import pytest

from shellguard.analysis import analyze
from shellguard.analysis.logins.login import GIVEN_PASSWORD, from_url
from shellguard.analysis.logins.projects import known_logins
from shellguard.resources import listeners
from shellguard.system.ancestry import Process

ME = pwd.getpwuid(os.geteuid()).pw_name
PSQL, MYSQL = "psql -h localhost -U a", "mysql --no-defaults -h 127.0.0.1 -u a"


def meant(line, folder):
    effects = [e for e in analyze(line, str(folder), dict(os.environ)).effects if e.kind == "database"]
    assert effects
    return [e.ref and " ".join([str(e.ref), *dict(e.env).get(GIVEN_PASSWORD, "").split()]) for e in effects]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("psql postgres://a:p%40@localhost:5/b -c 'drop table t'", ["postgres:a@localhost:5/b p@"]),
        ("psql \"host=::1 user = a dbname='b c' password=p\" -c 'drop table t'", ["postgres:a@[::1]:5432/b%20c p"]),
        ("PGPASSWORD=p PGHOST=localhost psql -f unseen.sql", [f"postgres:{ME}@localhost:5432/{ME} p"]),
        (f"{PSQL} postgres -c 'DROP DATABASE IF EXISTS Shop'", ["postgres:a@localhost:5432/shop"]),
        (f"{PSQL} b -c 'drop role r'", ["postgres:a@localhost:5432/b", None]),
        (f"{PSQL} b <<< '\\c c\ntruncate t'", ["postgres:a@localhost:5432/c", "postgres:a@localhost:5432/b"]),
        ("dropdb -h localhost -U a --if-exists b", ["postgres:a@localhost:5432/b"]),
        ("pg_restore -h localhost -U a -cd b x.dump", ["postgres:a@localhost:5432/b"]),
        (f"{MYSQL} -pp -P 7 b -e 'delete from `c d`.t'", ["mysql:a@127.0.0.1:7/c%20d p", "mysql:a@127.0.0.1:7/b p"]),
        (f"{MYSQL} < unseen.sql", ["mysql:a@127.0.0.1:3306/"]),
        ("mysqladmin --no-defaults -h 127.0.0.1 -u a -f drop b", ["mysql:a@127.0.0.1:3306/b"]),
        ("docker exec -e PGPASSWORD=p db psql -U a b -c 'drop table t'", ["postgres:a@docker+db:5432/b p"]),
        ("docker compose exec -T db mysql -e 'drop database b'", ["mysql:root@docker+compose+db:3306/b"]),
        ("docker -H ssh://far exec db psql -c 'drop table t'", [None]),
        ("docker exec db psql -h far -c 'drop table t'", [None]),
        ("ssh far dropdb -h localhost b", [None]),
        ("psql -h db.invalid b -c 'drop table t'", [None]),
        (f"{PSQL} \"$(cat name)\" -c 'drop table t'", [None]),
        (f"sudo -u postgres {PSQL} -c 'drop table t'", [None]),
    ],
)
def test_clients(app, line, expected):
    assert meant(line, app) == expected


FILES = {
    ".env": '\ufeffPORT=7\r\nexport APP_URL="postgresql://a:p@localhost:${PORT}/b?schema=public"\r\n'
    "DB_CONNECTION=mysql\r\nDB_HOST=127.0.0.1\r\nDB_DATABASE=c\r\nDB_USERNAME=a\r\nDB_PASSWORD='p#'\r\n",
    "prisma/schema.prisma": 'datasource db {\n  url = env("APP_URL")\n}',
    "package.json": '{"scripts": {"migrate": "prisma migrate dev --name next"}}',
    "supabase/config.toml": "[db]\nport = 54322",
    "config/database.yml": "base: &base\n  adapter: postgresql\n  host: <%= ENV.fetch('H') { 'localhost' } %>\n"
    "  username: a\ndevelopment:\n  <<: *base\n  database: d\ntest:\n  <<: *base\n  database: t\n"
    "production:\n  <<: *base\n  host: db.invalid\n  database: p\n",
}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("npx prisma migrate reset", ["postgres:a@localhost:7/b p"]),
        ("npm run migrate", ["postgres:a@localhost:7/b p"]),
        ("APP_URL=postgres://db.invalid/b prisma db push", [None]),
        ("php artisan migrate:fresh", ["mysql:a@127.0.0.1:3306/c p#"]),
        ("php artisan migrate:fresh --env=staging", [None]),
        ("bin/rails db:drop", ["postgres:a@localhost:5432/d", "postgres:a@localhost:5432/t"]),
        ("rake db:reset RAILS_ENV=production", [None]),
        ("supabase db reset", ["postgres:postgres@127.0.0.1:54322/postgres postgres"]),
        ("supabase db reset --linked", [None]),
        ("supabase db push", [None]),
    ],
)
def test_frameworks(app, line, expected):
    for name, text in FILES.items():
        (app / name).parent.mkdir(exist_ok=True)
        (app / name).write_text(text)
    assert meant(line, app) == expected


@pytest.mark.parametrize("later", ["", "from local import *", "if x:\n    DATABASES['default'] = far"])
def test_django_settings_that_code_may_revise_are_no_proof(app, later):
    own = {"ENGINE": "django.db.backends.mysql", "HOST": "localhost", "USER": "a", "NAME": "b"}
    (app / "conf.py").write_text(f"import os\nDATABASES = {{'default': {own}}}\n{later}")
    expected = ["mysql:a@localhost:3306/b", *[None] * bool(later)]
    assert meant("python manage.py flush --settings conf", app) == expected


def test_a_password_is_only_for_its_own_address(app):
    (app / ".env").write_text("DB_HOST=db.invalid\nDB_USER=a\nDB_PASSWORD=far\n")
    env = {"HOME": str(app), "DB_HOST": "localhost", "DB_USER": "a", "PGHOST": "db.invalid", "PGPASSWORD": "far"}
    assert not [each for each in known_logins(str(app), env) if each.password and each.is_for("postgres", "[::1]:5432")]
    near = from_url("postgres://a:near@localhost/b")
    assert [near.is_for("postgres", place) for place in ("127.0.0.1:5432", "127.0.0.1:6432")] == [True, False]


@pytest.mark.parametrize(("command", "kind"), [("postgres: checkpointer", "postgres"), ("pgbouncer p.ini", None)])
def test_a_published_port_counts_by_what_runs_in_the_container(app, monkeypatch, command, kind):
    (app / "docker").write_text(
        "#!/bin/sh\n[ $1 = ps ] && echo 'c1 0.0.0.0:17->80/tcp' && echo 'c2 0.0.0.0:7->5432/tcp' && exit\n"
        f"[ $2 = c2 ] && echo 'UID PID CMD' && echo 'postgres 9 {command}'\n"
    )
    (app / "docker").chmod(0o755)
    monkeypatch.setattr(listeners, "listening_at", lambda *_: Process(9, 1, "docker-proxy", 0))
    assert listeners.server_at(("127.0.0.1", 7), {"PATH": str(app)}) == (kind and (kind, "docker", "c2", 5432))
