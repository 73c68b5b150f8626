package server

import (
	"context"

	"stickler/store"
)

// Backup writes a consistent copy of a data directory's database to a file,
// which must be empty. It needs no running server.
func Backup(ctx context.Context, dataDir, file string) error { return store.Copy(ctx, dataDir, file) }

// Restore checks a backup and makes it a data directory's database. It returns where
// the former one is kept, if there was one. It fails while a server has the directory.
func Restore(ctx context.Context, dataDir, file string) (keptAs string, err error) {
	return store.Restore(ctx, dataDir, file)
}
