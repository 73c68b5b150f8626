-- +goose Up

-- The history. The other columns repeat parts of body, for searching.
CREATE TABLE events (
    seq        INTEGER PRIMARY KEY,
    time       INTEGER NOT NULL, -- Unix milliseconds
    type       TEXT    NOT NULL,
    table_name TEXT    NOT NULL,
    key        TEXT    NOT NULL,
    audit      INTEGER NOT NULL, -- 1 if someone did it
    body       TEXT    NOT NULL  -- the event as JSON
) STRICT;
CREATE INDEX events_by_key ON events (key);
CREATE INDEX events_by_audit ON events (audit);

-- Dashboard sessions. A digest cannot be turned back into a cookie.
CREATE TABLE sessions (
    digest TEXT    NOT NULL PRIMARY KEY,
    role   TEXT    NOT NULL,
    ends   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
