-- A client has the first two, and a site the others, with only the last round of each training.
CREATE TABLE joined_rounds (training BLOB NOT NULL, round INTEGER NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (training, round));
CREATE TABLE residuals (training BLOB NOT NULL, round INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (training, round));
CREATE TABLE asked_rounds (training BLOB PRIMARY KEY, request BLOB NOT NULL, time INTEGER NOT NULL);
CREATE TABLE counted_rounds (
    training BLOB NOT NULL, client TEXT NOT NULL, rounds INTEGER NOT NULL, last INTEGER NOT NULL, PRIMARY KEY (training, client)
);
CREATE TABLE calibrations (training BLOB PRIMARY KEY, rho TEXT NOT NULL, checksum BLOB NOT NULL);
CREATE TABLE answered_rounds (training BLOB PRIMARY KEY, round INTEGER NOT NULL, list BLOB NOT NULL, secret BLOB NOT NULL);
