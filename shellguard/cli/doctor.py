"""`doctor`."""

from typing import TYPE_CHECKING

import typer

from shellguard.cli.common import AsJson
from shellguard.cli.frame import print_json
from shellguard.cli.screen import paint
from shellguard.runner.process import caller_environment
from shellguard.system.paths import current_folder
from shellguard.system.text import count, printable

if TYPE_CHECKING:
    from shellguard.doctor.finding import Finding

app = typer.Typer()

_COLOURS = {"ok": "green", "off": "dim", "fault": "red"}


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check that undo works, and say how to mend any fault. It deletes and restores a scratch file."""
    raise typer.Exit(1 if report(as_json) else 0)


def report(as_json: bool = False) -> "list[Finding]":
    """Print each finding as it comes. Returns the faults."""
    from shellguard.doctor.checks import examine

    findings = []
    for finding in examine(caller_environment(), current_folder()):
        findings.append(finding)
        if not as_json:
            status = paint(f"{finding.status:<5}", _COLOURS[finding.status])
            print(f"{status}  {finding.part:<8}  {printable(finding.detail)}", flush=True)
            if finding.fix:
                print(f"{'':<17}{'fix' if finding.status == 'fault' else 'hint'}: {printable(finding.fix)}")
    faults = [finding for finding in findings if finding.status == "fault"]
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        print(f"\n{count(len(faults), 'fault')} found" if faults else "\nno faults found")
    return faults
