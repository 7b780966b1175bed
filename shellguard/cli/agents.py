"""`install`, `uninstall` and `hook`."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from shellguard.agents.vendor import TIMEOUT_SECONDS
from shellguard.agents.vendors import NAMES
from shellguard.errors import StoreError
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder
from shellguard.system.text import printable

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="AGENT", help=f"One of {', '.join(NAMES)}.", show_default=False)]
Project = Annotated[bool, typer.Option("--project/--user", help="This project's settings, or your own.")]


@app.command()
def install(name: Name, project: Project = False) -> None:
    """Put a coding agent's commands and edits under the guard."""
    from shellguard.agents import install as hooks
    from shellguard.agents.catalog import find_agent
    from shellguard.agents.health import agent_status
    from shellguard.guard import open_context
    from shellguard.resources.files.scope import can_snapshot, workspace_of

    agent, env, cwd, voice = find_agent(name), dict(os.environ), current_folder(), Voice()
    workspace = workspace_of(cwd, env)
    path, changed = hooks.install(agent, env, workspace if project else None)
    print(f"{'installed' if changed else 'already installed'} for {agent.title} in {printable(path)}")
    # A folder that is no project may be a heap of downloads, which nobody asked to have copied.
    if (project or os.path.exists(f"{workspace}/.git")) and can_snapshot(workspace, env):
        try:
            with suppress(TimeoutError), open_context(env, cwd, voice.progress) as context:
                if context.settings.enabled:
                    hooks.take_first_snapshot(context, workspace)
                    voice.restart()
                    print(f"took a snapshot of {printable(workspace)}")
        except StoreError as error:
            voice.warn(error.message)
    status = agent_status(agent, env, cwd)
    if status.fault is None:
        print(f"it covers {status.coverage}")
    elif status.fix != agent.next_step:
        voice.warn(f"{status.fault}; {status.fix}")
    if status.fault is None and status.fix:
        print(f"to cover more, {status.fix}")
    if changed or status.fix == agent.next_step:
        print(f"next: {agent.next_step}")


@app.command()
def uninstall(name: Name, project: Project = False) -> None:
    """Take shellguard's hooks out of an agent's settings. The history stays."""
    from shellguard.agents import install as hooks
    from shellguard.agents.catalog import find_agent
    from shellguard.agents.health import agent_status
    from shellguard.resources.files.scope import workspace_of

    agent, env, cwd = find_agent(name), dict(os.environ), current_folder()
    path, changed = hooks.uninstall(agent, env, workspace_of(cwd, env) if project else None)
    print(f"{'removed the hooks from' if changed else 'there are no hooks of shellguard in'} {printable(path)}")
    if agent_status(agent, env, cwd).installed:
        scope, flag = ("your own", "") if project else ("this project's", " --project")
        print(f"they are still in {scope} settings; to remove those: shellguard uninstall {agent.name}{flag}")


@app.command()
def hook(
    name: Name,
    event: Annotated[str, typer.Argument(metavar="[EVENT]", help="The event, if the input does not name it.")] = "",
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long the agent waits.")] = TIMEOUT_SECONDS,
    container: Annotated[bool, typer.Option("--container", help="The agent's tools run in a container.")] = False,
) -> None:
    """What an agent's hooks run. It reads one event, as JSON, from standard input."""
    from shellguard.cli.hook import main

    main([name, event, "--timeout", str(timeout), *(["--container"] if container else [])])
