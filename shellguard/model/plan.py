"""What reading a command found out: the one value that passes from analysis to capture."""

from typing import Literal, NamedTuple

from shellguard.model.remark import Remark

Action = Literal["delete", "write", "metadata"]
# What may become of the bytes: anything; a rename may replace a file at the path itself; or they only move.
Threat = Literal["any", "replace", "none"]
EffectKind = Literal["database", "network", "container", "cloud", "system"]
Verdict = Literal["read-only", "targeted", "opaque"]

EFFECT_KINDS: tuple[EffectKind, ...] = ("database", "network", "container", "cloud", "system")


class Target(NamedTuple):
    """A path that a command may change. It need not exist."""

    # Absolute, with no symlink among its parents. A write through a symlink names the file behind it.
    path: str
    action: Action
    # Everything below the path is a target too.
    recursive: bool = False
    # The name is only removed (`rm`, not `mv` or `shred -u`), so a hard link keeps the content safe.
    unlinks: bool = False
    # A part of the line that may outlive it names the path.
    background: bool = False
    threat: Threat = "any"
    # Where a rename may take it.
    moves_to: tuple[str, ...] = ()
    # Its date is set on purpose, and so counts as a change.
    is_dated: bool = False


class Ref(NamedTuple):
    """One thing that is saved and taken back as a whole."""

    # The `kind` of a resource.
    kind: str
    # A path, or where a service is to be found. It is stored, so it never holds a password.
    address: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.address}"


class Effect(NamedTuple):
    """A change that files cannot take back."""

    kind: EffectKind
    reason: str
    # Seen while the command ran, not read from its text.
    observed: bool = False
    # The words of the one command that has it, for `allow_effects`. They are never stored.
    command: str = ""
    # It may lose data: a drop, a delete or a forced push, but no insert, restart or plain push.
    destructive: bool = False
    # What it changes was saved first, so undo can take it back.
    saved: bool = False
    # The words of the command that carries that one elsewhere, such as `ssh web ...`. They are never stored either.
    carrier: str = ""
    # The service that it changes, if that is of a kind that can be saved.
    ref: Ref | None = None
    # The variables by which the command reaches that service, passwords among them, and the folder in which it runs.
    # Neither is stored.
    env: tuple[tuple[str, str], ...] = ()
    folder: str = ""
    # The service is on a host that only the command names, so to reach it is to do some of the command's work.
    is_strange: bool = False


class Plan(NamedTuple):
    parsed: bool = True
    targets: tuple[Target, ...] = ()
    # Git directories and work trees that git itself may change anywhere. They are saved incrementally.
    trees: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    doubts: tuple[str, ...] = ()
    # The folders in which doubtful commands run. Their workspaces are saved beside the caller's.
    folders: tuple[str, ...] = ()
    # Said before the command runs, such as that `shred` leaves a copy in the store.
    warnings: tuple[Remark, ...] = ()
    # Something may outlive the line: `&`, `coproc`, `setsid`, a process substitution.
    background: bool = False
    # It uses sudo, doas, su or the like, which cannot work under `--deep`.
    privileged: bool = False
    # Paths inside a container. They mean nothing on this machine, unless `path_map` turns them into targets.
    foreign: tuple[Target, ...] = ()

    @property
    def verdict(self) -> Verdict:
        if self.doubts:
            return "opaque"
        return "targeted" if self.targets or self.trees or self.foreign else "read-only"


class Declared(NamedTuple):
    """What the user's settings say about programs that have no rule. Each key is a command's leading words."""

    # "mytool" or "mytool status": changes no file.
    read_only: tuple[str, ...] = ()
    # "with-env" or "aws-vault exec * --": the words after it are a command. `*` stands for any one word.
    wrappers: tuple[str, ...] = ()
    # ("deployctl push", "cloud")
    effects: tuple[tuple[str, EffectKind], ...] = ()
