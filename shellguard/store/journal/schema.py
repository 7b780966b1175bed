"""The journal's tables, as the numbered steps that make them. A step that has been released never changes.

Paths and commands are BLOBs, because they need not be UTF-8.
"""

_FORMAT_1 = """
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL, state TEXT NOT NULL,
    command BLOB NOT NULL, cwd BLOB NOT NULL, workspace BLOB NOT NULL,
    started REAL NOT NULL, ended REAL,
    agent TEXT, session TEXT, turn TEXT,
    exit INTEGER, coverage TEXT NOT NULL,
    undone INTEGER NOT NULL, pinned INTEGER NOT NULL, listed INTEGER NOT NULL, claims INTEGER NOT NULL,
    effects TEXT, unsaved TEXT, undid TEXT, undid_whole TEXT,
    token TEXT, processes TEXT, parent TEXT, compares TEXT, joined_roots TEXT, git_dirs TEXT
);
CREATE UNIQUE INDEX open_checkpoints ON checkpoints (token) WHERE token IS NOT NULL;
CREATE INDEX checkpoints_by_end ON checkpoints (ended) WHERE ended IS NOT NULL;
CREATE INDEX checkpoints_by_turn ON checkpoints (session, turn) WHERE session IS NOT NULL;

-- A NULL state is an absent path. Line counts are NULL until they are first asked for, and -1 for binary files.
CREATE TABLE changes (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL, before TEXT, after TEXT, author TEXT NOT NULL, added INTEGER, removed INTEGER,
    PRIMARY KEY (checkpoint, path)
) WITHOUT ROWID;

-- What an open checkpoint names, and the state in which each path below those targets was first seen.
CREATE TABLE targets (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL, action TEXT NOT NULL, recursive INTEGER NOT NULL, background INTEGER NOT NULL,
    PRIMARY KEY (checkpoint, path, action, recursive, background)
) WITHOUT ROWID;
CREATE TABLE saved (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL, state TEXT, stamp BLOB,
    PRIMARY KEY (checkpoint, path)
) WITHOUT ROWID;

-- Workspace snapshots. A row of `files` holds in the generations from `since` up to, but not including, `until`.
CREATE TABLE roots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE, generation INTEGER NOT NULL, limits TEXT NOT NULL,
    bytes INTEGER NOT NULL, used REAL NOT NULL
);
CREATE TABLE files (
    root INTEGER NOT NULL, until INTEGER NOT NULL, folder BLOB NOT NULL, name BLOB NOT NULL,
    since INTEGER NOT NULL, state TEXT NOT NULL, stamp BLOB, is_gap INTEGER NOT NULL,
    PRIMARY KEY (root, until, folder, name)
) WITHOUT ROWID;
CREATE INDEX newer_files ON files (root, since) WHERE since > 1;
CREATE INDEX gaps ON files (root, until) WHERE is_gap;
CREATE TABLE snapshots (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    root INTEGER NOT NULL, generation INTEGER NOT NULL,
    PRIMARY KEY (checkpoint, root)
) WITHOUT ROWID;

-- Restores that a session has not been told about yet.
-- As in every table, the key's columns come first: otherwise SQLite 3.40's integrity check reports false damage.
CREATE TABLE inbox (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE, session TEXT NOT NULL,
    PRIMARY KEY (checkpoint, session)
) WITHOUT ROWID;
"""

_FORMAT_2 = """
-- The fields of a record that have no column of their own, as a JSON object.
ALTER TABLE checkpoints ADD COLUMN more TEXT;
ALTER TABLE changes ADD COLUMN more TEXT;
ALTER TABLE targets ADD COLUMN more TEXT;

-- A kind, a space and an address. NULL for a file on its own, and 0 in the rows of format 1, which recorded none.
ALTER TABLE changes ADD COLUMN unit BLOB DEFAULT 0;
-- Like `changes`, for what is not a file. The unit is the service, and the path is the label of one of its parts.
CREATE TABLE parts (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL, before TEXT, after TEXT, author TEXT NOT NULL, unit BLOB NOT NULL, more TEXT,
    PRIMARY KEY (checkpoint, path)
) WITHOUT ROWID;

ALTER TABLE checkpoints ADD COLUMN ended_after INTEGER;
CREATE INDEX checkpoints_by_overlap ON checkpoints (ended_after) WHERE ended_after IS NOT NULL;

-- Each turn or session that was seen in a folder, and the highest checkpoint id at the time. No label is ''.
CREATE TABLE turns (
    agent TEXT NOT NULL, session TEXT NOT NULL, turn TEXT NOT NULL, cwd BLOB NOT NULL, after INTEGER NOT NULL,
    UNIQUE (session, turn, agent, cwd)
);
-- How each turn's prompt began, with secrets masked.
CREATE TABLE prompts (
    session TEXT NOT NULL, turn TEXT NOT NULL, prompt TEXT NOT NULL, time REAL NOT NULL,
    PRIMARY KEY (session, turn)
) WITHOUT ROWID;

-- The distinct parts of a checkpoint's changed paths, in lower case and joined by slashes, so that a search by name
-- can pass over it. An index on the paths would slow every save. A checkpoint with few changes has no row.
CREATE TABLE names (checkpoint INTEGER PRIMARY KEY REFERENCES checkpoints ON DELETE CASCADE, names BLOB NOT NULL);
"""

_FORMAT_3 = """
-- Small blobs that have yet to get a file of their own, compressed.
CREATE TABLE staged (key TEXT PRIMARY KEY, data BLOB NOT NULL) WITHOUT ROWID;
"""

STEPS = {1: _FORMAT_1, 2: _FORMAT_2, 3: _FORMAT_3}
