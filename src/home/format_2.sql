-- The tables that are new or changed in format 2.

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

CREATE TABLE reservations (id BLOB NOT NULL, cost TEXT NOT NULL, session TEXT NOT NULL, expires INTEGER NOT NULL, analyst TEXT NOT NULL);
-- The analyst of each debit that has one.
CREATE TABLE payers (id BLOB PRIMARY KEY, analyst TEXT NOT NULL);
-- Studies that await approval.
CREATE TABLE pending (id TEXT NOT NULL, charter BLOB NOT NULL, analyst TEXT, time INTEGER NOT NULL, study TEXT NOT NULL);

-- Once the site has rotated its key: one row with all that it has had, and the seeds that a charter may still need.
CREATE TABLE lineage (keys TEXT NOT NULL, checksum BLOB NOT NULL);
CREATE TABLE former_seeds (key BLOB PRIMARY KEY, seed BLOB NOT NULL);
-- The rotations of peers that this site has followed.
CREATE TABLE successions (former BLOB PRIMARY KEY, next BLOB NOT NULL);

-- Under an auditable charter: the sessions that computed something, and in pieces the lines of JSON that replay them.
CREATE TABLE witnessed (
    transcript BLOB PRIMARY KEY, session TEXT NOT NULL, outset BLOB NOT NULL, is_paid INTEGER NOT NULL,
    is_finished INTEGER NOT NULL, is_disclosed INTEGER NOT NULL
);
CREATE TABLE witnessed_pieces (
    transcript BLOB NOT NULL, piece INTEGER NOT NULL, envelopes BLOB NOT NULL, answers BLOB NOT NULL,
    PRIMARY KEY (transcript, piece)
);

-- A client has the first two, and a site the others, with only the last round of each training.
CREATE TABLE joined_rounds (training BLOB NOT NULL, round INTEGER NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (training, round));
CREATE TABLE residuals (training BLOB NOT NULL, round INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (training, round));
CREATE TABLE asked_rounds (training BLOB PRIMARY KEY, request BLOB NOT NULL, time INTEGER NOT NULL);
CREATE TABLE counted_rounds (
    training BLOB NOT NULL, client TEXT NOT NULL, rounds INTEGER NOT NULL, last INTEGER NOT NULL, PRIMARY KEY (training, client)
);
CREATE TABLE calibrations (training BLOB PRIMARY KEY, rho TEXT NOT NULL, checksum BLOB NOT NULL);
CREATE TABLE answered_rounds (training BLOB PRIMARY KEY, round INTEGER NOT NULL, list BLOB NOT NULL, secret BLOB NOT NULL);
