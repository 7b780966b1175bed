"""A project, its store and an export, as the release of format 1 left them. The archive is never made again.

1. `rm notes.txt .env`, with two effects       5. `rm old.txt`, which its session has not heard was undone
2. `git reset --hard`, pinned                  6. the undo of 5
3. `git branch -D idea`                        7. `rm draft.txt`, still open, and only in the journal's log
4. a script, with two gaps
"""

import os
import re
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

ORIGIN = "/tmp/sample-home"
_PATHS = {
    "checkpoints": ("cwd", "workspace", "unsaved", "compares", "git_dirs"),
    **dict.fromkeys(("changes", "targets", "saved", "roots"), ("path",)),
}
_STATES = {"changes": ("before", "after"), "saved": ("state",), "files": ("state",)}


def unpack(folder):
    """Gives `app`, `store`, `history.bundle` and `log.json`. Only the place and the owner are changed to ours."""
    with tarfile.open(Path(__file__).with_name("format-1-in-use.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(folder)

    def moved(value):
        if isinstance(value, bytes):
            return value.replace(ORIGIN.encode(), os.fsencode(folder))
        return value and value.replace(ORIGIN, str(folder))

    def owned(state):
        return state and re.sub(r"^((?:\S+ ){4})0 0 ", rf"\g<1>{os.geteuid()} {os.getegid()} ", state)

    (folder / "log.json").write_text(moved((folder / "log.json").read_text()))
    journal = [folder / "store/journal.db", folder / "store/journal.db-wal"]
    with closing(sqlite3.connect(journal[0], isolation_level=None)) as db:
        for convert, places in ((moved, _PATHS), (owned, _STATES)):
            db.create_function("convert", 1, convert)
            for table, columns in places.items():
                db.execute(f"UPDATE {table} SET {', '.join(f'{name} = convert({name})' for name in columns)}")
        # Its process died before this machine started.
        db.execute("""UPDATE checkpoints SET processes = '["1:1:earlier:1"]' WHERE token NOT NULL""")
        # Closing would write the log back.
        for path in journal:
            shutil.copy(path, f"{path}.open")
    for path in journal:
        os.replace(f"{path}.open", path)
