-- Documents and plans, each stored once.
CREATE TABLE texts (digest BLOB PRIMARY KEY, body TEXT NOT NULL);

-- The record. Rows are appended in commit order, so a commit touches few pages however many runs it spans.
CREATE TABLE events (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, seq INTEGER NOT NULL, body TEXT NOT NULL);
CREATE UNIQUE INDEX events_of_run ON events (run, seq);

-- The signed close of a run, which is outside its chain.
CREATE TABLE closes (run INTEGER PRIMARY KEY, body TEXT NOT NULL);

-- What concerns a run after its record has closed: refused messages and purges.
CREATE TABLE log (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX log_of_run ON log (run);

-- The rest follows from the events, and is written in the same commit.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    process TEXT NOT NULL,
    started INTEGER NOT NULL,
    standing TEXT NOT NULL,
    claim TEXT,
    follows INTEGER,
    wake INTEGER,
    events INTEGER NOT NULL,
    head BLOB
);
CREATE INDEX claims ON runs (process, claim) WHERE claim IS NOT NULL;
CREATE INDEX successors ON runs (follows) WHERE follows IS NOT NULL;

CREATE TABLE asks (
    run INTEGER NOT NULL,
    ask INTEGER NOT NULL,
    person TEXT NOT NULL,
    phase TEXT,
    kind TEXT NOT NULL,
    since INTEGER NOT NULL,
    PRIMARY KEY (run, ask, person)
) WITHOUT ROWID;

CREATE TABLE snapshots (run INTEGER PRIMARY KEY, build TEXT NOT NULL, body TEXT NOT NULL);
