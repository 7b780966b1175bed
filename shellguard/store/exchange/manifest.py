"""The manifest of an exported checkpoint. Reading one trusts nothing: it may come from anybody."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple, get_args

from shellguard.model.plan import EFFECT_KINDS, Effect, Ref
from shellguard.store.journal.parts import label
from shellguard.store.journal.units_by_name import with_unit_by_name
from shellguard.store.old_effects import was_destructive
from shellguard.store.records import Author, Change, Checkpoint, CheckpointKind, Coverage, Unsaved
from shellguard.store.state import GAP_REASONS, Kind, State, decode, encode, is_folder
from shellguard.system.paths import is_within, parents
from shellguard.system.text import shorten, to_bytes

MANIFEST_FORMAT = 1
MAX_MANIFEST_BYTES = 256 << 20
_CLOCK_SKEW_SECONDS = 24 * 3600


class Parcel(NamedTuple):
    """A checkpoint on its way, with every path at or below `root`. Its ids are those of the store that it left."""

    root: str
    checkpoint: Checkpoint
    changes: list[Change]
    # The whole of `root` before the command, or nothing.
    snapshot: dict[str, State]
    # The `identity` of each checkpoint that this one took back.
    undid: dict[int, str]
    # What it changed in services, which lie below no root.
    parts: Mapping[Ref, list[Change]]
    # The latest start of any checkpoint up to this one. It sorts as their ids do, even if the clock was set back.
    moment: float = 0

    def states(self) -> Iterator[State]:
        changes = chain(self.changes, *self.parts.values())
        yield from (state for change in changes for state in (change.before, change.after) if state)
        yield from self.snapshot.values()

    def map_states(self, convert: Callable[[str, State], State]) -> "Parcel":
        def converted(path: str, c: Change) -> Change:
            return c._replace(before=c.before and convert(path, c.before), after=c.after and convert(path, c.after))

        return self._replace(
            changes=[converted(change.path, change) for change in self.changes],
            snapshot={path: convert(path, state) for path, state in self.snapshot.items()},
            parts={ref: [converted(label(ref, c.path), c) for c in own] for ref, own in self.parts.items()},
        )


def identity(checkpoint: Checkpoint) -> str:
    """A name that stays the same in every store and under every root."""
    return hashlib.sha1(to_bytes(f"{checkpoint.started!r} {checkpoint.kind} {checkpoint.command}")).hexdigest()[:20]


def has_copy(state: State) -> bool:
    return state.kind == "file" and not state.gap


def write_manifest(parcel: Parcel) -> bytes:
    root, checkpoint = parcel.root, parcel.checkpoint

    def relative(path: str) -> str:
        return path[len(root.rstrip("/")) + 1 :] if is_within(path, root) else ""

    def portable(state: State | None) -> str | None:
        return encode(state._replace(moved=relative(state.moved)) if state and state.moved else state)

    plain = ("id", "kind", "state", "command", "started", "ended", "agent", "session", "turn", "exit", "coverage")
    units = [(change.path, change.unit) for change in parcel.changes if change.unit]
    manifest = {
        "format": MANIFEST_FORMAT,
        "root": root,
        "moment": parcel.moment,
        **{name: getattr(checkpoint, name) for name in (*plain, "undone", "undid_whole")},
        "undid": list(parcel.undid.items()),
        "kept": [relative(path) for path in checkpoint.kept if is_within(path, root)],
        "taken_back": [relative(path) for path in checkpoint.taken_back if is_within(path, root)],
        "cwd": relative(checkpoint.cwd),
        "workspace": relative(checkpoint.workspace),
        "effects": [
            (e.kind, e.reason, e.observed, e.destructive, e.ref if e.saved else None) for e in checkpoint.effects
        ],
        "parts": [
            (ref, [(c.path, encode(c.before), encode(c.after), c.author) for c in own])
            for ref, own in parcel.parts.items()
        ],
        "unsaved": [(relative(u.path), u.gap, u.changed) for u in checkpoint.unsaved],
        "changes": [(relative(c.path), portable(c.before), portable(c.after), c.author) for c in parcel.changes],
        # A unit that reaches above the root does not travel as one.
        "units": {
            relative(path): (unit.kind, relative(unit.address)) for path, unit in units if is_within(unit.address, root)
        },
        "snapshot": [(relative(path), encode(state)) for path, state in sorted(parcel.snapshot.items())],
    }
    return json.dumps(manifest).encode()


def read_manifest(data: bytes, root: str) -> tuple[str, Parcel]:
    """The root that it came from, and the parcel as placed under `root`. Raises ValueError."""
    try:
        _require(len(data) <= MAX_MANIFEST_BYTES, "its manifest is over 256 MB")
        manifest = json.loads(data)
        _require(manifest["format"] == MANIFEST_FORMAT, "it was exported by a newer shellguard")
        return _typed(manifest["root"], str), _parcel(manifest, root)
    except (KeyError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise ValueError("its manifest is malformed") from error


def _parcel(manifest: dict[str, Any], root: str) -> Parcel:
    owner = _owner(root)
    changes = [
        Change(
            _below(root, path),
            _state(before, owner, root),
            _state(after, owner, root),
            _one_of(author, get_args(Author)),
        )
        for path, before, after, author in manifest["changes"]
    ]
    if "units" in manifest:
        units = {_below(root, path): unit for path, unit in manifest["units"].items()}
        changes = [_in_unit(change, units.get(change.path), root) for change in changes]
    else:
        changes = [with_unit_by_name(change) for change in changes]
    snapshot = {
        _below(root, path): state for path, text in manifest["snapshot"] if (state := _state(text, owner, root))
    }
    _require(len({change.path for change in changes} - {root}) == len(changes), "it names a path twice, or the root")
    _require_a_whole_tree(snapshot, root)
    for side in ({c.path: c.before for c in changes}, {c.path: c.after for c in changes}):
        _require_a_tree(side)
    undid = {_integer(number): _typed(name, str) for number, name in manifest["undid"]}
    checkpoint = _checkpoint(manifest, root, changes)
    # An undo comes without its parts, since a plain `redo` would write them to an address of the sender's choosing.
    parts = {
        _ref(ref): _parts(rows, owner) for ref, rows in manifest.get("parts", ()) if _ref(ref) in checkpoint.services
    }
    moment = max(checkpoint.started, float(manifest.get("moment", 0)))
    return Parcel(root, checkpoint, changes, snapshot, undid, parts if checkpoint.kind == "command" else {}, moment)


def _ref(fields: Any) -> Ref:
    kind, address = fields
    return Ref(_text(kind), _text(address))


def _parts(rows: Any, owner: tuple[int, int]) -> list[Change]:
    parts = {
        _text(name): Change(_text(name), _state(before, owner), _state(after, owner), _one_of(author, get_args(Author)))
        for name, before, after, author in rows
    }
    return list(parts.values())


def _in_unit(change: Change, unit: Any, root: str) -> Change:
    if unit is None:
        return change
    kind, address = _text(unit[0]), _below(root, unit[1])
    is_member = is_within(change.path, address) or change.path.rpartition("-")[0] == address
    _require(is_member, "a path lies outside its unit")
    return change._replace(unit=Ref(kind, address))


def _checkpoint(manifest: dict[str, Any], root: str, changes: list[Change]) -> Checkpoint:
    # A time in the future would never expire.
    started, ended = (float(manifest[name] or 0) for name in ("started", "ended"))
    _require(0 < started < time.time() + _CLOCK_SKEW_SECONDS and ended >= 0, "its time is in the future")
    agent, session, turn = (_text(manifest[name]) if manifest[name] else None for name in ("agent", "session", "turn"))
    return Checkpoint(
        id=_integer(manifest["id"]),
        kind=_one_of(manifest["kind"], get_args(CheckpointKind)),
        state=_one_of(manifest["state"], ("done", "interrupted", "rolled-back")),
        command=os.fsdecode(to_bytes(_typed(manifest["command"], str))),
        cwd=_below(root, manifest["cwd"]),
        workspace=_below(root, manifest["workspace"]),
        started=started,
        ended=min(ended, time.time()),
        agent=agent,
        session=session,
        turn=turn,
        exit=None if manifest["exit"] is None else _integer(manifest["exit"]),
        coverage=_one_of(manifest["coverage"], get_args(Coverage)),
        undone=bool(manifest["undone"]),
        kept=tuple(_below(root, path) for path in manifest.get("kept", ())),
        taken_back=tuple(_below(root, path) for path in manifest.get("taken_back", ())),
        claims=sum(change.author not in ("shared", "witness") for change in changes),
        effects=tuple(_effect(*fields) for fields in manifest["effects"]),
        unsaved=tuple(Unsaved(_below(root, p), _text(gap), bool(changed)) for p, gap, changed in manifest["unsaved"]),
        undid_whole=tuple(map(_integer, manifest["undid_whole"])),
    )


def _below(root: str, path: str) -> str:
    if path == "":
        return root
    # The round trip gives each name one spelling, so that two entries cannot pass for different paths.
    path = os.fsdecode(os.fsencode(_typed(path, str)))
    is_plain = "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))
    _require(is_plain, f"the path {shorten(path, 80)!r} would leave the root")
    _require(len(path) < 1 << 15 and path.count("/") < 2048, "a path is too long")
    return f"{root.rstrip('/')}/{path}"


def _require_a_whole_tree(snapshot: Mapping[str, State], root: str) -> None:
    folders = {path.rpartition("/")[0] if path != root else root for path in snapshot}
    _require(all(is_folder(snapshot.get(f)) and not snapshot[f].gap for f in folders), "its snapshot is not a tree")


def _require_a_tree(states: Mapping[str, State | None]) -> None:
    """Nothing may lie below a symlink, which would lead it elsewhere."""
    leaves = {path for path, state in states.items() if state and state.kind not in ("folder", "unknown")}
    for folder in {path.rpartition("/")[0] for path, state in states.items() if state}:
        _require(leaves.isdisjoint((folder, *parents(folder))), f"it puts files below {folder!r}, which is no folder")


def _owner(root: str) -> tuple[int, int]:
    """Restored files are the importer's, or when root imports, those of the folder's owner."""
    info = os.stat(root)
    return (info.st_uid, info.st_gid) if os.geteuid() == 0 else (os.geteuid(), os.getegid())


def _state(text: str | None, owner: tuple[int, int], root: str = "") -> State | None:
    if (state := decode(text)) is None:
        return None
    _one_of(state.kind, get_args(Kind))
    _one_of(state.gap, ("", *GAP_REASONS))
    key = "[0-9a-f]{40}" if has_copy(state) else "(L?[0-9a-f]{40})?" if state.kind == "file" else ""
    _require(re.fullmatch(key, state.content), "a file's content is misnamed")
    is_link = state.kind == "symlink"
    _require("\0" not in state.target and (state.gap or is_link == bool(state.target)), "a symlink is malformed")
    _require(state.size >= 0 and state.links > 0, "a size is negative")
    for number in (state.size, state.mtime_ns, state.links, state.lines, state.date_ns or 0):
        _integer(number)
    # Hard links keep their groups, but under a device that no file here has.
    inode = int.from_bytes(hashlib.sha1(b"%d %d" % (state.device, state.inode)).digest()[:7])
    return state._replace(
        mode=state.mode & 0o1777,
        uid=owner[0],
        gid=owner[1],
        device=0,
        moved=_below(root, state.moved) if state.moved != "" else "",
        inode=inode,
        gap=state.gap or {"device": "special", "unknown": "unreadable"}.get(state.kind, ""),
        # The other namespaces hold capabilities, security labels and access for other users.
        xattrs=tuple((name, value) for name, value in state.xattrs if name.startswith("user.") and "\0" not in name),
    )


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _typed(value: Any, kind: type) -> Any:
    _require(type(value) is kind, "its manifest is malformed")
    return value


def _integer(value: Any) -> int:
    _require(abs(_typed(value, int)) < 2**63, "a number is out of range")
    return int(value)


def _effect(kind: Any, reason: Any, observed: Any, destructive: Any = None, ref: Any = None) -> Effect:
    loses = was_destructive(kind, _text(reason)) if destructive is None else bool(destructive)
    return Effect(
        _one_of(kind, EFFECT_KINDS),
        _text(reason),
        bool(observed),
        destructive=loses,
        saved=bool(ref),
        ref=_ref(ref) if ref else None,
    )


def _text(value: Any) -> str:
    return str(_typed(value, str)).encode(errors="replace").decode()


def _one_of(value: Any, choices: tuple[str, ...]) -> Any:
    _require(value in choices, f"{shorten(repr(value), 40)} is not a value that this version knows")
    return value
