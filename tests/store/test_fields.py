"""A record may gain a field with a default, and nothing else has to change."""

import shutil
import subprocess
import sys
from pathlib import Path

import shellguard as package
from tests.support import bash, guarded

NEW_FIELD = "    extra: tuple[tuple[str, bytes], ...] = ()\n"
USE = """
import os
from shellguard.model.plan import Effect, Target
from shellguard.store import open_store
from shellguard.store.check import examine
from shellguard.store.records import Unsaved

extra = (("a file - \\udcff {", b"\\0"),)
with open_store(os.environ["SHELLGUARD_HOME"]) as store:
    journal = store.journal
    old, (change,) = journal.get(1), journal.changes(1)
    assert old.extra == old.effects[0].extra == change.extra == change.before.extra == ()
    effects, unsaved = (Effect("cloud", "why", extra=extra),), (Unsaved("/a", "large", extra=extra),)
    new = journal.add(old._replace(effects=effects, unsaved=unsaved, extra=extra))
    changes = [change._replace(before=change.before._replace(extra=extra, xattrs=extra), extra=extra)]
    journal.set_changes(new.id, changes)
    journal.add_targets(new.id, targets := [Target("/a", "write", extra=extra)], {})
    assert (journal.get(new.id), journal.changes(new.id), journal.targets(new.id)) == (new, changes, targets)
    assert journal.update(old, extra=extra, exit=3) == journal.get(1) != old
    assert examine(store).is_sound
"""


def test_every_record_can_gain_a_field(home, tmp_path, monkeypatch):
    monkeypatch.chdir(home)
    bash("echo one > first")
    guarded("rm first; [ -e first ] && curl -X POST http://127.0.0.1:1; true")
    grown = shutil.copytree(Path(package.__file__).parent, tmp_path / "grown/shellguard")
    for module, records in {
        "model/plan.py": ("Effect", "Target"),
        "store/records.py": ("Change", "Unsaved", "Checkpoint"),
        "store/state.py": ("State",),
    }.items():
        parts = (grown / module).read_text().rstrip("\n").split("\n\n\n")
        heads = tuple(f"class {record}(" for record in records)
        (grown / module).write_text("\n\n\n".join(f"{p}\n{NEW_FIELD}" if p.startswith(heads) else p for p in parts))
    subprocess.run([sys.executable, "-c", USE], cwd=grown.parent, check=True)
