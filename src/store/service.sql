-- Who has a part in each run. `who` is a person or a role, so a change of roster needs no rewriting here.
CREATE TABLE parties (who TEXT NOT NULL, run INTEGER NOT NULL, whole INTEGER NOT NULL, PRIMARY KEY (run, who)) WITHOUT ROWID;
CREATE INDEX runs_of_party ON parties (who, run);
INSERT INTO parties SELECT 'person:' || (body ->> '$.by.name'), run, 1 FROM events WHERE seq = 1;
INSERT OR IGNORE INTO parties SELECT 'person:' || person, run, 0 FROM asks;

ALTER TABLE asks ADD COLUMN question TEXT NOT NULL DEFAULT '';
-- Their answer is counted, and the ask waits for others.
ALTER TABLE asks ADD COLUMN counted INTEGER NOT NULL DEFAULT 0;
CREATE INDEX inbox ON asks (person, run, ask);

-- What each request with an idempotency key came to.
CREATE TABLE requests (sender TEXT NOT NULL, key TEXT NOT NULL, request BLOB NOT NULL, answer TEXT NOT NULL, PRIMARY KEY (sender, key)) WITHOUT ROWID;

CREATE TABLE rights (person TEXT PRIMARY KEY, body TEXT NOT NULL);

-- Only the digest of a secret is kept.
CREATE TABLE credentials (
    id INTEGER PRIMARY KEY,
    secret BLOB NOT NULL UNIQUE,
    person TEXT NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    parent INTEGER,
    issued INTEGER NOT NULL,
    expires INTEGER,
    revoked INTEGER
);
CREATE INDEX credentials_of_person ON credentials (person);

CREATE TABLE access_log (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TRIGGER no_update_access_log BEFORE UPDATE ON access_log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER no_delete_access_log BEFORE DELETE ON access_log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

-- What a server remembers between its lives.
CREATE TABLE memos (name TEXT PRIMARY KEY, body TEXT NOT NULL);
