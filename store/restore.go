package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Restore checks a backup and makes it a data directory's database. It returns where
// the former one is kept, if there was one. It fails if a process has the directory.
func Restore(ctx context.Context, dir, file string) (keptAs string, err error) {
	if err := checkHeader(file); err != nil {
		return "", err
	}
	s, err := takeOver(dir)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	defer s.remove(draftName + "*")
	draft := s.draft()
	err = errors.Join(s.adopt(s.lock), s.copyIn(file, draft.path))
	if err == nil && exists(file+walSuffix) { // a database that was kept aside has its latest changes there
		err = s.copyIn(file+walSuffix, draft.path+walSuffix)
	}
	if err != nil {
		return "", fmt.Errorf("copy %s: %w", file, err)
	}
	draft.db = connect(draft.path, durable)
	err = draft.verify(ctx)
	if err == nil { // Close would do it too, but says nothing if the disk is full
		_, err = draft.db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	if err = errors.Join(err, draft.Close()); draft.Damage() != nil {
		return "", fmt.Errorf("%s is corrupt: %w", file, draft.Damage())
	} else if err != nil {
		return "", fmt.Errorf("%s cannot be restored: %w", file, err)
	}
	return s.exchange(draft.path, "replaced")
}

// checkHeader tells apart faults that SQLite gives one name, or none.
func checkHeader(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	var header [100]byte
	if _, err := file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.HasPrefix(header[:], []byte("SQLite format 3\x00")) {
		return fmt.Errorf("%s is not a database", path)
	}
	pageSize, pages := int64(binary.BigEndian.Uint16(header[16:])), int64(binary.BigEndian.Uint32(header[28:]))
	// An interrupted checkpoint leaves the last pages in the log.
	if size, want := sizeOf(path), max(pages*pageSize, 512); size < want && sizeOf(path+walSuffix) == 0 {
		return fmt.Errorf("%s is truncated: it has %d bytes of %d", path, size, want)
	}
	return nil
}

// verify reads the whole database.
func (s *Store) verify(ctx context.Context) error {
	if _, err := s.checkFormat(ctx); err != nil {
		return err
	}
	for _, table := range []string{"goose_db_version", "entries", "overrides"} { // every format has them
		if found, err := s.hasTable(ctx, table); err != nil {
			return err
		} else if !found {
			return errors.New("it is another program's database")
		}
	}
	finding, err := scalar[string](ctx, s, "PRAGMA integrity_check(1)")
	if err == nil && finding != "ok" {
		return s.noteDamage(errors.New(finding[strings.LastIndex(finding, "\n")+1:]))
	}
	return err
}

func (s *Store) copyIn(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // only read
	target, err := createFile(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, s.adopt(target), target.Close())
}

// adopt gives a file that root has made to the directory's owner, whose server must open it.
func (s *Store) adopt(file *os.File) error {
	dir, err := os.Stat(filepath.Dir(s.path))
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	opened, err := file.Stat()
	named, nameErr := os.Lstat(file.Name())
	if err := errors.Join(err, nameErr); err != nil {
		return err
	}
	owner, _ := dir.Sys().(*syscall.Stat_t)
	if own, _ := opened.Sys().(*syscall.Stat_t); !os.SameFile(opened, named) || own.Nlink != 1 {
		return fmt.Errorf("%s is a link", file.Name()) // which that owner may have pointed anywhere
	}
	return file.Chown(int(owner.Uid), int(owner.Gid))
}
