"""What an entrance asks of the guard. The guard reads nothing from its own process: it may be the resident one."""

from shellguard.model.value import NOTHING, Value
from shellguard.system.text import quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from shellguard.model.plan import Effect, EffectKind

    # Whether the entrance can start a command under `--deep`, or was asked to. An agent's hook leaves it to the shell.
    Tracing = Literal["cannot", "can", "asked", "left"]
    # "own": a checkpoint of its own. "join": add to that of the guarded command around it, if there is one.
    # "adopt": the caller is an agent's shell, whose line a hook has seen. It takes that checkpoint over, or needs none.
    Standing = Literal["own", "join", "adopt"]
else:
    EffectKind = Tracing = Standing = str

MAX_EDIT_BYTES = 256 << 20


class Caller(Value):
    """Who is asking, and from where."""

    cwd: str
    env: dict[str, str]
    # The process whose death, without a `finish`, means that the command was interrupted.
    pid: int | None = None
    agent: str | None = None
    session: str | None = None
    turn: str | None = None
    # Overrides the workspace that `cwd` lies in.
    workspace: str | None = None
    # Somebody is watching, so the guard may say more than warnings.
    terminal: bool = False
    tracing: Tracing = "cannot"
    # The command is a login shell, which reads the user's profile first.
    login: bool = False
    # `cwd` and the work's paths are a container's.
    foreign: bool = False
    # `cwd` is only the last folder in which the shell is known to have been.
    is_lost: bool = False
    # The entrance can put the preload library into the command's environment.
    preloads: bool = True


class Line(Value):
    text: str
    shell: str = "bash"
    # It runs in a shell that is already running, whose unexported variables are unknown.
    live: bool = False
    # What that shell has told about itself, as `analysis.shell.facts` reads it.
    facts: dict[str, str] = NOTHING


class Argv(Value):
    """A program and its arguments, which never meet a shell."""

    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(map(quoted, self.words))


class Paths(Value):
    """Work that is no command. With no paths, it may change anything in its workspace."""

    # A description, for the log.
    text: str
    # Absolute. Each may be replaced or written through, and its missing folders made.
    paths: tuple[str, ...] = ()
    recursive: bool = False
    is_edit: bool = False


Command = Line | Argv


def command_of(given: "str | list[str] | tuple[str, ...]") -> Command:
    return Line(given) if isinstance(given, str) else Argv(tuple(given))


class Begin(Value):
    """Work is about to start."""

    # The caller's own name for this run. Beginning twice with one token adds to the same checkpoint.
    token: str
    caller: Caller
    work: Line | Argv | Paths
    standing: Standing = "own"
    # The user has agreed to the effects that `on_effect` and `on_loss` ask about.
    approved: bool = False
    # The user wants it to run even if a target cannot be saved.
    unprotected: bool = False
    # The caller runs under `--deep`, whose supervisor saves whatever it changes, and keeps it out of the store.
    supervised: bool = False
    # Other work has begun under this token already.
    is_later: bool = False


class Observed(Value):
    """An effect that was seen while the command ran."""

    kind: EffectKind
    reason: str
    destructive: bool = False

    @classmethod
    def of(cls, effect: "Effect") -> "Observed":
        return cls(**{name: getattr(effect, name) for name in cls.kinds})


class Ended(Value):
    """How the work ended."""

    # Negative for a fatal signal. None if the entrance cannot know.
    code: int | None = None
    effects: tuple[Observed, ...] = ()
    # Every path that the command changed was named to the guard first.
    traced: bool = False
    # Processes that carry the command on, beside those found by their environment.
    background: tuple[int, ...] = ()
    # An agent's tool call has returned, or a prompt has, but the whole of its line is still running or suspended.
    goes_on: bool = False
    # The end was missed, so others may have changed files since.
    late: bool = False
    # No command was started, so none of their effects happened.
    cancelled: bool = False


class Finish(Value):
    token: str
    caller: Caller
    ended: Ended


class PutBack(Value):
    """Roll a checkpoint back, because its work or the check failed."""

    caller: Caller
    checkpoint: int
    # The line of the check, if it is that which failed.
    check: str = ""


class ReadInbox(Value):
    """What the caller's session has yet to be told about restores. It is told once."""

    caller: Caller


class Operation(Value):
    """One of the Python API's other requests, whose arguments and answer are JSON."""

    caller: Caller
    name: str
    json: str


class Enter(Value):
    """The native client asks the resident process to run an entrance for it."""

    entrance: str
    # The command by which Python would do the same work.
    words: tuple[str, ...]
    token: str
    cwd: str
    env: dict[str, str]
    pid: int
    parent: int
    # Standard error is one.
    terminal: bool = False
    # The width of standard output, if it is a terminal, and its height, if standard input is one too.
    columns: int | None = None
    rows: int | None = None


def shell_status(code: int) -> int:
    return 128 - code if code < 0 else code
