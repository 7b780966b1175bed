"""What the guard answers. A reply carries the decisions, so that a client needs no policy."""

from shellguard.model.value import NOTHING, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    # A note is for a terminal only.
    Level = Literal["warning", "note"]
else:
    Level = str


class Worded(Value):
    """A remark as it travels: its stable code, and its text, which is safe for a terminal."""

    code: str
    text: str
    level: Level = "warning"
    # It is about the place or the set-up, so a shell that has heard it is not told again.
    once: bool = False


def warnings_of(remarks: "tuple[Worded, ...] | list[Worded]") -> tuple[str, ...]:
    return tuple(remark.text for remark in remarks if remark.level == "warning")


class Begun(Value):
    """Say the remarks, add to the environment, then become the command or wait for it."""

    # The checkpoint that covers the work. None if it needs none.
    token: str | None = None
    # Wait for the work, and then finish. Otherwise there is no checkpoint, or somebody else will finish it.
    wait: bool = False
    remarks: tuple[Worded, ...] = ()
    variables: dict[str, str] = NOTHING
    # Each goes first in a variable that is a list with colons.
    prefixes: dict[str, str] = NOTHING
    # Sample its processes for effects.
    watch: bool = False
    # Run it under `--deep`, where it needs no prefixes.
    trace: bool = False
    # To be said as well if that turns out to be impossible.
    if_untraced: tuple[Worded, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings_of(self.remarks)

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        lists = {name: f"{first}:{env[name]}" if env.get(name) else first for name, first in self.prefixes.items()}
        return {**env, **self.variables, **lists}


class Finished(Value):
    # None when there was no change and no effect.
    id: int | None = None
    remarks: tuple[Worded, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings_of(self.remarks)


class Orders(Value):
    """For the native client: write to its streams, and then exit with `status`, or run `argv` if there is one."""

    out: str = ""
    err: str = ""
    status: int = 0
    argv: tuple[str, ...] = ()
    # The files to try, in this order.
    places: tuple[str, ...] = ()
    # The whole environment.
    env: dict[str, str] = NOTHING
    # If none of them runs: the program's name for the message, and a line to add if it was not even found.
    shown: str = ""
    if_missing: str = ""
    # The words of the request to make afterwards, which the exit code completes. Without any, become the command.
    then: tuple[str, ...] = ()


class Answer(Value):
    text: str = ""


class ResidentStatus(Value):
    pid: int
    started: float = 0.0
    served: int = 0
    roots: tuple[str, ...] = ()
