"""What changed, as git-style patches."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from shellguard.errors import MissingCopy
from shellguard.operations import selection as select
from shellguard.operations.layers import Layers, Scope
from shellguard.operations.part_changes import in_other_services
from shellguard.operations.row_changes import DatabaseChange, in_servers, in_sqlite_files
from shellguard.operations.selection import Selection
from shellguard.resources.base import name_in
from shellguard.resources.context import Context
from shellguard.resources.files.lines import CONTEXT, MAX_TEXT_BYTES, hunks, split
from shellguard.resources.files.moves.whereabouts import Whereabouts, moves_in, regrouped, scratch_names
from shellguard.resources.files.verdicts import Options
from shellguard.resources.table import entry_of, kind_of
from shellguard.restore.planner import Planner
from shellguard.store.journal.searching import ends_of_changes
from shellguard.store.records import Change, Checkpoint
from shellguard.store.state import GAP_REASONS, State, count_lines, differs, same, same_content

Reader = Callable[[str, State], bytes]


class FilePatch(NamedTuple):
    path: str
    # From the workspace root.
    name: str
    # One line that stands in for a patch: a binary file, git state, or content that was not saved.
    remark: str = ""
    # The header and the hunks, each line with its line end.
    lines: tuple[bytes, ...] = ()
    added: int = 0
    removed: int = 0
    # For a table, some of its rows, each after a `-` or a `+`.
    rows: tuple[str, ...] = ()


def show(context: Context, checkpoint: Checkpoint, paths: Sequence[str] = ()) -> Iterator[FilePatch]:
    """What one checkpoint changed."""
    changes = select.only(context.store.journal.changes(checkpoint.id), paths)
    return chain(patches(changes, checkpoint.workspace, stored(context)), _of_servers(context, [checkpoint], paths))


def show_together(
    context: Context, checkpoints: Sequence[Checkpoint], paths: Sequence[str] = ()
) -> Iterator[FilePatch]:
    """What some checkpoints changed between them. They are given newest first."""
    if not checkpoints[1:]:
        return show(context, checkpoints[0], paths)
    ends = ends_of_changes(context.store.journal, [checkpoint.id for checkpoint in checkpoints])
    if any(state and state.moved for each in ends for change in each[:2] for state in change[1:3]):
        # A name means different files before and after a move, so the patches follow one another.
        return (patch for checkpoint in reversed(checkpoints) for patch in show(context, checkpoint, paths))
    changes = [last._replace(before=first.before) for first, last, *_ in ends if not same(first.before, last.after)]
    files = patches(select.only(changes, paths), checkpoints[-1].workspace, stored(context))
    return chain(files, _of_servers(context, checkpoints, paths))


def _of_servers(context: Context, checkpoints: Sequence[Checkpoint], paths: Sequence[str]) -> Iterator[FilePatch]:
    for checkpoint in () if paths else reversed(checkpoints):
        for database in in_servers(context, checkpoint):
            yield from _table_patches(database, database.name)
        yield from (FilePatch(*described) for described in in_other_services(context, checkpoint))


def _table_patches(database: DatabaseChange, name: str) -> Iterator[FilePatch]:
    for table in database.tables:
        yield FilePatch(database.path, name, f"{name}: {table}", rows=table.rows)


def diff(context: Context, checkpoint: Checkpoint, paths: Sequence[str] = ()) -> Iterator[FilePatch]:
    """From before a checkpoint to now, which is what `rollback --all` would take back."""
    planner = Planner(context, Options(all=True, merge=False), writes=False)
    since = select.for_rollback(context, checkpoint, Selection(), everything=True)
    Layers(context, Scope(since, paths, back_to=checkpoint, resets=True)).plan(planner)
    steps = planner.moves.by_path(planner.in_units(planner.draft.steps()), with_contents=True)
    changes = [step._replace(before=step.after, after=step.before) for step in steps]
    for path, verdict in planner.outcome.items():
        if verdict.result == "unsaved":
            yield FilePatch(
                path, name := _name(path, checkpoint.workspace), f"{name} cannot be shown: {verdict.reason}"
            )
    yield from patches(changes, checkpoint.workspace, planner.draft.read)


def stored(context: Context) -> Reader:
    def read(_: str, state: State) -> bytes:
        if state.gap:
            raise MissingCopy(GAP_REASONS.get(state.gap, state.gap))
        return context.store.objects.read(state.content)

    return read


def patches(changes: Sequence[Change], workspace: str, read: Reader) -> Iterator[FilePatch]:
    where = Whereabouts().before(moves := moves_in(changes), scratch_names("replaced"))
    if moves:
        # What is replaced has to go before something else can have its name.
        changes = sorted(regrouped(changes, where.place, str).values(), key=lambda c: (bool(c.after), c.path))
    databases = {} if moves else {database.path: database for database in in_sqlite_files(changes, read)}
    for path, database in databases.items():
        yield from _table_patches(database, _name(path, workspace))
    for change in (c for c in changes if c.author != "witness" and not (c.unit and c.unit.address in databases)):
        name = where.name_or_place(change.path) if change.before else change.path
        if name == change.path or not change.after:
            patch = file_patch(change._replace(path=name), workspace, read)
        else:
            patch = _move_patch(change, name, workspace, read, is_own=name in moves)
        if patch:
            yield patch


def _move_patch(change: Change, source: str, workspace: str, read: Reader, *, is_own: bool) -> FilePatch | None:
    """A file gets git's rename header, and what else was done to it."""
    path, old, new = change.path, _name(source, workspace), _name(change.path, workspace)
    edit = file_patch(change, workspace, read) if differs(change.before, change.after) else None
    if entry_of(change.unit) or not all(state and state.kind in ("file", "symlink") for state in change[1:3]):
        return FilePatch(path, new, f"Moved {old} to {new}") if is_own else edit
    if edit and edit.remark:
        return edit._replace(remark=f"{edit.remark} (moved from {old})")
    edit = edit or FilePatch(path, new)
    modes = [line for line in edit.lines[1:3] if line.startswith((b"old mode ", b"new mode "))]
    header = (_title(old, new), *modes, b"rename from %b\n" % _quoted(old), b"rename to %b\n" % _quoted(new))
    body = edit.lines[len(modes) + 2 :]
    return edit._replace(name=f"{old} => {new}", lines=(*header, *((_side(b"---", "a/" + old), *body) if body else ())))


def remarks_of(files: Sequence[FilePatch]) -> Iterator[str]:
    for patch in files:
        yield from [patch.remark, *(f"    {row}" for row in patch.rows)] if patch.remark else ()


def patch_text(files: Sequence[FilePatch]) -> bytes:
    """The remarks come first, where `git apply` passes over them."""
    remarks = (os.fsencode(line.replace("\n", "\\n")) + b"\n" for line in remarks_of(files))
    return b"".join((*remarks, *(line for patch in files for line in patch.lines)))


def file_patch(change: Change, workspace: str, read: Reader) -> FilePatch | None:
    """None for a change that has nothing to show, such as a new folder."""
    path, name = change.path, _name(change.path, workspace)
    if unit := entry_of(change.unit):
        what = kind_of(unit).describe(change, name_in(unit.address, path), read)
        return FilePatch(path, name, f"{kind_of(unit).title}: {name}: {what}") if what else None
    if change.before and change.before.moved:
        return FilePatch(path, name, f"Moved {name} to {_name(change.before.moved, workspace)}")
    if change.after and change.after.moved and not change.before:
        return FilePatch(path, name, f"Moved {_name(change.after.moved, workspace)} to {name}")
    return _content_patch(change, name, read)


def _content_patch(change: Change, name: str, read: Reader) -> FilePatch | None:
    path = change.path
    old, new = (state if state and state.kind in ("file", "symlink") else None for state in change[1:3])
    if same_content(old, new):
        return _mode_patch(change, name)
    try:
        sides = [_content(path, state, read) for state in (old, new)]
    except MissingCopy as error:
        return FilePatch(path, name, f"{name} cannot be shown: {error.message}")
    if sides[0] is None or sides[1] is None:
        a, b = f"a/{name}" if old else "/dev/null", f"b/{name}" if new else "/dev/null"
        return FilePatch(path, name, f"Binary files {a} and {b} differ")
    # To git, a file that became a symlink is a removal and an addition.
    is_retyped = old and new and old.kind != new.kind
    parts = [(old, None, sides[0], b""), (None, new, b"", sides[1])] if is_retyped else [(old, new, sides[0], sides[1])]
    return _text_patch(path, name, parts)


def _mode_patch(change: Change, name: str) -> FilePatch | None:
    """git knows only whether a file is executable."""
    before, after = change.before, change.after
    if not before or not after or before.mode == after.mode:
        return None
    if before.kind == after.kind == "file" and _mode(before) != _mode(after):
        return FilePatch(change.path, name, lines=tuple(_header(name, before, after, has_body=False)))
    return FilePatch(change.path, name, f"Mode of {name} changed from {before.mode:o} to {after.mode:o}")


def _text_patch(path: str, name: str, parts: Sequence[tuple[State | None, State | None, bytes, bytes]]) -> FilePatch:
    lines, added, removed = [], 0, 0
    for before, after, old_data, new_data in parts:
        body = list(_body(split(old_data), split(new_data)))
        lines += [*_header(name, before, after, has_body=bool(body)), *body]
        added += sum(line.startswith(b"+") for line in body)
        removed += sum(line.startswith(b"-") for line in body)
    return FilePatch(path, name, "", tuple(lines), added, removed)


def _name(path: str, workspace: str) -> str:
    return os.path.relpath(path, workspace)


def _content(path: str, state: State | None, read: Reader) -> bytes | None:
    if state is None or state.kind == "symlink":
        return os.fsencode(state.target) if state else b""
    if state.size > MAX_TEXT_BYTES:
        return None
    data = read(path, state)
    return data if count_lines(data) >= 0 else None


def _mode(state: State) -> bytes:
    return b"120000" if state.kind == "symlink" else b"100755" if state.mode & 0o100 else b"100644"


def _quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    if name.isprintable() and not set(name) & set('"\\'):
        return raw
    return b'"%b"' % b"".join(
        b"%c" % byte if 32 <= byte < 127 and byte not in b'"\\' else b"\\%03o" % byte for byte in raw
    )


def _title(old: str, new: str) -> bytes:
    return b"diff --git %b %b\n" % (_quoted("a/" + old), _quoted("b/" + new))


def _side(mark: bytes, name: str | None) -> bytes:
    return b"%b %b%b\n" % (mark, _quoted(name or "/dev/null"), b"\t" if name and " " in name else b"")


def _header(name: str, old: State | None, new: State | None, *, has_body: bool) -> Iterator[bytes]:
    yield _title(name, name)
    if old and new and _mode(old) != _mode(new):
        yield from (b"old mode %b\n" % _mode(old), b"new mode %b\n" % _mode(new))
    elif old and not new:
        yield b"deleted file mode %b\n" % _mode(old)
    elif new and not old:
        yield b"new file mode %b\n" % _mode(new)
    if has_body:
        yield from (_side(b"---", "a/" + name if old else None), _side(b"+++", "b/" + name if new else None))


def _body(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for hunk in hunks(old, new):
        above, below = min(hunk[0][0], CONTEXT), min(len(old) - hunk[-1][1], CONTEXT)
        done, end = hunk[0][0] - above, hunk[-1][1] + below
        yield b"@@ -%b +%b @@\n" % (_span(done, end), _span(hunk[0][2] - above, hunk[-1][3] + below))
        for old_start, old_end, new_start, new_end in hunk:
            yield from _marked(b" ", old[done:old_start])
            yield from _marked(b"-", old[old_start:old_end])
            yield from _marked(b"+", new[new_start:new_end])
            done = old_end
        yield from _marked(b" ", old[done:end])


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield from (mark + line,) if line.endswith(b"\n") else (mark + line + b"\n", b"\\ No newline at end of file\n")


def _span(start: int, end: int) -> bytes:
    return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)
