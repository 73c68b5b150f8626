package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/pressly/goose/v3"

	"stickler/migrations"
)

var errNewer = errors.New("upgrade Stickler")

func (s *Store) migrator() (*goose.Provider, error) {
	return goose.NewProvider(goose.DialectSQLite3, s.db, migrations.Files())
}

// checkFormat refuses a newer database, and reports whether it lacks a migration.
// Unlike goose, it never writes.
func (s *Store) checkFormat(ctx context.Context) (behind bool, err error) {
	migrator, err := s.migrator()
	if err != nil {
		return false, err
	}
	var found int64
	versioned, err := s.hasTable(ctx, goose.DefaultTablename)
	if versioned {
		found, err = scalar[int64](ctx, s, "SELECT coalesce(max(version_id), 0) FROM "+goose.DefaultTablename)
	}
	sources := migrator.ListSources()
	known := sources[len(sources)-1].Version
	if found > known {
		return false, fmt.Errorf("the database has format %d, newer than this program's %d; %w", found, known, errNewer)
	}
	return found < known, errors.Unwrap(err) // without the path, which callers give
}

func (s *Store) hasTable(ctx context.Context, name string) (bool, error) {
	return scalar[bool](ctx, s, "SELECT count(*) > 0 FROM sqlite_schema WHERE name = ?", name)
}

func (s *Store) migrate(ctx context.Context) error {
	if behind, err := s.checkFormat(ctx); err != nil || !behind {
		return err
	}
	migrator, err := s.migrator()
	if err == nil {
		_, err = migrator.Up(ctx)
	}
	return s.watch(err)
}
