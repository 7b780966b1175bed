"""What passes between an entrance and the guard."""

from collections.abc import Mapping
from typing import NamedTuple

from shellguard.model.labels import Labels
from shellguard.model.plan import Effect, Target
from shellguard.system.text import quoted


class Request(NamedTuple):
    """A command that is about to run. The guard reads nothing from its own process: it may be the resident one."""

    # A line for the shell, or an argv that never meets one.
    command: str | tuple[str, ...]
    cwd: str
    env: Mapping[str, str]
    # The caller's own name for this run. Beginning twice with one token adds to the same checkpoint.
    token: str
    # The process whose death, without a `finish`, means that the command was interrupted.
    owner: int | None = None
    labels: Labels = Labels()
    # Inside a guarded command, add to its checkpoint instead of starting another.
    joins: bool = False
    # The caller is an agent's own shell, whose line a hook has seen. It takes that checkpoint over, or needs none.
    adopts: bool = False
    unprotected: bool = False
    # The user has agreed to the effects that `on_effect` asks about.
    approved: bool = False
    # Somebody is watching, so the guard may say more than warnings.
    terminal: bool = False
    shell: str = "bash"
    # The line runs in a shell that is already running, whose unexported variables are unknown.
    live_shell: bool = False
    # What that shell has told about itself, as `analysis.shell.facts` reads it.
    facts: Mapping[str, str] | None = None
    # Save exactly these, and take `command` as a mere description.
    targets: tuple[Target, ...] | None = None
    # The work may change more than those targets, so its workspace is saved too.
    is_opaque: bool = False
    is_edit: bool = False
    # The caller runs under `--deep`, whose supervisor saves whatever it changes, and keeps it out of the store.
    traced: bool = False
    # `cwd` and the command's paths are a container's.
    foreign: bool = False
    # `cwd` is only the last folder in which the shell is known to have been.
    is_lost: bool = False
    # Overrides the workspace that `cwd` lies in.
    workspace: str | None = None

    @property
    def text(self) -> str:
        return self.command if isinstance(self.command, str) else " ".join(map(quoted, self.command))


class Begun(NamedTuple):
    # The checkpoint that covers the command, to pass to it in SHELLGUARD_CHECKPOINT. None if it needs none.
    token: str | None = None
    # It joined a checkpoint that somebody else will finish.
    joined: bool = False
    opaque: bool = False
    privileged: bool = False
    # What the settings ask for.
    shims: bool = False
    deep: bool = False
    warnings: tuple[str, ...] = ()
    # Those of the warnings that do not hold for a command that is traced.
    snapshot_warnings: tuple[str, ...] = ()
    # Only for a terminal.
    notes: tuple[str, ...] = ()


class Outcome(NamedTuple):
    """How a command ended."""

    token: str
    env: Mapping[str, str]
    cwd: str = "/"
    # As a shell reports it: 128 plus the number of a fatal signal. None if the entrance cannot know.
    exit: int | None = None
    effects: tuple[Effect, ...] = ()
    # Every path that the command changed was named to the guard first, as under `--deep`.
    traced: bool = False
    # The end was missed, so others may have changed files since.
    late: bool = False
    # Processes that carry the command on, beside those found by their environment.
    background: tuple[int, ...] = ()
    # An agent's tool call has returned, or a prompt has, but the whole of its line is still running or suspended.
    goes_on: bool = False


class Finished(NamedTuple):
    # None when there was no change and no effect.
    id: int | None = None
    warnings: tuple[str, ...] = ()
    # Only for a terminal.
    notes: tuple[str, ...] = ()
