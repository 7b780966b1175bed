"""`export` and `import`."""

import os
from typing import Annotated

import typer

from shellguard.cli.common import AsJson, Session
from shellguard.cli.frame import opened, print_json
from shellguard.errors import ShellguardError
from shellguard.runner.voice import Voice
from shellguard.system.paths import current_folder
from shellguard.system.text import count, printable, quoted, shorten

app = typer.Typer()

Where = Annotated[str, typer.Argument(metavar="WHERE", help="A bundle file, a git repository, a URL or a remote.")]
Ids = Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="Only these checkpoints.")]

_SECRETS = "an export carries saved files as they were, secrets and ignored files included"
_MAX_SHOWN = 10


@app.command()
def export(
    where: Where,
    ids: Ids = None,
    session: Session = None,
    root: Annotated[str | None, typer.Option(metavar="DIR", help="Export what lies here, not the workspace.")] = None,
    snapshots: Annotated[bool, typer.Option("--snapshots", help="Add every workspace snapshot.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Send to another machine, or replace a file, unasked.")] = False,
    as_json: AsJson = False,
) -> None:
    """Copy this project's history, secrets included, to a git bundle or remote."""
    from shellguard.operations.exporting import export_checkpoints
    from shellguard.operations.jsonform import path_json, readable
    from shellguard.store.exchange.remote import find_place

    voice, cwd = Voice(), current_folder()
    place = find_place(where, cwd)
    if place.kind == "remote" and not yes and not voice.confirm(f"{_SECRETS}. Send them to {place}?"):
        raise ShellguardError(f"nothing was sent to {place}: {_SECRETS}", "add --yes if its readers may see them")
    if place.kind == "bundle" and os.path.lexists(place.address):
        if not os.path.isfile(place.address):
            raise ShellguardError(f"{place} is not a regular file", "name a new file")
        if not yes and not voice.confirm(f"replace {place}?"):
            raise ShellguardError(f"{place} exists", "name a new file, or add --yes to replace it")
    with opened() as context:
        folder = root and os.path.realpath(root)
        done = export_checkpoints(context, place, cwd, ids or (), session=session, root=folder, snapshots=snapshots)
    left_out = sorted(done.left_out.items())
    voice.warn(_SECRETS)
    if as_json:
        entries = [{**path_json(path), "reason": readable(reason)} for path, reason in left_out]
        print_json({"root": readable(done.root), "exported": done.ids, "left_out": entries})
    else:
        print(f"exported {count(len(done.ids), 'checkpoint')} of {printable(done.root)} to {place}")
        for path, reason in left_out[:_MAX_SHOWN]:
            voice.warn(f"left out: {path} ({reason})")
        if len(left_out) > _MAX_SHOWN:
            voice.warn(f"left out: {count(len(left_out) - _MAX_SHOWN, 'more path')}, which --json lists")
    raise typer.Exit(3 if left_out else 0)


@app.command("import")
def import_(
    where: Where,
    root: Annotated[str, typer.Option(metavar="DIR", help="The only folder that these checkpoints can change.")],
    ids: Ids = None,
    session: Session = None,
    origins: Annotated[
        list[str] | None, typer.Option("--from", metavar="DIR", help="Which exported folder, if there are several.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add exported checkpoints to a folder's history. No file changes until you undo one."""
    from shellguard.operations.importing import import_checkpoints
    from shellguard.operations.jsonform import readable
    from shellguard.store.exchange.remote import find_place

    place = find_place(where, current_folder())
    with opened() as context:
        done = import_checkpoints(context, place, root, ids or (), session=session, origins=origins or ())
    for warning in done.warnings:
        Voice().warn(warning)
    if as_json:
        added = [{"id": checkpoint.id, "was": was} for was, checkpoint in done.added]
        print_json({"root": readable(done.root), "imported": added, "already_here": done.already_here})
        return
    known = f"; {done.already_here} already here" if done.already_here else ""
    print(f"imported {count(len(done.added), 'checkpoint')} under {printable(done.root)}{known}")
    for was, checkpoint in done.added[-_MAX_SHOWN:]:
        print(f"  {checkpoint.id} (was {was})  {shorten(printable(checkpoint.command), 80)}")
    if done.added:
        print(f"to take them back: cd {quoted(done.root)} && shellguard rollback {done.added[0][1].id}")
