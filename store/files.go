package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const walSuffix = "-wal"

func createFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
}

// sizeOf is zero for a missing file, and -1 for one that cannot be examined.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0
	} else if err != nil {
		return -1
	}
	return info.Size()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// hasMoved reports whether a path has ceased to name a file, which is nil if it is not known.
func hasMoved(path string, file fs.FileInfo) bool {
	now, err := os.Stat(path)
	return file != nil && (errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, file))
}

// flush puts a file or a directory on disk. It is not for a database that is
// open: closing any descriptor of a file drops the locks that SQLite has on it.
func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// find returns the paths in the data directory whose names match.
func (s *Store) find(pattern string) []string {
	dir := filepath.Dir(s.path)
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are sound
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

func (s *Store) remove(pattern string) {
	for _, path := range s.find(pattern) {
		_ = os.Remove(path) // it only wastes space
	}
}
