// Package migrations holds the database's schema as numbered SQL files. A file
// that has been released is never edited.
package migrations

import (
	"embed"
	"io/fs"
)

//go:embed *.sql
var files embed.FS

// Files returns the migrations, in goose's format.
func Files() fs.FS { return files }
