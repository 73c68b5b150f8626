-- +goose Up

-- The salt of string keys. It stays with the entries that it keyed, also in a backup.
CREATE TABLE key_salt (salt BLOB NOT NULL) STRICT;
INSERT INTO key_salt VALUES (randomblob(16));
