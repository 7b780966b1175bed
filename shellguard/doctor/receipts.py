"""Remembers each file as it was before `setup`, so that `setup --remove` can leave it exactly so."""

import base64
import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from shellguard.agents.documents import delete, read_bytes, write_bytes
from shellguard.doctor.measures import Measure
from shellguard.system.paths import parents, store_home


class _Receipt(NamedTuple):
    path: str
    # The file in base64, or None if there was none.
    before: str | None
    # The folders that were made for it, deepest first.
    folders: list[str]
    # The hash of the file as `setup` left it.
    after: str = ""


class Receipts:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._path = os.path.join(store_home(env), "setup.json")
        self._receipts: dict[str, _Receipt] = {}
        # Without them, `setup --remove` still takes its own lines and hooks out.
        with suppress(ValueError, TypeError, AttributeError):
            self._receipts = {name: _Receipt(**fields) for name, fields in json.loads(read_bytes(self._path)).items()}

    def covers(self, measure: Measure) -> bool:
        """Hooks that the user installed by hand stay, where the receipts can tell."""
        return measure.name in self._receipts if self._receipts else measure.is_in_place

    def take(self, measure: Measure) -> None:
        path, earlier = measure.path, self._receipts.get(measure.name)
        before = base64.b64encode(read_bytes(path)).decode() if os.path.exists(path) else None
        folders = list(takewhile(lambda folder: not os.path.lexists(folder), parents(path)))
        is_untouched = earlier is None or earlier.after == _hash(path)
        measure.take()
        receipt = earlier or _Receipt(path, before, folders)
        self._receipts[measure.name] = receipt._replace(after=_hash(path) if is_untouched else "")
        self._save()

    def withdraw(self, measure: Measure) -> None:
        """A file that was edited since keeps those edits."""
        receipt = self._receipts.get(measure.name)
        is_untouched = receipt is not None and receipt.after == _hash(receipt.path)
        measure.withdraw()
        if receipt is None:
            return
        if is_untouched and receipt.before is not None:
            write_bytes(receipt.path, base64.b64decode(receipt.before))
        elif is_untouched and os.path.exists(receipt.path):
            delete(os.path.realpath(receipt.path))
        del self._receipts[measure.name]
        self._save()
        for folder in receipt.folders:
            with suppress(OSError):
                os.rmdir(folder)

    def _save(self) -> None:
        if not self._receipts:
            delete(self._path)
            return
        # An agent's settings may hold keys, so the store must be private from the start.
        os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
        write_bytes(self._path, json.dumps({name: r._asdict() for name, r in self._receipts.items()}).encode())


def _hash(path: str) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
