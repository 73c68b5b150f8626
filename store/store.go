// Package store keeps Stickler's state in one SQLite database.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	_ "github.com/mattn/go-sqlite3" // registers the driver
	"github.com/pressly/goose/v3"

	"stickler/migrations"
)

// The driver's default for _sync is NORMAL, which can lose a commit to a power
// cut. The busy timeout is how long a change waits for a lock held from outside.
// database/sql gives a connection to one goroutine at a time, so SQLite need not lock it.
const settings = "_journal=WAL&_sync=FULL&_txlock=immediate&_busy_timeout=1000&_mutex=no"

const backupPattern = "backup-*.tmp"

// maxReads bounds the reads under way. The pool has one connection more, so that
// slow searches and backups never keep a commit waiting.
const maxReads = 7

// Store is an open data directory.
type Store struct {
	path string
	lock *os.File
	db   *sql.DB

	reads chan struct{} // holds a value for each read under way
}

// Open takes over a data directory, which it creates if need be, and brings its
// database up to date. It fails if another process has the directory.
func Open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("find the data directory: %w", err)
	}
	s := &Store{path: filepath.Join(dir, "stickler.db"), reads: make(chan struct{}, maxReads)}
	if s.lock, err = lockDirectory(dir); err != nil {
		return nil, err
	}
	// SQLite would create it for all to read. Its other files copy this one's mode.
	if file, err := os.OpenFile(s.path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written, and SQLite reports any trouble
	}
	dsn := url.URL{Scheme: "file", Path: s.path, RawQuery: settings}
	if s.db, err = sql.Open("sqlite3", dsn.String()); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	s.db.SetMaxOpenConns(maxReads + 1)
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", s.path, err), s.Close())
	}
	s.removeUnfinishedBackups()
	return s, nil
}

// lockDirectory takes a lock that the kernel drops however the process ends.
func lockDirectory(dir string) (lock *os.File, err error) {
	if err = os.MkdirAll(dir, 0o700); err == nil {
		lock, err = os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the data directory %s: %w", dir, err)
	}
	switch err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return nil, errors.Join(fmt.Errorf("the data directory %s is in use by another Stickler; stop it, or use another directory", dir), lock.Close())
	case err != nil:
		return nil, errors.Join(fmt.Errorf("lock the data directory %s: %w", dir, err), lock.Close())
	}
	return lock, nil
}

func (s *Store) migrate(ctx context.Context) error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, migrations.Files())
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if found > known {
		return fmt.Errorf("the database has format %d, newer than this program's %d; upgrade Stickler", found, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// Path returns the database file's absolute path.
func (s *Store) Path() string { return s.path }

// Close releases the data directory.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.lock.Close()) }

// Backup returns a consistent copy of the database and its size. Commits carry
// on while it is made. The copy takes disk space until it is closed.
func (s *Store) Backup(ctx context.Context) (io.ReadCloser, int64, error) {
	file, err := os.CreateTemp(filepath.Dir(s.path), backupPattern)
	if err != nil {
		return nil, 0, fmt.Errorf("back up the database: %w", err)
	}
	err = s.read(ctx, func() error {
		_, err := s.db.ExecContext(ctx, "VACUUM INTO ?", file.Name())
		return err
	})
	info, statErr := file.Stat()
	if err = errors.Join(err, statErr, os.Remove(file.Name())); err != nil {
		return nil, 0, errors.Join(fmt.Errorf("back up the database: %w", err), file.Close())
	}
	return file, info.Size(), nil
}

func (s *Store) removeUnfinishedBackups() {
	dir := filepath.Dir(s.path)
	names, _ := fs.Glob(os.DirFS(dir), backupPattern)
	for _, name := range names {
		_ = os.Remove(filepath.Join(dir, name)) // it only wastes space
	}
}
