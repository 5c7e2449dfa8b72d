-- One row if the home has an anchor. It is `due` until the anchor is known to hold the last change. After a restore
-- the command is empty.
CREATE TABLE anchor (command TEXT NOT NULL, due INTEGER NOT NULL);

-- A random token for each change that must never be undone, the last with the highest rowid.
CREATE TABLE IF NOT EXISTS changes (token BLOB PRIMARY KEY);
CREATE TRIGGER changed AFTER INSERT ON changes BEGIN UPDATE anchor SET due = 1; END;

CREATE TRIGGER debited AFTER INSERT ON debits
BEGIN INSERT INTO changes SELECT randomblob(32) FROM anchor; END;
CREATE TRIGGER joined AFTER INSERT ON joined_rounds
BEGIN INSERT INTO changes SELECT randomblob(32) FROM anchor; END;
-- `counted_rounds` changes only with these.
CREATE TRIGGER answered AFTER INSERT ON answered_rounds
BEGIN INSERT INTO changes SELECT randomblob(32) FROM anchor; END;
CREATE TRIGGER answered_next AFTER UPDATE ON answered_rounds
BEGIN INSERT INTO changes SELECT randomblob(32) FROM anchor; END;

-- So that a site which the anchor would stop says so before its peers pay.
CREATE TRIGGER reserved AFTER INSERT ON reservations BEGIN UPDATE anchor SET due = 1; END;
