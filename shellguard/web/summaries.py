"""What a turn did in the end, with its losses first."""

from shellguard.operations import recap_text, timeline
from shellguard.operations.losses import Loss
from shellguard.operations.recap import recap
from shellguard.resources.context import Context
from shellguard.web.naming import base_of, brief
from shellguard.web.question import Json, Question, key_of

_SHOWN_LOSSES = 50
# A loss of more paths than these is taken back with the rest of its command.
_NAMED_PATHS = 200


def of_turn(context: Context, _: str, question: Question) -> Json:
    shown = question.path("workspace")
    commands = timeline.work_of(context, question.labels(), shown)
    found, base = recap(context.store.journal, commands), base_of(commands, shown) or "/"
    failed = [command for command in commands if command.state in ("rolled-back", "interrupted")]
    undone = [c for c in commands if c.is_partly_undone or c.undone if c.state != "rolled-back"]
    return {
        "commands": len(commands),
        "running": sum(command.state == "running" for command in commands),
        "unguarded": sum(command.coverage == "none" for command in commands),
        "failed": len(failed),
        "undone": sum(not command.is_partly_undone for command in undone),
        "partlyUndone": sum(command.is_partly_undone for command in undone),
        "losses": [_loss(loss, base) for loss in found.losses[:_SHOWN_LOSSES]],
        "lossCount": len(found.losses),
        "changes": list(recap_text.other_changes(found, base)),
    }


def _loss(loss: Loss, base: str) -> Json:
    paths = [] if loss.paths[_NAMED_PATHS:] else [key_of(path) for path in loss.paths]
    way_back = {"ids": [loss.checkpoint.id], "paths": paths, "effects": loss.kind == "effect"}
    return {
        "label": recap_text.loss_label(loss),
        "what": recap_text.what_was_lost(loss, base),
        "by": brief(loss.checkpoint),
        "wayBack": way_back if loss.is_saved else None,
    }
