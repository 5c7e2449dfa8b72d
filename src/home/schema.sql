CREATE TABLE identity (name TEXT NOT NULL, seed BLOB NOT NULL, key BLOB NOT NULL);

-- One row.
CREATE TABLE state (
    charter BLOB, paused TEXT NOT NULL, needs_approval TEXT NOT NULL,
    ledger_seal BLOB NOT NULL, log_length INTEGER NOT NULL, log_head BLOB NOT NULL
);
INSERT INTO state VALUES (NULL, 'off', 'off', zeroblob(32), 0, zeroblob(32));

-- Every charter is kept, since a release verifies only against its own.
CREATE TABLE charters (digest BLOB PRIMARY KEY, text TEXT NOT NULL);
-- `sites` are those of a study that leaves some out.
CREATE TABLE approvals (study BLOB NOT NULL, charter BLOB NOT NULL, sites TEXT, PRIMARY KEY (study, charter));

CREATE TABLE snapshot (
    epoch BLOB NOT NULL, secret BLOB NOT NULL, schema TEXT NOT NULL, patients INTEGER NOT NULL,
    id_columns INTEGER NOT NULL, digest BLOB NOT NULL, part_digests BLOB NOT NULL, checksum BLOB NOT NULL
);
CREATE TABLE snapshot_parts (position INTEGER NOT NULL, piece INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (position, piece));
CREATE TABLE link (
    id BLOB NOT NULL, epochs TEXT NOT NULL, digest BLOB NOT NULL, slots BLOB NOT NULL, overlaps BLOB NOT NULL,
    checksum BLOB NOT NULL
);
CREATE TABLE pair_overlaps (
    pair BLOB PRIMARY KEY, linkage BLOB NOT NULL, noise TEXT NOT NULL, count INTEGER NOT NULL, checksum BLOB NOT NULL
);

-- `description` is public. `digest` is of the pieces, and `checksum` of the other columns but `bytes` and `time`.
CREATE TABLE kept (
    name TEXT PRIMARY KEY, description TEXT NOT NULL, run BLOB NOT NULL, digest BLOB NOT NULL, checksum BLOB NOT NULL,
    bytes INTEGER NOT NULL, time INTEGER NOT NULL
);
CREATE TABLE kept_pieces (name TEXT NOT NULL, piece INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (name, piece));

-- `question` is a hash of the charter and the study.
CREATE TABLE releases (
    id BLOB PRIMARY KEY, charter BLOB NOT NULL, question BLOB NOT NULL, epochs TEXT NOT NULL, json BLOB NOT NULL
);
CREATE INDEX releases_by_question ON releases (question, epochs);
CREATE TABLE openings (
    id BLOB NOT NULL, pass INTEGER NOT NULL, checksum BLOB NOT NULL, message BLOB NOT NULL, PRIMARY KEY (id, pass)
);
CREATE TABLE attempts (id BLOB NOT NULL, transcript BLOB NOT NULL, counts INTEGER NOT NULL, PRIMARY KEY (id, transcript));

CREATE TABLE debits (
    id BLOB PRIMARY KEY, cost TEXT NOT NULL, signatures TEXT NOT NULL, inherited INTEGER NOT NULL,
    time INTEGER NOT NULL, purpose TEXT NOT NULL
);
CREATE TABLE reservations (id BLOB NOT NULL, cost TEXT NOT NULL, session TEXT NOT NULL, expires INTEGER NOT NULL, analyst TEXT NOT NULL);
-- The analyst of each debit that has one.
CREATE TABLE payers (id BLOB PRIMARY KEY, analyst TEXT NOT NULL);
-- Studies that await approval.
CREATE TABLE pending (id TEXT NOT NULL, charter BLOB NOT NULL, analyst TEXT, time INTEGER NOT NULL, study TEXT NOT NULL);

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
