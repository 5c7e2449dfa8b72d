-- The tables that format 1 had too. format_2.sql has the others.

CREATE TABLE identity (name TEXT NOT NULL, seed BLOB NOT NULL, key BLOB NOT NULL);

-- One row.
CREATE TABLE state (
    charter BLOB, paused TEXT NOT NULL, needs_approval TEXT NOT NULL,
    ledger_seal BLOB NOT NULL, log_length INTEGER NOT NULL, log_head BLOB NOT NULL
);
INSERT INTO state VALUES (NULL, 'off', 'off', zeroblob(32), 0, zeroblob(32));

-- Every charter is kept, since a release verifies only against its own.
CREATE TABLE charters (digest BLOB PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE debits (
    id BLOB PRIMARY KEY, cost TEXT NOT NULL, signatures TEXT NOT NULL, inherited INTEGER NOT NULL,
    time INTEGER NOT NULL, purpose TEXT NOT NULL
);

-- `free_for` is the caller, for an entry that cost no budget.
CREATE TABLE log (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, free_for TEXT, signature TEXT NOT NULL, entry TEXT NOT NULL
);
CREATE INDEX log_by_caller ON log (free_for, time);
CREATE TABLE unlisted (caller TEXT NOT NULL, event TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (caller, event));

CREATE TABLE sessions (
    file TEXT PRIMARY KEY, command TEXT NOT NULL, expires INTEGER NOT NULL, open INTEGER NOT NULL,
    bytes INTEGER NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires);
CREATE INDEX sessions_by_command ON sessions (command, open);
