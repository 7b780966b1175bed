import ast
import re
from pathlib import Path

import pytest

import shellguard
from shellguard.store import open_store
from shellguard.store.journal.query import ENDED, WORK, Query
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import State

PACKAGE = Path(shellguard.__file__).parent


@pytest.fixture
def journal(tmp_path):
    rows = [
        (Checkpoint(0, "command", "done", "rm Notes", "/w/src", "/w", 1, 2), "/w/src/notes", "named"),
        (Checkpoint(0, "edit", "done", "edit", "/x", "/x", 3, 4, "a", "s", "1", undone=True), "/w/100%", "named"),
        (Checkpoint(0, "undo", "done", "undo 2", "/w-old", "/w-old", 5, 6, "a", "s"), "/w/src/seen", "witness"),
        (Checkpoint(0, "command", "running", "make", "/w", "/w", 7, token="t", listed=False), "/w/srcs", "named"),
    ]
    with open_store(str(tmp_path / "queried")) as store:
        for checkpoint, path, author in rows:
            store.journal.set_changes(store.journal.add(checkpoint).id, [Change(path, State("fifo"), None, author)])
        yield store.journal


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        (Query(), [4, 3, 2, 1]),
        (Query(ids=()), []),
        (Query(ids=range(2, 50_000), limit=2), [4, 3]),
        (Query(after=1, before=10**30), [4, 3, 2]),
        (Query(kinds=WORK, states=ENDED), [2, 1]),
        (Query(listed=True, undone=False), [3, 1]),
        (Query(agent=""), [4, 1]),
        (Query(by_an_agent=True, session="s", turn=""), [3]),
        (Query(workspace="/w"), [4, 1]),
        (Query(place="/w"), [4, 2, 1]),
        (Query(paths=["/w/src", "/nowhere"]), [1]),
        (Query(text="NOTES"), [1]),
        (Query(text="%"), [2]),
        (Query(text="w/"), [2]),
        (Query(text="/w/"), [4, 2, 1]),
        (Query(ended_since=4), [3, 2]),
        (Query(outside="t"), [3, 2, 1]),
    ],
)
def test_find(journal, query, ids):
    assert [checkpoint.id for checkpoint in journal.find(query)] == ids


def test_newest_of_each(journal):
    assert list(journal.newest_of_each(["workspace"], Query()).items()) == [
        (("/w",), 4),
        (("/w-old",), 3),
        (("/x",), 2),
    ]


def test_only_the_journal_package_knows_the_tables(journal):
    db = journal._db
    own = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
    tables = "|".join(name for (name,) in own)
    statement = re.compile(rf"\b(FROM|INTO|UPDATE|JOIN) ({tables})\b")
    found = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        if not path.is_relative_to(PACKAGE / "store" / "journal")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if (isinstance(node, ast.Constant) and statement.search(str(node.value)))
        or (
            isinstance(node, ast.Attribute)
            and node.attr.startswith("_")
            and ast.unparse(node.value).endswith("journal")
        )
    ]
    assert found == []
