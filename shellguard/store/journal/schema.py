"""The journal's tables. Paths and commands are BLOBs, because they need not be UTF-8."""

SCHEMA = """
CREATE TABLE IF NOT EXISTS checkpoints (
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
CREATE UNIQUE INDEX IF NOT EXISTS open_checkpoints ON checkpoints (token) WHERE token IS NOT NULL;
CREATE INDEX IF NOT EXISTS checkpoints_by_end ON checkpoints (ended) WHERE ended IS NOT NULL;
CREATE INDEX IF NOT EXISTS checkpoints_by_turn ON checkpoints (session, turn) WHERE session IS NOT NULL;

-- A NULL state is an absent path. Line counts are NULL until they are first asked for, and -1 for binary files.
CREATE TABLE IF NOT EXISTS changes (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL, before TEXT, after TEXT, author TEXT NOT NULL, added INTEGER, removed INTEGER,
    PRIMARY KEY (checkpoint, path)
) WITHOUT ROWID;

-- What an open checkpoint names, and the state in which each path below those targets was first seen.
CREATE TABLE IF NOT EXISTS targets (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL, action TEXT NOT NULL, recursive INTEGER NOT NULL, background INTEGER NOT NULL,
    PRIMARY KEY (checkpoint, path, action, recursive, background)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS saved (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    path BLOB NOT NULL, state TEXT, stamp BLOB,
    PRIMARY KEY (checkpoint, path)
) WITHOUT ROWID;

-- Workspace snapshots. A row of `files` holds in the generations from `since` up to, but not including, `until`.
CREATE TABLE IF NOT EXISTS roots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE, generation INTEGER NOT NULL, limits TEXT NOT NULL,
    bytes INTEGER NOT NULL, used REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS files (
    root INTEGER NOT NULL, until INTEGER NOT NULL, folder BLOB NOT NULL, name BLOB NOT NULL,
    since INTEGER NOT NULL, state TEXT NOT NULL, stamp BLOB, is_gap INTEGER NOT NULL,
    PRIMARY KEY (root, until, folder, name)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS newer_files ON files (root, since) WHERE since > 1;
CREATE INDEX IF NOT EXISTS gaps ON files (root, until) WHERE is_gap;
CREATE TABLE IF NOT EXISTS snapshots (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE,
    root INTEGER NOT NULL, generation INTEGER NOT NULL,
    PRIMARY KEY (checkpoint, root)
) WITHOUT ROWID;

-- Restores that a session has not been told about yet.
-- As in every table, the key's columns come first: otherwise SQLite 3.40's integrity check reports false damage.
CREATE TABLE IF NOT EXISTS inbox (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints ON DELETE CASCADE, session TEXT NOT NULL,
    PRIMARY KEY (checkpoint, session)
) WITHOUT ROWID;
"""
