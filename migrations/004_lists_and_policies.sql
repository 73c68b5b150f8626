-- +goose Up

-- How far an attempt moves a sliding entry's end, in milliseconds. 0 is the table's expiry.
ALTER TABLE entries ADD COLUMN length INTEGER NOT NULL DEFAULT 0;

-- Bans that count against a client under an escalating policy.
CREATE TABLE offences (
    table_name TEXT    NOT NULL,
    key        TEXT    NOT NULL,
    count      INTEGER NOT NULL,
    last_end   INTEGER NOT NULL,
    PRIMARY KEY (table_name, key)
) STRICT, WITHOUT ROWID;

-- A list is the list_entries of its version. An import writes a new version
-- bit by bit and then points the list at it; versions that no list has are garbage.
CREATE TABLE lists (
    name            TEXT    NOT NULL PRIMARY KEY,
    allow           INTEGER NOT NULL, -- 0 for a deny list
    version         INTEGER NOT NULL UNIQUE,
    updated         INTEGER NOT NULL,
    url             TEXT    NOT NULL, -- empty without a subscription
    interval        INTEGER NOT NULL,
    include_private INTEGER NOT NULL,
    etag            TEXT    NOT NULL,
    last_modified   TEXT    NOT NULL,
    fetched         INTEGER NOT NULL  -- when the URL last answered well
) STRICT, WITHOUT ROWID;

CREATE TABLE list_entries (
    version INTEGER NOT NULL,
    prefix  TEXT    NOT NULL,
    reason  TEXT    NOT NULL,
    since   INTEGER NOT NULL,
    ends    INTEGER, -- NULL for never
    PRIMARY KEY (version, prefix)
) STRICT, WITHOUT ROWID;

-- At most one row.
CREATE TABLE webhook (url TEXT NOT NULL, secret TEXT NOT NULL) STRICT;
