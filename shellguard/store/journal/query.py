"""Which checkpoints are wanted, as a value, and the SQL that finds them."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from shellguard.store.records import CheckpointKind, CheckpointState
from shellguard.system.text import to_bytes

# What people and agents did, as opposed to snapshots and restores.
WORK: tuple[CheckpointKind, ...] = ("command", "edit")
RESTORES: tuple[CheckpointKind, ...] = ("undo", "redo")
ENDED: tuple[CheckpointState, ...] = ("done", "interrupted", "rolled-back")

NOT_WITNESS = "author != 'witness'"
# Format 1 recorded no units, so there the name has to tell.
IN_GIT_DIR = """CASE WHEN unit = 0 THEN instr(path, CAST('/.git/' AS BLOB))
    ELSE unit NOT NULL AND substr(unit, 1, 4) = CAST('git ' AS BLOB) AND substr(unit, 5) != path END"""
# A repository's own files come and go with its daily work, and what was moved is not deleted.
_DELETED = f"""before NOT NULL AND after IS NULL AND before NOT LIKE '%"moved"%' AND NOT {IN_GIT_DIR}"""

Sql = tuple[str, Sequence[object]]


class Query(NamedTuple):
    """A checkpoint must meet every field that is given. `Query()` finds them all."""

    ids: Collection[int] | None = None
    # Ids, which are the order of history. Neither bound is included.
    after: int | None = None
    before: int | None = None
    kinds: tuple[CheckpointKind, ...] = ()
    states: tuple[CheckpointState, ...] = ()
    listed: bool | None = None
    undone: bool | None = None
    # Exact names. "" finds the checkpoints that have none.
    agent: str | None = None
    session: str | None = None
    turn: str | None = None
    by_an_agent: bool = False
    # "session" or "turn": it has that label.
    having: str = ""
    # Its own workspace, exactly.
    workspace: str | None = None
    # It ran in, or changed something in, this folder or one below it.
    place: str | None = None
    # The other work trees of the place's repository. Their commands change its `.git`, which does not count.
    siblings: Sequence[str] = ()
    # It changed something at or below any of these.
    paths: Sequence[str] = ()
    # It deleted something: at or below `paths`, if there are any.
    deleted: bool = False
    # Part of its command, its turn's prompt or a path that it changed. The case of ASCII letters does not matter.
    text: str = ""
    # What to look for in paths, where the text spells one in another way.
    path_text: str = ""
    # It ended after the checkpoint with this id had begun.
    ended_since_id: int | None = None
    ended_since: float | None = None
    # The same, or it is still running.
    since: float | None = None
    # Leaves out the running command that has this token: the one that the caller is inside is not history yet.
    outside: str | None = None
    limit: int | None = None


def where(query: Query) -> Sql:
    """A condition on `checkpoints`."""
    parts = [*_on_columns(query), *_on_changes(query)]
    return " AND ".join(f"({text})" for text, _ in parts) or "1", [value for _, values in parts for value in values]


def _on_columns(query: Query) -> Iterator[Sql]:
    # Ids are written out, because there may be more than SQLite binds, and larger ones.
    if query.ids is not None:
        yield f"id IN ({', '.join(f'{number:d}' for number in query.ids)})", ()
    for sign, bound in ((">", query.after), ("<", query.before)):
        if bound is not None:
            yield f"id {sign} {bound:d}", ()
    for column, choices in (("kind", query.kinds), ("state", query.states)):
        if choices:
            yield f"{column} IN ({', '.join('?' * len(choices))})", choices
    for column, flag in (("listed", query.listed), ("undone", query.undone)):
        if flag is not None:
            yield column if flag else f"NOT {column}", ()
    for column, name in (("agent", query.agent), ("session", query.session), ("turn", query.turn)):
        if name is not None:
            yield (f"{column} = ?", [name]) if name else (f"{column} IS NULL", ())
    yield from ((f"{label} IS NOT NULL", ()) for label in ("agent" * query.by_an_agent, query.having) if label)
    if query.workspace is not None:
        yield "workspace = ?", [os.fsencode(query.workspace)]
    if (first := query.ended_since_id) is not None:
        later = f"SELECT id FROM checkpoints WHERE id >= {first:d} AND ended IS NOT NULL"
        yield f"id IN ({later} UNION SELECT id FROM checkpoints WHERE ended_after >= {first:d})", ()
    if query.ended_since is not None:
        yield "id IN (SELECT id FROM checkpoints WHERE ended >= ?)", [query.ended_since]
    if query.since is not None:
        yield "ended >= ? OR ended IS NULL", [query.since]
    if query.outside:
        yield "token IS NOT ? OR state != 'running'", [query.outside]


def _on_changes(query: Query) -> Iterator[Sql]:
    if query.place is not None:
        ran_there = within("cwd", query.place), ("workspace = ?", [os.fsencode(query.place)])
        yield _any(*ran_there, _changed(_in_place(query.place, query.siblings)))
    if query.paths or query.deleted:
        tests = [within("path", path) for path in query.paths or ["/"]]
        yield _any(*(_changed((f"{test} AND {_DELETED}" if query.deleted else test, values)) for test, values in tests))
    if query.text:
        test, values = _contains("prompt", query.text)
        prompted = f"(session, turn) IN (SELECT session, turn FROM prompts WHERE {test})", values
        yield _any(_contains("command", query.text), prompted, _changed(path_contains(query.path_text or query.text)))


def _in_place(place: str, siblings: Sequence[str]) -> Sql:
    (inside, values), (in_git, more) = within("path", place), within("path", place + "/.git")
    theirs = f"{in_git} AND workspace IN ({', '.join('?' * len(siblings))})"
    return f"{inside} AND NOT ({theirs})", [*values, *more, *map(os.fsencode, siblings)]


def within(column: str, folder: str) -> Sql:
    """A path at or below `folder`. It can use an index on the column."""
    path = os.fsencode(folder.rstrip("/"))
    text = f"({column} >= ? AND {column} < ? AND ({column} = ? OR {column} >= ?))"
    return text, [path, path + b"0", path, path + b"/"]


def path_contains(text: str) -> Sql:
    """The workspace's own name, which nearly all paths hold, counts only where the text is how the path begins."""
    inner = _contains("substr(path, CASE instr(path, workspace) WHEN 1 THEN length(workspace) + 1 ELSE 1 END)", text)
    anywhere, values = _contains("path", text)
    return (f"({inner[0]} OR {anywhere} = 1)", [*values, *values]) if text.startswith("/") else inner


def _contains(column: str, text: str) -> Sql:
    return f"instr(CAST(lower(CAST({column} AS TEXT)) AS BLOB), ?)", [to_bytes(text).lower()]


def _changed(test: Sql) -> Sql:
    return f"EXISTS (SELECT 1 FROM changes WHERE checkpoint = id AND {NOT_WITNESS} AND {test[0]})", test[1]


def _any(*parts: Sql) -> Sql:
    return " OR ".join(text for text, _ in parts), [value for _, values in parts for value in values]
