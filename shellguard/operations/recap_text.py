"""A summary in words: one screen for who asks, and a line or two when an agent's turn ends."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.policy import describe_effect
from shellguard.operations.losses import Loss
from shellguard.operations.recap import NetChange, Recap
from shellguard.resources.files.moves.whereabouts import ends_of, nearest
from shellguard.resources.table import RESOURCES
from shellguard.system.paths import parents
from shellguard.system.text import count, printable, quoted, relative, shorten
from shellguard.system.times import short_time

_SHOWN_LOSSES, _SHOWN_PROMPTS, _SHOWN_EFFECTS = 6, 3, 3
_WIDTH = 80
_LABELS = {"unsaved": "not saved", "effect": "data lost"}

# What a line is, for colouring, and its text.
Line = tuple[str, str]


def recap_lines(recap: Recap, cwd: str, *, in_full: bool = False) -> list[Line]:
    lines = [("heading", line) for line in _heading(recap)]
    if not recap.commands:
        return lines
    shown = recap.losses if in_full else recap.losses[:_SHOWN_LOSSES]
    lines += [("", ""), ("heading", "Lost:" if shown else "Nothing was lost.")]
    for loss in shown:
        way_back = loss.way_back(cwd) or f"it cannot be taken back; see shellguard show {loss.checkpoint.id}"
        cause = shorten(printable(loss.checkpoint.command), 50)
        lines.append(("loss", f"  {loss_label(loss):<9}  {what_was_lost(loss, cwd)}, by `{cause}`"))
        lines.append(("way back", f"{'':13}{way_back}"))
    if rest := recap.losses[len(shown) :]:
        lines.append(("loss", f"  and {len(rest):,} more; to list them, add --full"))
    if changed := [f"  {label:<9}  {text}" for label, text in other_changes(recap, cwd, in_full=in_full)]:
        lines += [("", ""), ("heading", "Also changed:" if shown else "Changed:"), *(("", line) for line in changed)]
    return lines


def _heading(recap: Recap) -> Iterator[str]:
    commands = recap.commands
    if not commands:
        yield "No guarded command changed anything."
    else:
        span = dict.fromkeys(short_time(command.started) for command in (commands[-1], commands[0]))
        who = dict.fromkeys(command.agent or "you" for command in commands)
        marks = {
            "undone": sum(c.undone for c in commands),
            "still running": sum(c.state == "running" for c in commands),
        }
        extra = "".join(f", {number:,} {mark}" for mark, number in marks.items() if number)
        yield printable(f"{count(len(commands), 'command')} by {' and '.join(who)}, {' to '.join(span)}{extra}")
    if earlier := recap.prompts[:-_SHOWN_PROMPTS]:
        yield f"  after {count(len(earlier), 'earlier prompt')}:"
    yield from (f'  "{shorten(printable(prompt), _WIDTH)}"' for prompt in recap.prompts[-_SHOWN_PROMPTS:])


def loss_label(loss: Loss) -> str:
    return _LABELS.get(loss.kind, loss.kind)


def what_was_lost(loss: Loss, cwd: str) -> str:
    if loss.kind == "effect":
        return shorten(printable(loss.reason), 2 * _WIDTH)
    names = _names(loss.paths, cwd, _WIDTH // 2)
    if loss.kind == "discarded":
        return f"{loss.reason} in {names}"
    has_folder = any(path.endswith("/") for path in loss.paths)
    detail = loss.reason or (count(loss.files, "file") if has_folder and loss.files else "")
    return f"{names} ({detail})" if detail else names


def _names(paths: Sequence[str], cwd: str, width: int) -> str:
    names: list[str] = []
    for path in paths:
        names.append(printable(relative(path, cwd) or "./"))
        if names[1:] and len(", ".join(names)) > width:
            return f"{', '.join(names[:-1])} and {len(paths) - len(names) + 1:,} more"
    return ", ".join(names)


def _beside_losses(recap: Recap) -> list[NetChange]:
    """A folder that came or went with its files needs no mention."""
    lost = {path.rstrip("/") for loss in recap.losses for path in loss.paths}
    filled = {change.path.rpartition("/")[0] for change in recap.changes}
    rest = (c for c in recap.changes if c.path not in lost and (c.type != "folder" or c.path not in filled))
    return [c for c in rest if c.change != "deleted" or lost.isdisjoint(parents(c.path))]


def other_changes(recap: Recap, cwd: str, *, in_full: bool = False) -> Iterator[tuple[str, str]]:
    """A label and a text for each line about what is no loss."""
    rest = _beside_losses(recap)
    present = {c.path for c in recap.changes if c.change != "deleted"}
    moves = {c.path: c.moved_to for c in recap.changes if c.moved_to in present}
    ends = ends_of(moves)
    rest = [c for c in rest if c.change == "modified" or not nearest(c.path, ends)]
    yield from _rows("moved", [f"{old} to {relative(new, cwd)}" for old, new in moves.items()], cwd, in_full)
    for kind, label in (("modified", "modified"), ("added", "added"), ("deleted", "removed")):
        paths = [c.path + "/" * (c.type == "folder") + _title(c.type) for c in rest if c.change == kind]
        yield from _rows(label, paths, cwd, in_full)
    yield from _effects(recap)


def _rows(label: str, paths: list[str], cwd: str, in_full: bool) -> Iterator[tuple[str, str]]:
    for group in [[path] for path in paths] if in_full else [paths] * bool(paths):
        yield label, _names(group, cwd, _WIDTH)


def _title(kind: str) -> str:
    return f" ({RESOURCES[kind].title})" if kind in RESOURCES else ""


def _effects(recap: Recap) -> Iterator[tuple[str, str]]:
    effects = [effect for effect in recap.effects if not effect.destructive]
    for effect in effects[:_SHOWN_EFFECTS]:
        yield "effect", shorten(printable(describe_effect(effect)), _WIDTH)
    if rest := effects[_SHOWN_EFFECTS:]:
        yield "effect", f"and {len(rest):,} more"


def turn_notice(recap: Recap, cwd: str) -> str:
    """Empty if the turn lost nothing."""
    if not recap.losses:
        return ""
    verbs = {"unsaved": "changed, with no copy,", "effect": "may have lost data:"}
    deeds = [f"{verbs.get(loss.kind, loss.kind)} {what_was_lost(loss, cwd)}" for loss in recap.losses[:2]]
    deeds += [f"and {len(recap.losses) - 2:,} more"] * bool(recap.losses[2:])
    session, turn = (quoted(label or "") for label in (recap.commands[0].session, recap.commands[0].turn))
    way_back = len(recap.losses) == 1 and recap.losses[0].way_back(cwd)
    way_on = f"To see it all: shellguard summary --session {session} --turn {turn}"
    return f"shellguard: this turn {'; '.join(deeds)}.\n{f'To get it back: {way_back}' if way_back else way_on}"
