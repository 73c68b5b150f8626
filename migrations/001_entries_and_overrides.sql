-- +goose Up

-- Flagged stick-table entries. Times are Unix milliseconds.
CREATE TABLE entries (
    table_name TEXT    NOT NULL,
    key        TEXT    NOT NULL,
    gpc0       INTEGER NOT NULL,
    source     TEXT    NOT NULL, -- rule or admin
    reason     TEXT    NOT NULL,
    since      INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL,
    ends       INTEGER,          -- NULL for never
    sliding    INTEGER NOT NULL, -- 1 if each attempt moves the end
    refused    INTEGER NOT NULL,
    PRIMARY KEY (table_name, key)
) STRICT, WITHOUT ROWID;

-- Settings changed at runtime. One applies while the config still has file_value.
CREATE TABLE overrides (
    setting    TEXT NOT NULL PRIMARY KEY,
    value      TEXT NOT NULL,
    file_value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
