"""`run` and `explain`."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from shellguard.cli.common import AsJson
from shellguard.cli.frame import print_json
from shellguard.errors import UsageError
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder

app = typer.Typer()

Argv = Annotated[list[str] | None, typer.Argument(metavar="[-- ARGV...]", help="A program and its arguments.")]
Line = Annotated[str | None, typer.Option("-c", metavar="LINE", help="A line for bash, with redirects and all.")]
_MAX_BATCH_LINE = 16 << 20
_NOT_A_COMMAND = 'is not JSON of the form {"command": "..."}'
_TAKES_A_COMMAND = {"allow_interspersed_args": False}


def _command(name: str, argv: list[str] | None, line: str | None) -> str | list[str]:
    if bool(argv) == (line is not None):
        examples = f"shellguard {name} -- rm -r build", f"shellguard {name} -c 'echo x > file'"
        raise UsageError("give either a program after --, or a line with -c", *examples)
    return argv or line or ""


@app.command(context_settings=_TAKES_A_COMMAND)
def run(
    argv: Argv = None,
    line: Line = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Label it with an agent.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Label it with a session.")] = None,
    turn: Annotated[str | None, typer.Option(metavar="ID", help="Label it with a turn.")] = None,
    verify: Annotated[
        str | None, typer.Option(metavar="LINE", help="A check to run next. If either fails, put everything back.")
    ] = None,
    review: Annotated[bool, typer.Option("--review", help="Show its changes, and ask whether to keep them.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Save each path as any process changes it (Linux).")] = False,
    unprotected: Annotated[bool, typer.Option("--unprotected", help="Run even if a target cannot be saved.")] = False,
) -> None:
    """Save what a command may destroy, then run it unchanged."""
    from shellguard.cli import reviewing
    from shellguard.runner.invoked import Invocation
    from shellguard.runner.run import Errand

    command, afterwards = _command("run", argv, line), reviewing.review if review else None
    if review:
        reviewing.require_terminal()
    Errand(
        Invocation(),
        command,
        agent=agent,
        session=session,
        turn=turn,
        verify=verify,
        deep=deep,
        unprotected=unprotected,
        review=afterwards,
    ).run()


@app.command(context_settings=_TAKES_A_COMMAND)
def explain(
    argv: Argv = None,
    line: Line = None,
    as_json: AsJson = False,
    batch: Annotated[bool, typer.Option("--batch", help='Read lines of {"command": ...} and answer each.')] = False,
) -> None:
    """Say what would be destroyed, saved and flagged. Runs none of it."""
    from shellguard.model.plan import Plan
    from shellguard.operations.explain import explain, plan_json, plan_lines
    from shellguard.operations.stake import stake_of
    from shellguard.settings import load_settings

    env, cwd = dict(os.environ), current_folder()
    settings = load_settings(env)
    for problem in settings.problems:
        Voice().warn(problem)
    if not batch:
        plan = explain(_command("explain", argv, line), cwd, env, settings)
        print(json.dumps(plan_json(plan, stake_of(plan, env))) if as_json else "\n".join(plan_lines(plan, cwd, env)))
        return
    if argv or line is not None:
        raise UsageError("--batch reads its commands from standard input, and takes no other")
    mistakes = 0
    for number, text in enumerate(_batch_lines(), 1):
        if text is not None and not text.strip():
            continue
        if (command := None if text is None else _batch_command(text)) is None:
            mistakes += 1
            fault = f"is longer than {_MAX_BATCH_LINE >> 20} MB" if text is None else _NOT_A_COMMAND
            Voice().warn(problem := f"line {number} {fault}")
        plan = Plan(parsed=False, doubts=(problem,)) if command is None else explain(command, cwd, env, settings)
        print_json(plan_json(plan))
        sys.stdout.flush()
    raise typer.Exit(1 if mistakes else 0)


def _batch_lines() -> Iterator[bytes | None]:
    """None stands for a line that is too long. It is answered at once, and the rest of it is passed over."""
    while text := sys.stdin.buffer.readline(_MAX_BATCH_LINE + 1):
        yield text if len(text) <= _MAX_BATCH_LINE else None
        while len(text) > _MAX_BATCH_LINE and not text.endswith(b"\n"):
            text = sys.stdin.buffer.readline(_MAX_BATCH_LINE + 1)


def _batch_command(text: bytes) -> str | list[str] | None:
    try:
        command = json.loads(text.decode("utf-8-sig", "surrogateescape"))["command"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    is_argv = isinstance(command, list) and command and all(isinstance(word, str) for word in command)
    return command if is_argv or isinstance(command, str) else None
