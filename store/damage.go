package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/mattn/go-sqlite3"
)

// Damage returns what has shown the database to be corrupt, or nil. Until a
// Rebuild, every Commit fails, and reads give what they still can.
func (s *Store) Damage() error {
	if damage := s.damage.Load(); damage != nil {
		return *damage
	}
	return nil
}

// noteDamage keeps the first cause, and returns err.
func (s *Store) noteDamage(err error) error {
	s.damage.CompareAndSwap(nil, &err)
	return err
}

// watch notes an error that shows corruption, and returns it.
func (s *Store) watch(err error) error {
	if isCorrupt(err) {
		return s.noteDamage(err)
	}
	return err
}

// write runs something that changes the database, unless that is damaged.
func (s *Store) write(run func(*sql.DB) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	// SQLite would carry on, in a file that nobody will open again.
	if now, err := os.Stat(s.path); s.file != nil && (errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.file)) {
		_ = s.noteDamage(errors.New("the file was removed or replaced while in use"))
	}
	err := s.Damage()
	if err == nil {
		err = s.watch(run(s.db))
	}
	if err != nil {
		return fmt.Errorf("write to %s: %w", s.path, err)
	}
	return nil
}

func isCorrupt(err error) bool {
	fault, _ := errors.AsType[sqlite3.Error](err)
	return fault.Code == sqlite3.ErrCorrupt || fault.Code == sqlite3.ErrNotADB || errors.Is(err, errUnsound)
}

var errUnsound = errors.New("a row makes no sense")

// unsound marks damage within a row, which SQLite has no checksum to find.
func unsound(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errUnsound, err)
}
