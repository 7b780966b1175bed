"""A volume of docker or podman. An address is the engine's program and options, a way of choosing, and its words."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from shellguard.model.phrases.services import VOLUME_IN_USE
from shellguard.resources.container_volumes.engine import Engine, split_address
from shellguard.resources.files.verdicts import Options, Verdict, kept
from shellguard.resources.service import Parts, Service, Unreachable, Visit
from shellguard.resources.tools import find_tool
from shellguard.store.records import Change
from shellguard.store.state import State

_FILES = "files"


class ContainerVolume(Service):
    """Its one part is a tar archive. The engine's own record of the volume is an attribute of that."""

    kind, title = "volume", "container volume"

    def obstacle(self, address: str, env: Mapping[str, str]) -> str:
        (program, *options), _ = split_address(address)
        if any("://" in option and "=unix://" not in option for option in options):
            return "its engine is not reached through a socket of this machine"
        return "" if find_tool(program, env) else f"{program} is not on PATH"

    def name(self, address: str, part: str = "") -> str:
        way, *words = split_address(address)[1]
        return f"the volume {', '.join(words)}" if way == "named" else "the volumes"

    def locate(self, visit: Visit) -> Sequence[str]:
        from shellguard.resources.container_volumes.choosing import chosen

        engine = Engine(visit).pinned()
        if obstacle := self.obstacle(shlex.join([*engine.words, "all"]), visit.context.env):
            raise Unreachable(obstacle)
        return [shlex.join([*engine.words, "named", name]) for name in chosen(engine, *split_address(visit.address)[1])]

    def read(self, visit: Visit) -> Parts:
        from shellguard.resources.container_volumes.archive import save_files

        engine, name = Engine(visit), _name(visit)
        if name not in engine.volumes():
            return {}
        facts = json.loads(engine.ask("volume", "inspect", "--", name))[0]
        record = {key: facts.get(key) for key in ("CreatedAt", "Labels")}
        earlier = (visit.earlier or {}).get(_FILES)
        # It was not removed after all, and what its containers have written is not the command's doing.
        if earlier and _record(earlier) == record:
            return {_FILES: earlier}
        if facts.get("Driver") != "local" or facts.get("Options"):
            raise Unreachable("its files are kept elsewhere, by a driver or a mount")
        files = save_files(engine, name, facts["Mountpoint"])
        return {_FILES: files._replace(xattrs=(*files.xattrs, ("record", json.dumps(record).encode())))}

    def judge(self, visit: Visit, changes: Sequence[Change], now: Parts, options: Options) -> dict[str, Verdict]:
        from shellguard.resources.container_volumes.archive import EMPTY

        # An empty volume has nothing to keep, whoever made it again.
        is_empty = _FILES in now and now[_FILES].target == EMPTY
        verdicts = super().judge(visit, changes, now, options._replace(all=options.all or is_empty))
        is_at_stake = any(verdict.acts or verdict.result == "kept" for verdict in verdicts.values())
        if now and is_at_stake and (users := Engine(visit).users(_name(visit), stopped_too=True)):
            return {_FILES: kept(VOLUME_IN_USE(container=users[0]), "")}
        return verdicts

    def write(self, visit: Visit, steps: Sequence[Change]) -> None:
        engine, name, (_, before, after, *_) = Engine(visit), _name(visit), steps[0]
        if before:
            engine.ask("volume", "rm", "--", name)
        try:
            _make(engine, name, after)
        except Unreachable:
            _make(engine, name, before)
            raise


def _make(engine: Engine, name: str, state: State | None) -> None:
    from shellguard.resources.container_volumes.archive import put_files

    if state is None:
        return
    # To create a volume that exists succeeds.
    if name in engine.volumes():
        raise Unreachable("it was made again just now")
    labels = _record(state)["Labels"] or {}
    engine.ask("volume", "create", *(f"--label={key}={value}" for key, value in labels.items()), "--", name)
    try:
        put_files(engine, name, state)
    except Unreachable:
        engine.ask("volume", "rm", "--", name)
        raise


def _name(visit: Visit) -> str:
    return split_address(visit.address)[1][-1]


def _record(state: State) -> dict[str, Any]:
    return dict(json.loads(dict(state.xattrs)["record"]))
