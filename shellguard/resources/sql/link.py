"""What an engine has to do for a database to be saved, and what their ways of writing share."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

from shellguard.analysis.logins.login import Location
from shellguard.resources.listeners import LocalServer
from shellguard.resources.service import Unreachable, Visit
from shellguard.resources.sql.items import Edition, Item, Revision, difference

# How long saving, and how long an undo, waits for a lock.
READ_LOCK_SECONDS, WRITE_LOCK_SECONDS = 1, 5
CONNECT_SECONDS = 5


class Vitals(NamedTuple):
    """What a server tells cheaply about its use."""

    # While this stays the same, so does the database. Empty if there is no telling.
    stamp: str
    # Counters of writes and of connections. None if the server has none.
    writes: int
    sessions: int | None
    # The other clients that are connected: a mark that changes when one does anything, and for how long it has not.
    clients: Mapping[str, Any]


class Link(ABC):
    """An open connection. The constructor logs in, and raises the driver's error if it cannot."""

    # The driver's errors.
    failure: type[Exception]
    # False if the login works, but there is no such database.
    exists: bool

    def __init__(self, visit: Visit, where: Location, password: str, server: LocalServer) -> None:
        self.visit, self.where, self.password, self.server = visit, where, password, server

    @property
    def counted_at(self) -> str:
        """What the server's count of connections is for."""
        return self.where.place

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def databases(self) -> list[str]:
        """Those that this user may read, without the server's own."""

    @abstractmethod
    def vitals(self) -> Vitals: ...

    @abstractmethod
    def items(self) -> dict[str, Item]:
        """It begins a transaction that only reads, in which all rows are seen as they are now."""

    @abstractmethod
    def least_size(self) -> int:
        """A number of bytes that its rows surely take, as far as the server's statistics tell."""

    @abstractmethod
    def copy_rows(self, item: Item, file: IO[bytes]) -> None: ...

    def save_rows(self, item: Item, file: IO[bytes]) -> None:
        """The same into a real file, and while this connection holds no lock."""
        self.copy_rows(item, file)

    def rows(self, item: Item, **how: bool) -> list[bytes]:
        """`how` is for the engine's `copy_rows`."""
        self.copy_rows(item, file := io.BytesIO(), **how)
        return file.getvalue().split(b"\n")[:-1]


def overtaken(name: str) -> Unreachable:
    return Unreachable(f"the {name} was written during the undo, so nothing was changed; try again")


def check_definitions(steps: Mapping[str, Revision], present: Mapping[str, Item]) -> None:
    for name, (before, _) in steps.items():
        if (before and before.item.definition) != (present[name].definition if name in present else None):
            raise overtaken(name)


def check_rows(name: str, saved: Edition | None, rows: list[bytes]) -> None:
    """A table is dropped only if all that it holds has been saved."""
    if saved and any(difference(saved.rows, rows)):
        raise overtaken(name)


def is_redefined(step: Revision) -> bool:
    return not (step.before and step.after and step.before.item.definition == step.after.item.definition)
