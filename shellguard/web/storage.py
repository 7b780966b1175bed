"""How much room the history takes."""

from shellguard.operations.status import status
from shellguard.resources.context import Context
from shellguard.store.content.inventory import measure
from shellguard.system.text import count, size
from shellguard.web.naming import place_name
from shellguard.web.question import Json, Question


def usage(context: Context, cwd: str, question: Question) -> Json:
    """Quick enough to keep on the screen."""
    return _meter(context, measure(context.store.home).total)


def details(context: Context, cwd: str, question: Question) -> Json:
    """Reads the whole journal."""
    found = status(context, cwd)
    projects = [
        [
            place_name(context, p.workspace) + ("" if p.exists else " (gone)"),
            count(p.checkpoints, "checkpoint"),
            size(p.size),
        ]
        for p in found.projects
    ]
    return {
        **_meter(context, found.usage.total),
        "home": place_name(context, found.home),
        "free": size(found.free),
        "days": found.settings.retention_days,
        "projects": projects,
        "missing": found.missing,
    }


def _meter(context: Context, used: int) -> Json:
    return {"text": f"{size(used)} of {size(context.cap)}", "share": min(used / max(context.cap, 1), 1)}
