"""For an agent that takes a plugin in place of a list of hooks. Its one line of settings is filled in here."""

import json
from importlib.resources import files
from typing import Any

from shellguard.agents import vendors
from shellguard.agents.documents import delete, read_bytes, unusable, write_bytes
from shellguard.agents.vendor import TIMEOUT_SECONDS, Vendor
from shellguard.agents.wiring import Wiring, usable_preload, usable_shims

_SETUP = b"const setup = "


def write(agent: Vendor, path: str, wiring: Wiring) -> bool:
    """Whether anything changed."""
    setup = {"program": wiring.program, "shell": wiring.shell, "shims": usable_shims(wiring.env)}
    line = json.dumps(
        {**setup, "preload": usable_preload(wiring.env), "tools": agent.tools, "seconds": TIMEOUT_SECONDS}
    ).encode()
    source = files(vendors).joinpath(agent.plugin).read_bytes().replace(_SETUP + b"{}", _SETUP + line)
    old = read_bytes(path)
    if old and setup_of(agent, path) is None:
        raise unusable(path, "shellguard did not write it")
    if old != source:
        write_bytes(path, source)
    return old != source


def remove(agent: Vendor, path: str) -> bool:
    if is_ours := setup_of(agent, path) is not None:
        delete(path)
    return is_ours


def setup_of(agent: Vendor, path: str) -> dict[str, Any] | None:
    """None for a file that is not shellguard's, and empty for one that is damaged."""
    source = read_bytes(path)
    if not source.startswith(f"// Written by `shellguard install {agent.name}`".encode()):
        return None
    try:
        return dict(json.loads(source.partition(_SETUP)[2].partition(b"\n")[0]))
    except (ValueError, TypeError):
        return {}
