"""The pieces that every JSON answer shares."""

import base64
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from shellguard.model.plan import Effect
from shellguard.system.text import to_bytes


def readable(text: str) -> str:
    """Text that is valid Unicode, with a replacement mark for each byte that was not."""
    return text if text.isascii() else to_bytes(text).decode(errors="replace")


def path_json(path: str) -> dict[str, Any]:
    shown = readable(path)
    return {"path": path} if shown == path else {"path": shown, "path_b64": base64.b64encode(to_bytes(path)).decode()}


def effects_json(effects: Iterable[Effect]) -> list[dict[str, Any]]:
    """An effect that reaches several services is listed once."""
    return [_effect_json(effect) for effect in dict.fromkeys(effect._replace(ref=None) for effect in effects)]


def _effect_json(effect: Effect) -> dict[str, Any]:
    return {
        "kind": effect.kind,
        "reason": readable(effect.reason),
        "observed": effect.observed,
        "destructive": effect.destructive,
        "saved": effect.saved,
    }


def time_json(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="milliseconds")
