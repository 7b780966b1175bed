"""The regular expressions that the dialects agree on. None repeats anything, so matching takes linear time."""

import re

MAX_LENGTH = 200

_PLAIN = re.compile(r"(?:[^\\*+?{}()|\[\]]|\\[./*\[\]$^ -]|\[[^\\\[\]]+\])+")
_SUBSTITUTION = re.compile(r"s([/|#,:@])((?:(?!\1)[^\\]|\\.)+)\1((?:(?!\1)[^\\&$]|\\[./])*)\1([giI]*);?")


def compiled(pattern: str, *, fold: bool = False) -> re.Pattern[str] | None:
    if len(pattern) > MAX_LENGTH or not _PLAIN.fullmatch(pattern):
        return None
    try:
        return re.compile(pattern, re.MULTILINE | (re.IGNORECASE if fold else 0))
    except re.error:
        return None


def substituted(script: str, texts: list[str]) -> list[str] | None:
    """What sed's or perl's `s/old/new/` makes of each text."""
    parts = _SUBSTITUTION.fullmatch(script) if len(script) <= MAX_LENGTH else None
    pattern = parts and compiled(parts[2], fold="i" in parts[4].lower())
    if not parts or not pattern:
        return None
    replacement = parts[3].replace("\\", "")
    return [pattern.sub(replacement, text, count=0 if "g" in parts[4] else 1) for text in texts]
