"""Has the preload library follow a command, from `begin` to the closing of its checkpoint."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from shellguard.capture.before import listed
from shellguard.capture.relay import relay
from shellguard.capture.touches.board import SUFFIX, Board
from shellguard.capture.touches.descriptors import files_exposed
from shellguard.capture.touches.first_programs import first_programs
from shellguard.capture.touches.library import SHIPPED, Library, Welcome, usable_library
from shellguard.capture.touches.station import Station, is_plain_name, session_address
from shellguard.capture.touches.zones import Zones
from shellguard.model.labels import labels_of
from shellguard.model.phrases.touches import PARTLY_UNSEEN
from shellguard.model.remark import worded
from shellguard.model.request import Begin, Caller, Paths
from shellguard.resources.context import Context
from shellguard.settings import Settings
from shellguard.store import disk
from shellguard.store.records import Checkpoint, Unsaved
from shellguard.system.ancestry import HOOK_PREFIX
from shellguard.system.paths import is_within, store_home
from shellguard.system.variables import TOUCHES_VARIABLE


class Following(NamedTuple):
    variables: dict[str, str]
    # As far as can be told beforehand, every change will be seen.
    is_whole: bool = False


def follow(request: Begin, token: str, *, is_opaque: bool, is_deep: bool) -> Following:
    """Open the checkpoint's station if it needs one. The command still runs if that fails."""
    home = store_home(request.caller.env)
    station = Station.find(home, token)
    if is_deep:
        if station and request.standing == "adopt":
            # The hook could not know that the shell would trace its call.
            station.end(())
            station.dismantle()
        return Following({})
    with suppress(OSError):
        if request.caller.preloads and (is_opaque or (station and not isinstance(request.work, Paths))):
            library = usable_library(home)
            return _follow(request, library, station or _open(request, home, token))
    if station and is_opaque:
        station.board.has_doubts = True
    return Following({})


def can_be_followed(caller: Caller, settings: Settings) -> bool:
    """Whether the library or `--deep` is likely to see what this caller's programs do."""
    is_deep = caller.tracing == "asked" or (settings.deep and caller.tracing != "cannot")
    return is_deep or (settings.preload and caller.preloads and os.path.exists(SHIPPED))


def catch_up(home: str, token: str | None) -> None:
    """Before anything else adds to the checkpoint, since the first state seen of a path is the one that counts."""
    if station := Station.find(home, token or ""):
        station.flush()


def has_seen_all(context: Context, checkpoint: Checkpoint, survivors: Sequence[str]) -> bool:
    """Bring the checkpoint up to date with its station, if it has one, and tell whether that heard every change."""
    if (station := Station.find(context.store.home, checkpoint.token or "")) is None:
        return False
    is_recorded = station.end([process.partition(":")[0] for process in survivors])
    is_whole = is_recorded and station.has_missed_nothing()
    if not is_whole:
        _admit(context, checkpoint, station.board.notes().get("missed", []), was_expected=station.board.has_doubts)
    if not survivors:
        station.dismantle()
        with suppress(OSError):
            if os.readlink(alias := session_address(context.store.home, checkpoint.session or "")) == station.address:
                disk.remove(alias)
    return is_whole


def _open(request: Begin, home: str, token: str) -> Station:
    env = {**request.caller.env, "SHELLGUARD_HOME": home}
    station = Station.open(home, token, env | {"SHELLGUARD_ON_LOSS": "warn"} if request.unprotected else env)
    # What ran before under this checkpoint had no library.
    station.board.has_doubts = request.is_later or (token != request.token and request.standing != "adopt")
    return station


def _follow(request: Begin, library: Library, station: Station) -> Following:
    caller, work, board = request.caller, request.work, station.board
    welcomes = {library.welcome_of(path) if path else Welcome.IGNORES_IT for path in first_programs(work, caller)}
    # An agent's shell that adopts a call has the library in it, whatever the hook made of the line.
    board.has_doubts = welcomes != {Welcome.LOADS_IT} or (board.has_doubts and request.standing != "adopt")
    if Welcome.REJECTS_IT in welcomes:
        return Following({})
    if request.token.startswith(HOOK_PREFIX):
        _lead_session_to(station, store_home(caller.env), labels_of(caller).session or "")
        return Following({})
    for path in files_exposed(caller.pid) if caller.pid else ():
        station.report_write(path)
    preloaded = library.added_to(caller.env.get("LD_PRELOAD", ""))
    return Following({"LD_PRELOAD": preloaded, TOUCHES_VARIABLE: station.address}, not board.has_doubts)


def _lead_session_to(station: Station, home: str, session: str) -> None:
    if not is_plain_name(session):
        return
    alias = session_address(home, session)
    with suppress(OSError):
        # The shell of the earlier call may yet start programs, which would report to this one.
        if (earlier := os.readlink(alias)) != station.address and os.path.exists(earlier + SUFFIX):
            Board(earlier).has_doubts = True
    os.symlink(station.address, temporary := f"{station.address}.{os.urandom(4).hex()}")
    disk.rename(temporary, alias)


def _admit(context: Context, checkpoint: Checkpoint, missed: list[str], *, was_expected: bool) -> None:
    """Record what the snapshots cannot make up for."""
    journal, zones = context.store.journal, Zones(context.env, checkpoint.compares)
    outside = [p for p in missed if zones.of(p) == "work" and not any(is_within(p, r) for r in checkpoint.compares)]
    if outside or checkpoint.coverage == "traced":
        with journal.transaction():
            checkpoint, saved = journal.get(checkpoint.id) or checkpoint, journal.saved(checkpoint.id)
            lost = [Unsaved(path, "unheard", changed=True) for path in outside if path not in saved]
            unsaved = tuple(listed(list(dict.fromkeys((*checkpoint.unsaved, *lost)))))
            coverage = "workspace" if checkpoint.coverage == "traced" else checkpoint.coverage
            journal.update(checkpoint, unsaved=unsaved, coverage=coverage)
    gap = next((entry for entry in checkpoint.unsaved if entry.gap in ("home", "late", "space")), None)
    was_told = was_expected or checkpoint.state != "running" or (checkpoint.token or "").startswith(HOOK_PREFIX)
    if gap and not was_told:
        relay(context.store.home, checkpoint, None, worded([PARTLY_UNSEEN(path=gap.path, reason=gap.reason)]))
