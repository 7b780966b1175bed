"""One function for each part of an installation. None of them mends anything, or adds to the history."""

import filecmp
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping

from shellguard.agents.catalog import AGENTS, own_program
from shellguard.agents.health import agent_statuses
from shellguard.api import Guard
from shellguard.capture.shims import MARKER, is_shim, shims_folder
from shellguard.capture.touches.library import SHIPPED, usable_library
from shellguard.doctor.drills import drill
from shellguard.doctor.finding import Finding
from shellguard.doctor.integration import check_shells
from shellguard.errors import ResidentError, ShellguardError
from shellguard.guard import open_context
from shellguard.operations.repair import check
from shellguard.resident.launch import confinement
from shellguard.resources.service import Service
from shellguard.resources.table import RESOURCES
from shellguard.runner.launchers.deep import unavailable_reason
from shellguard.settings import MEGABYTE, load_settings
from shellguard.store import disk
from shellguard.store.content.inventory import measure
from shellguard.system.bugs import record_bug
from shellguard.system.paths import NATIVE_CLIENT, config_file, host_of, store_home
from shellguard.system.text import count, quoted, size
from shellguard.system.traced import is_traced
from shellguard.wire.transport import open_private, resident_status, run_folder

Env = Mapping[str, str]

_REINSTALL = "check that TMPDIR is writable and has room; if it is, install shellguard again from its checkout"
_COMPILE = "install a C compiler and its headers (gcc and libc6-dev, for example), then install shellguard again"
# Neither names its victim in a way that reading the command could follow.
_THROUGH_A_SHIM = ("--", sys.executable, "-c", "import os, sys; os.execvp('rm', ['rm', sys.argv[1]])")
_PAST_THE_SHIMS = ("--", sys.executable, "-c", "import os, sys; os.unlink(sys.argv[1])")


def examine(env: Env, cwd: str) -> Iterator[Finding]:
    """A check that cannot be completed is a fault, and does not stop the others."""
    for part, look in _CHECKS.items():
        try:
            yield from look(env, cwd)
        except ShellguardError as error:
            yield Finding(part, "fault", error.message, next(iter(error.hints), None))
        except Exception as error:
            yield Finding(part, "fault", record_bug(error, env), "report it, with those details")


def _undo(env: Env, _: str) -> Iterator[Finding]:
    if not shutil.which("bash", path=f"{env.get('PATH', '')}:/bin:/usr/bin"):
        yield Finding("undo", "fault", "bash is not found, so no line can run", "install bash")
    elif failure := drill(env, ["--", "rm"]):
        yield Finding("undo", "fault", f"a scratch file could not be deleted and restored: {failure}", _REINSTALL)
    else:
        yield Finding("undo", "ok", "a scratch file was deleted and restored")


def _settings(env: Env, _: str) -> Iterator[Finding]:
    settings, path = load_settings(env), config_file(env)
    for problem in settings.problems:
        yield Finding("settings", "fault", problem, "correct or remove that entry")
    if not settings.enabled:
        fix = "unset SHELLGUARD_ENABLED" if env.get("SHELLGUARD_ENABLED") else f"set enabled = true in {path}"
        yield Finding("settings", "fault", "shellguard is switched off, so nothing is saved", fix)
    elif not settings.problems:
        yield Finding("settings", "ok", f"read from {path}" if os.path.exists(path) else f"the defaults; no {path}")


def _store(env: Env, cwd: str) -> Iterator[Finding]:
    if is_traced(home := store_home(env)):
        yield Finding("store", "off", "not checked, because it is write-protected inside a --deep command")
        return
    with open_context(env, cwd) as context:
        settings, report = context.settings, check(context, content=False)
        with tempfile.TemporaryFile(dir=home) as probe:
            disk.write(probe.fileno(), b"\0")
            disk.sync(probe.fileno())
    used, free, faults = measure(home).total, disk.free_bytes(home), []
    if not report.is_sound:
        affected = f", which affects {count(len(report.affected), 'checkpoint')}" if report.affected else ""
        faults.append((f"{home} is damaged{affected}", "shellguard check --repair"))
    if os.stat(home).st_mode & 0o077:
        faults.append((f"other users can enter {home}, which holds copies of secrets", f"chmod 700 {quoted(home)}"))
    if free < settings.min_free_mb * MEGABYTE:
        fix = "free some space, or set SHELLGUARD_HOME to another disk"
        faults.append((f"only {size(free)} is free on its disk, so workspaces are not snapshotted", fix))
    yield from (Finding("store", "fault", *fault) for fault in faults)
    if not faults:
        cap = size(settings.max_total_size_mb * MEGABYTE)
        yield Finding("store", "ok", f"{home} is writable, and no copy is missing; {size(used)} of {cap} used")
    if host := host_of(home):
        detail = f"it is on a network filesystem, so each host has its own; this one holds what was run on {host}"
        yield Finding("store", "ok", detail, "for quicker commands, set SHELLGUARD_HOME to a folder on a local disk")


def _resident(env: Env, cwd: str) -> Iterator[Finding]:
    settings, home = load_settings(env), store_home(env)
    if not settings.resident or not settings.enabled:
        fix = None if settings.resident else "for quicker commands, set resident = true"
        yield Finding("resident", "off", "switched off, so each command does its own saving", fix)
        return
    if os.path.lexists(folder := run_folder(home)):
        try:
            os.close(open_private(folder))
        except OSError:
            yield Finding("resident", "fault", f"{folder} is not a private folder", f"chmod 700 {quoted(folder)}")
            return
    try:
        Guard(cwd, env=env, fallback=False).explain("true")
        is_serving = True
    except ResidentError:
        is_serving = False
    pid = (status := resident_status(home)) and status.pid
    if is_serving and pid:
        yield Finding("resident", "ok", f"answering as pid {pid}")
    elif pid:
        yield Finding("resident", "off", f"pid {pid} does not serve this sandbox, so commands here save by themselves")
    elif confined := confinement(env):
        yield Finding("resident", "off", f"not running, and it is never started from {confined}")
    else:
        start = f"{quoted(sys.executable)} -m shellguard.resident.server {quoted(home)}"
        fix = f"to see why: {start}; to do without it, set resident = false"
        yield Finding("resident", "fault", "it does not start, so every command is slower", fix)


def _client(env: Env, _: str) -> Iterator[Finding]:
    slower = "so each command waits for Python to start"
    if not os.path.exists(NATIVE_CLIENT):
        cause, fix = ("it was not built", _COMPILE) if sys.platform == "linux" else ("it needs Linux", None)
        yield Finding("client", "off", f"the native client is missing ({cause}), {slower}", fix)
    elif env.get("SHELLGUARD_NATIVE") == "false":
        yield Finding("client", "off", f"the native client is switched off, {slower}", "unset SHELLGUARD_NATIVE")
    elif os.path.exists(program := own_program(env)) and not filecmp.cmp(program, NATIVE_CLIENT, shallow=False):
        detail = f"{program} is not this installation's native client, {slower}"
        yield Finding("client", "off", detail, "install shellguard again; in a checkout, run scripts/setup")
    else:
        yield Finding("client", "ok", "native, so commands, hooks and typed lines do not start Python")


def _shims(env: Env, cwd: str) -> Iterator[Finding]:
    folder, search = shims_folder(env), env.get("PATH", "")
    is_on_path = folder in map(os.path.realpath, search.split(":"))
    if not is_on_path and not load_settings(env).shims:
        yield Finding("shims", "off", "switched off, so scripts are covered in the workspace only", "set shims = true")
    elif ":" in folder or _forbids_programs(os.path.dirname(folder)):
        fix = "set SHELLGUARD_HOME to a folder with no colon in its name, on a disk not mounted noexec"
        yield Finding("shims", "fault", f"no program can be run from {folder}", fix)
    elif is_on_path and not _are_current(folder):
        detail = f"{folder} is on PATH, but its shims are missing or belong to another installation"
        yield Finding("shims", "fault", detail, "shellguard shims install")
    elif is_on_path and not is_shim(first := shutil.which("rm", path=search) or ""):
        yield Finding("shims", "fault", f"{first} comes before them on PATH", f"put {quoted(folder)} first on PATH")
    elif _forbids_programs(tempfile.gettempdir()):
        yield Finding("shims", "off", "not tried, because the temporary folder is noexec", "set TMPDIR to another")
    elif failure := drill(env, _THROUGH_A_SHIM, preload=False):
        yield Finding("shims", "fault", f"what a script's rm deleted did not come back: {failure}", _REINSTALL)
    elif is_on_path:
        yield Finding("shims", "ok", "what a script's rm deleted came back; they are on this PATH")
    else:
        yield Finding("shims", "ok", "what a script's rm deleted came back; they act inside guarded commands only")


def _forbids_programs(folder: str) -> bool:
    return os.path.isdir(folder) and bool(os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0))


def _are_current(folder: str) -> bool:
    try:
        with open(f"{folder}/{MARKER}", errors="replace") as marker:
            return ascii(sys.prefix) in marker.read() and os.access(f"{folder}/rm", os.X_OK)
    except OSError:
        return False


def _preload(env: Env, _: str) -> Iterator[Finding]:
    without = "what a program changes outside the workspace by itself is not saved"
    if not load_settings(env).preload:
        yield Finding("preload", "off", f"switched off, so {without}", "set preload = true")
        return
    try:
        usable_library(store_home(env))
    except OSError as error:
        cause, fix = (str(error), _COMPILE) if sys.platform == "linux" else ("it needs Linux", None)
        if os.path.exists(SHIPPED):
            fix = "set SHELLGUARD_HOME to a folder with no space in its name, on a disk not mounted noexec"
        yield Finding("preload", "off", f"the library is missing ({cause}), so {without}", fix)
        return
    if failure := drill(env, _PAST_THE_SHIMS):
        yield Finding("preload", "fault", f"what a program deleted by itself did not come back: {failure}", _REINSTALL)
    else:
        agents = ", ".join(agent.name for agent in AGENTS.values() if agent.takes_library)
        entrances = f"run, shellguard-bash, typed lines, the API, MCP and the hooks of {agents}"
        yield Finding("preload", "ok", f"what a program deleted by itself came back; it acts in {entrances}")


def _effects(env: Env, _: str) -> Iterator[Finding]:
    if not load_settings(env).save_effects:
        yield Finding("effects", "off", "switched off, so only files are saved", "set save_effects = true")
        return
    services = [resource for resource in RESOURCES.values() if isinstance(resource, Service)]
    lacking = {service.title: lack for service in services if (lack := service.missing(env))}
    if ready := [service.title for service in services if service.title not in lacking]:
        yield Finding("effects", "ok", f"these can be saved: {', '.join(ready)}")
    for title, (what, fix) in lacking.items():
        yield Finding("effects", "off", f"no {title} is saved, because {what}", fix)


def _hooks(env: Env, cwd: str) -> Iterator[Finding]:
    agents = [agent for agent in agent_statuses(env, cwd) if agent.present or agent.installed]
    for agent in agents:
        if agent.fault is None:
            yield Finding(agent.name, "ok", f"its hooks cover {agent.coverage}", agent.fix)
        else:
            detail = f"{agent.fault}, so they cover nothing" if agent.installed else agent.fault
            yield Finding(agent.name, "fault" if agent.installed else "off", detail, agent.fix)
    if not agents:
        yield Finding("hooks", "off", "no coding agent was found", "shellguard install AGENT")


def _deep(env: Env, cwd: str) -> Iterator[Finding]:
    is_wanted = load_settings(env).deep
    if is_traced(store_home(env)):
        yield Finding("deep", "ok", "this very command is being traced")
    elif not (reason := unavailable_reason() or drill(env, ["--deep", *_PAST_THE_SHIMS], preload=False)):
        use = "every opaque command uses it" if is_wanted else "it acts with run --deep only"
        yield Finding("deep", "ok", f"what a program deleted by itself came back; {use}")
    elif is_wanted:
        yield Finding(
            "deep", "fault", f"the settings ask for it, but it does not work here: {reason}", "set deep = false"
        )
    else:
        yield Finding("deep", "off", f"it does not work here: {reason}")


_CHECKS: dict[str, Callable[[Env, str], Iterator[Finding]]] = {
    "undo": _undo,
    "settings": _settings,
    "store": _store,
    "resident": _resident,
    "client": _client,
    "shims": _shims,
    "preload": _preload,
    "effects": _effects,
    "shell": check_shells,
    "hooks": _hooks,
    "deep": _deep,
}
