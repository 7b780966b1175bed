"""Saves the database behind an address while a process of the command waits to connect to it."""

import os
import time
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

import psutil

from shellguard.analysis import analyze, effects
from shellguard.analysis.policy import check_effects
from shellguard.analysis.requests import storable
from shellguard.capture.relay import relay
from shellguard.capture.service_saving import SavedServices
from shellguard.capture.touches.saver import Saver
from shellguard.errors import NeedsApproval, Refused
from shellguard.model.phrases.services import CONNECTION_REFUSED
from shellguard.model.plan import Effect, Ref
from shellguard.model.remark import Remark, worded
from shellguard.resources.context import Context
from shellguard.resources.listeners import may_be_a_server, services_behind
from shellguard.resources.table import RESOURCES
from shellguard.store.records import Checkpoint
from shellguard.system.paths import is_within
from shellguard.system.ports import Address, is_listening, place_of
from shellguard.system.processes import program_name

# "other": it is no database, and need not be asked about again. "unknown": it may yet become one.
Outcome = Literal["other", "unknown", "database", "refused"]

# A container publishes its port before its server is ready, so a quick failure is tried again a few times.
_RETRY_SECONDS, _MOST_TRIES = 1, 10


class _Client(NamedTuple):
    words: tuple[str, ...]
    env: Mapping[str, str]
    cwd: str


class _Try(NamedTuple):
    outcome: Outcome
    again_at: float
    number: int


class Callouts:
    """Belongs to one thread."""

    def __init__(self, saver: Saver, env: Mapping[str, str]) -> None:
        self._saver, self._env = saver, env
        self._servers: dict[Address, list[Ref]] = {}
        self._looked_at: dict[Address, float] = {}
        self._tries: dict[Hashable, _Try] = {}
        self._unrecorded: Counter[str] = Counter()

    def hold(self, address: Address, pid: int, agrees: Callable[[str], bool]) -> Outcome:
        """`agrees` asks the user a question."""
        if isinstance(address, str) and is_within(address, self._saver.home):
            return "other"
        if address not in self._servers:
            if time.monotonic() < self._looked_at.get(address, 0) + _RETRY_SECONDS:
                return "unknown"
            if not may_be_a_server(address):
                return "other" if is_listening(address) else "unknown"
            if not (refs := [ref for ref in services_behind(address, self._client(pid).env) if ref.kind in RESOURCES]):
                self._looked_at[address] = time.monotonic()
                return "unknown"
            self._servers[address] = refs
        self._unrecorded[place_of(address)] += 1
        client = self._client(pid)
        wanted = self._effects(address, client)
        key = (tuple(wanted), client.cwd, frozenset(client.env.items()))
        last = self._tries.get(key, _Try("unknown", 0, 0))
        if (started := time.monotonic()) >= last.again_at:
            outcome, is_saved = self._save(wanted, client, pid, agrees)
            is_last = is_saved or last.number >= _MOST_TRIES or time.monotonic() - started > _RETRY_SECONDS
            is_last |= outcome == "refused" and self._saver.settings.on_loss == "ask"
            again_at = float("inf") if is_last else time.monotonic() + _RETRY_SECONDS
            self._tries[key] = _Try(outcome, again_at, last.number + 1)
        return self._tries[key].outcome

    def flush(self) -> None:
        if self._unrecorded:
            with self._saver.opened() as context, context.store.journal.transaction():
                checkpoint = self._saver.checkpoint(context)
                counts = Counter(dict(checkpoint.connections)) + self._unrecorded
                context.store.journal.update(checkpoint, connections=tuple(counts.items()))
            self._unrecorded.clear()

    def _client(self, pid: int) -> _Client:
        words, env, cwd = [], dict(self._env), ""
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            words, env, cwd = process.cmdline(), process.environ(), process.cwd()
        # The programs that save must not report to us, who are waiting for them.
        env = {
            name: value for name, value in env.items() if name != "LD_PRELOAD" and not name.startswith("SHELLGUARD_")
        }
        env["PATH"] = ":".join(filter(None, (env.get("PATH"), os.environ.get("PATH"), os.defpath)))
        return _Client(tuple(words), env, cwd)

    def _effects(self, address: Address, client: _Client) -> list[Effect]:
        """A known client's words tell what it does, and with which password. Of any other, nothing is known."""
        place, program = place_of(address), os.path.basename("".join(client.words[:1]))
        if effects.has_rule(program) and not effects.runs_project_code(program):
            plan = analyze(client.words, client.cwd or "/", client.env)
            named = [effect for effect in plan.effects if effect.kind == "database"]
            if all(effect.ref for effect in named) and (named or plan.verdict == "read-only"):
                return [effect._replace(observed=True) for effect in named]
        return [
            Effect(
                "database", f"connected to the {RESOURCES[ref.kind].title} at {place}", True, destructive=True, ref=ref
            )
            for ref in self._servers[address]
        ]

    def _save(
        self, wanted: list[Effect], client: _Client, pid: int, agrees: Callable[[str], bool]
    ) -> tuple[Outcome, bool]:
        with self._saver.opened() as context, context.store.in_use():
            journal, checkpoint = context.store.journal, self._saver.checkpoint(context)
            services = SavedServices(context._replace(env=client.env), client.cwd or checkpoint.cwd, checkpoint)
            found = services.save(wanted)
            try:
                warnings = self._weigh(context, checkpoint, found, services.remarks, agrees)
            except Refused as refusal:
                remark = CONNECTION_REFUSED(program=program_name(pid), cause=refusal.message, hint=refusal.hints[0])
                relay(context.store.home, checkpoint, None, worded([remark]))
                return "refused", False
            with journal.transaction():
                checkpoint = self._saver.checkpoint(context)
                services.record(checkpoint, checkpoint.services)
                known = {(effect.reason, effect.saved, effect.ref) for effect in checkpoint.effects}
                news = (storable(effect, client.env) for effect in found)
                added = dict.fromkeys(e for e in news if (e.reason, e.saved, e.ref) not in known)
                journal.update(checkpoint, effects=(*checkpoint.effects, *added))
            if added:
                relay(context.store.home, checkpoint, None, worded(warnings))
        return "database", not services.remarks

    def _weigh(
        self,
        context: Context,
        checkpoint: Checkpoint,
        found: list[Effect],
        failures: list[Remark],
        agrees: Callable[[str], bool],
    ) -> list[Remark]:
        """`on_effect` is for what can be read beforehand, and whoever has let one loss pass is not asked again."""
        was_let_pass = any(e.kind == "database" and e.destructive and not e.saved for e in checkpoint.effects)
        settings = context.settings._replace(on_effect=(), on_loss="warn" if was_let_pass else context.settings.on_loss)
        try:
            return [*check_effects(found, checkpoint.command, settings, approved=False, failures=failures), *failures]
        except NeedsApproval as question:
            if agrees(f"{question.message}. Let it connect?"):
                return []
            raise
