"""Where else to look for what a restore had no copy of, because it had only been moved or had gone back itself."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from shellguard.errors import NothingToDo
from shellguard.model.phrases import moving
from shellguard.operations.finding.past import NEWEST, Past
from shellguard.operations.finding.recall import recall
from shellguard.operations.meant import as_typed, label
from shellguard.resources.files.verdicts import Verdict, never_saved
from shellguard.store.journal import Journal
from shellguard.store.journal.query import ENDED, WORK, Query
from shellguard.store.state import RETURNED
from shellguard.system.text import quoted

_MOST = 3
_WENT_BACK = never_saved(RETURNED).reason


def leads(journal: Journal, verdicts: Mapping[str, Verdict], newest: int, cwd: str) -> Iterator[str]:
    """`newest` is the last of the checkpoints that were to be taken back."""
    for path, place in islice(_last_places(verdicts), _MOST):
        later = Query(after=newest, kinds=WORK, states=ENDED, undone=False, paths=[place], limit=1)
        if found := journal.find(later):
            yield f"{label(found[0])} came later; take that back first: shellguard undo {found[0].id}"
            continue
        with suppress(NothingToDo):
            if (state := recall(Past(journal), path, cwd, NEWEST).state) and not state.gap:
                yield f"a version of {path} is saved all the same: shellguard restore {quoted(as_typed(path, cwd))}"


def _last_places(verdicts: Mapping[str, Verdict]) -> Iterator[tuple[str, str]]:
    for path, verdict in verdicts.items():
        if verdict.reason == _WENT_BACK:
            yield path, path
        elif verdict.reason and verdict.reason.phrase == moving.GONE:
            yield path, dict(verdict.reason.facts)["path"]
