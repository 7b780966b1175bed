"""What hooks tell of a turn as it begins, and ask about it as it ends."""

import re

from shellguard.analysis.secrets import MASK, mask
from shellguard.model.labels import Labels
from shellguard.operations.recap import recap
from shellguard.operations.recap_text import turn_notice
from shellguard.resources.context import Context
from shellguard.store.journal import turns
from shellguard.store.journal.query import WORK, Query
from shellguard.system.text import shorten

_KEPT_CHARACTERS = 200
# People give secrets in sentences too, which commands never do.
_IN_PROSE = re.compile(
    r"""(?i)((?:password|passphrase|passwd|secret|token|key)s?\b(?: \w+){0,3}?(?: is| are| to|:) +)"""
    r"""("[^"]*"|'[^']*'|\S+)"""
)


def name_turn(context: Context, labels: Labels, prompt: str) -> None:
    """Only its beginning is kept, once it has been masked."""
    text = " ".join(mask(prompt, context.env).split())
    text = _IN_PROSE.sub(lambda match: match[0] if _is_word(match[2]) else match[1] + MASK, text)
    turns.name(context.store.journal, labels, shorten(text, _KEPT_CHARACTERS).encode(errors="replace").decode())


def _is_word(value: str) -> bool:
    word = value.rstrip(".,;:!?")
    return word.isalpha() and word.islower() and len(word) < 10


def turn_losses(context: Context, labels: Labels, cwd: str) -> str:
    journal = context.store.journal
    query = Query(kinds=WORK, listed=True, session=labels.session or "", turn=labels.turn or "")
    return turn_notice(recap(journal, journal.find(query)), cwd)
