-- +goose Up

-- What a node of a cluster knows of the latest change to each entry, setting and list, by any node.
CREATE TABLE cluster_marks (
    id   TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL -- the record as JSON
) STRICT, WITHOUT ROWID;
