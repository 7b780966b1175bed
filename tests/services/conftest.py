import os

import pytest

from tests.core.conftest import guard  # noqa: F401
from tests.services.sql_servers import SharedMariaDB, SharedPostgres, SqliteShop, running


@pytest.fixture
def _only_our_own_servers(home, saving_effects, monkeypatch):
    """No variable of whoever runs the tests may name a server."""
    for name in list(os.environ):
        if name.startswith(("PG", "MYSQL", "MARIADB", "POSTGRES", "DB_", "DATABASE_", "DJANGO_", "SQLALCHEMY_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def _postgres_server():
    yield from running(SharedPostgres)


@pytest.fixture(scope="session")
def _mariadb_server():
    yield from running(SharedMariaDB)


@pytest.fixture
def app(home, _only_our_own_servers, monkeypatch):
    """An empty project, as the working directory."""
    (home / "app").mkdir()
    monkeypatch.chdir(home / "app")
    return home / "app"


@pytest.fixture
def postgres(app, _postgres_server, monkeypatch):
    """A new database with the shop's tables, whose login is in the environment."""
    return _postgres_server.new_shop(monkeypatch)


@pytest.fixture
def mariadb(app, _mariadb_server, monkeypatch):
    return _mariadb_server.new_shop(monkeypatch)


@pytest.fixture
def sqlite(app):
    return SqliteShop(app / "shop.db")


@pytest.fixture(params=["postgres", "mariadb", "sqlite"])
def shop(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres", "mariadb"])
def served_shop(request):
    return request.getfixturevalue(request.param)
