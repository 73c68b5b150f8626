-- +goose Up

-- What a node of a cluster knows of the latest change to each entry, setting and list, by any node.
CREATE TABLE cluster_marks (
    id   TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL -- the record as JSON
) STRICT, WITHOUT ROWID;

-- At most one row, once the node has been in a cluster.
CREATE TABLE cluster_node (
    cluster      TEXT    NOT NULL,
    name         TEXT    NOT NULL,
    clock_offset INTEGER NOT NULL, -- milliseconds ahead of NATS
    salt_since   INTEGER           -- from when the cluster has flagged entries with key_salt; NULL if it has not
) STRICT;
