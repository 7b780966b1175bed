"""Checkpoints' ids, as people type them."""

from shellguard.errors import NothingToDo
from shellguard.store.journal import Journal
from shellguard.store.records import Checkpoint


def is_id(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 20


def checkpoint_at(journal: Journal, checkpoint_id: int, *, listed: bool = False) -> Checkpoint:
    """With `listed`, one that the log does not show counts as missing."""
    checkpoint = journal.get(checkpoint_id)
    if checkpoint is None or (listed and not checkpoint.listed):
        raise NothingToDo(f"there is no checkpoint {checkpoint_id}", "shellguard log --everywhere")
    return checkpoint
