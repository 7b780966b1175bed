"""One PostgreSQL and one MariaDB for all tests, each on a free port of the loopback. A test gets its own database."""

import itertools
import shlex
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg2
import pymysql
from pymysql.constants.CLIENT import MULTI_STATEMENTS

from tests.core.servers import MariaDB, Postgres

PASSWORD = "hunter:2@x"
TABLES = """
    create table users (id integer primary key, name varchar(40), mail varchar(40) unique);
    create table orders (id integer primary key, user_id integer, total integer,
        foreign key (user_id) references users (id) on delete cascade);
    insert into users values (1, 'a', null), (2, 'b', 'b@x'), (3, 'c', null);
    insert into orders values (1, 1, 10), (2, 2, 20)"""
_NUMBERS = itertools.count()


def running(kind):
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.create_server(("127.0.0.1", 0)) as probe:
        server = kind(Path(folder, "data"), folder)
        server.port, server.sockets = probe.getsockname()[1], folder
        probe.close()
        server.start(PORT=str(server.port))
        try:
            server.ask(server.first_user)
            yield server
        finally:
            server.stop(server.stop_signal)


class SharedPostgres(Postgres):
    """`owner` is no superuser, and needs a password."""

    setup = 'initdb -N -U app -E UTF8 --locale=C --auth-local=trust --auth-host=scram-sha-256 "$DATA"'
    run = 'postgres -D "$DATA" -k "$SOCKETS" -F -h 127.0.0.1 -p "$PORT"'
    client = 'psql -XqAt -v ON_ERROR_STOP=1 -h "$SOCKETS" -p "$PORT" -U app postgres'
    first_user, stop_signal = f"create role owner login createdb password '{PASSWORD}'; create role reader;", 3

    def start(self, **variables):
        self._env |= variables
        super().start()

    def new_shop(self, monkeypatch):
        for name, value in {"HOST": "127.0.0.1", "PORT": self.port, "USER": "owner", "PASSWORD": PASSWORD}.items():
            monkeypatch.setenv(f"PG{name}", str(value))
        return PostgresShop(self)


class SharedMariaDB(MariaDB):
    run = MariaDB.run.replace("--skip-networking", '--bind-address=127.0.0.1 --port="$PORT"')
    first_user = f"create user owner@localhost identified by '{PASSWORD}'; grant all on `shop%`.* to owner@localhost;"
    stop_signal = 9

    def new_shop(self, monkeypatch):
        monkeypatch.setenv("MYSQL_PWD", PASSWORD)
        return MariaShop(self)


class Shop:
    def line(self, sql):
        """A command that runs the SQL through the database's own client."""
        return f"{self.client} {shlex.quote(sql)}"

    def rows(self, table):
        return sorted(self.ask(f"select * from {table}"), key=repr)

    def _printed(self, *words):
        return subprocess.run(words, capture_output=True, check=True).stdout.splitlines()


class PostgresShop(Shop):
    def __init__(self, server):
        self.server, self.name = server, f"shop{next(_NUMBERS)}"
        self.client = f"psql -Xq -v ON_ERROR_STOP=1 {self.name} -c"
        self.url = f"postgresql://owner:hunter%3A2%40x@127.0.0.1:{server.port}/{self.name}"
        self.ask(f"create database {self.name} owner owner", database="postgres", user="app")
        self.ask(TABLES)

    def connect(self, database=None, user="owner"):
        db = psycopg2.connect(host=self.server.sockets, port=self.server.port, user=user, dbname=database or self.name)
        db.autocommit = True
        return db

    def ask(self, sql, **login):
        with closing(self.connect(**login)) as db, db.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def dump(self):
        program = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_dump"))[-1]
        lines = self._printed(program, "-C", "-h", self.server.sockets, "-U", "app", self.name)
        return sorted(line for line in lines if line and not line.startswith((b"--", b"\\restrict", b"\\unrestrict")))


class MariaShop(Shop):
    def __init__(self, server):
        self.server, self.name = server, f"shop{next(_NUMBERS)}"
        self.login = f"--no-defaults -h 127.0.0.1 -P {server.port} -u owner"
        self.client = f"mariadb {self.login} {self.name} -e"
        self.url = f"mysql://owner:hunter%3A2%40x@127.0.0.1:{server.port}/{self.name}"
        self.ask(f"create database {self.name} charset utf8mb4; use {self.name}; {TABLES}", database="")

    def connect(self, database=None):
        login = {"user": "owner", "password": PASSWORD, "database": self.name if database is None else None}
        socket_path = f"{self.server.sockets}/my"
        return pymysql.connect(
            unix_socket=socket_path, autocommit=True, client_flag=MULTI_STATEMENTS, ssl_disabled=True, **login
        )

    def ask(self, sql, **login):
        with closing(self.connect(**login)) as db, db.cursor() as cursor:
            cursor.execute(sql)
            while cursor.nextset():
                pass
            return list(cursor.fetchall())

    def dump(self):
        options = "--skip-comments --skip-extended-insert --routines --events --hex-blob -B"
        return sorted(self._printed("mariadb-dump", *self.login.split(), *options.split(), self.name))


class SqliteShop(Shop):
    def __init__(self, path):
        self.path, self.client = path, f"sqlite3 -cmd 'pragma foreign_keys = on' {path}"
        self.ask(TABLES)

    def ask(self, sql):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as db:
            db.execute("pragma foreign_keys = on")
            return (db.execute(sql) if sql.startswith("select") else db.executescript(sql)).fetchall()

    def dump(self):
        return sorted(self._printed("sqlite3", self.path, ".dump"))
