"""`setup`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from shellguard.cli.screen import paint
from shellguard.errors import ShellguardError
from shellguard.runner.voice import Voice
from shellguard.system.text import printable

if TYPE_CHECKING:
    from shellguard.doctor.measures import Measure

app = typer.Typer()


@app.command()
def setup(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and do all of it.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Leave every file as it was before setup.")] = False,
) -> None:
    """Guard the coding agents and shells on this machine. It shows what it will change, and asks first."""
    raise typer.Exit(0 if (_remove(yes) if remove else _set_up(yes)) else 1)


def _set_up(yes: bool) -> bool:
    from shellguard.agents.catalog import AGENTS
    from shellguard.cli.doctor import report
    from shellguard.doctor.measures import ASKING, measures
    from shellguard.doctor.receipts import Receipts

    needed = [measure for measure in measures(os.environ) if measure.is_needed]
    if needed:
        print("setup will change these files:\n")
        for measure in needed:
            print(f"  {paint(printable(measure.path), 'bold')}\n    to {measure.purpose}, it adds")
            print(f"    {paint(printable(measure.detail), 'green')}\n")
        _require_consent(yes, "shellguard setup --yes")
    else:
        print("Every agent and shell that was found is guarded already.")
    chosen = [m for m in needed if m.name != ASKING or yes or Voice().confirm(f"also {m.purpose}?")]
    taken = _each(chosen, Receipts(os.environ).take)
    print("\nChecking that it works:\n")
    # Some agents run no hook until their user has approved it, which is the next step and no failure.
    faults = [fault for fault in report() if fault.fix not in [agent.next_step for agent in AGENTS.values()]]
    if steps := dict.fromkeys(measure.next_step for measure in taken if measure.next_step):
        print(
            "\nNext:\n" + "".join(f"  {step}\n" for step in steps) + "\nTo take it all out: shellguard setup --remove"
        )
    return taken == chosen and not faults


def _remove(yes: bool) -> bool:
    from shellguard.doctor.measures import measures
    from shellguard.doctor.receipts import Receipts

    receipts = Receipts(os.environ)
    # In reverse, so that a folder which two of them needed goes with the one that made it.
    found = [measure for measure in reversed(measures(os.environ)) if receipts.covers(measure)]
    if not found:
        print("There is nothing of setup's to remove.")
        return True
    print("setup will take what it added out of these files:\n")
    print("".join(f"  {printable(measure.path)}\n" for measure in found))
    _require_consent(yes, "shellguard setup --remove --yes")
    if is_done := _each(found, receipts.withdraw) == found:
        print("Done. Open shells stay guarded until they end. The history stays; to delete it: shellguard clear")
    return is_done


def _require_consent(yes: bool, way_on: str) -> None:
    print(end="", flush=True)
    if not yes and not Voice().confirm("go ahead?"):
        raise ShellguardError("nothing was changed, because that needs your yes", way_on)


def _each(measures: "list[Measure]", act: "Callable[[Measure], None]") -> "list[Measure]":
    """Those that worked. One file that cannot be changed does not stop the others."""
    done = []
    for measure in measures:
        try:
            act(measure)
            done.append(measure)
        except ShellguardError as error:
            Voice().error(error)
    return done
