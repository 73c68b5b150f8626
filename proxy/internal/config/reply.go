package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strconv"

	"stickler/proxy/internal/http1"
)

// MaxReplySize is the largest file that can be the body of a reply.
const MaxReplySize = 1 << 20

// ReadFile reads a file that a config names, relative to the working directory.
func (m *Machine) ReadFile(path string, limit int) ([]byte, error) {
	info, err := fs.Stat(m.Files, path)
	if err == nil && !info.Mode().IsRegular() && path != os.DevNull { // opening a pipe would wait for ever
		return nil, fmt.Errorf("%q is not a plain file; name one", path)
	}
	var text []byte
	file, err := m.Files.Open(path)
	if err == nil {
		defer file.Close() //nolint:errcheck // only read
		text, err = io.ReadAll(io.LimitReader(file, int64(limit)+1))
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%q cannot be read (%w); check the path, and that this user may read it", path, cause.Err)
	}
	if len(text) > limit {
		return nil, fmt.Errorf("%q is larger than %d MiB; shorten it", path, limit>>20)
	}
	return text, err
}

// ReadText is ReadFile for text, which may start with a byte order mark.
func (m *Machine) ReadText(path string, limit int) ([]byte, error) {
	text, err := m.ReadFile(path, limit)
	if bytes.IndexByte(text[:min(len(text), 16)], 0) >= 0 {
		return nil, fmt.Errorf("%q holds NUL bytes, as UTF-16 does; save it as UTF-8", path)
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}

// ReadReply reads a file that holds a whole HTTP response.
func (m *Machine) ReadReply(path string) (*http1.Reply, error) {
	text, err := m.ReadText(path, MaxReplySize)
	if err != nil {
		return nil, err
	}
	reply, err := http1.ParseReply(text)
	if err != nil {
		return nil, fmt.Errorf(`%q is not an HTTP response (%w); write a line like "HTTP/1.1 403 Forbidden", the fields, an empty line and the body`, path, err)
	}
	return reply, nil
}

// ParseErrorStatus reads a status that has an error page.
func ParseErrorStatus(word string) (int, error) {
	status, _ := strconv.Atoi(word)
	if status != http.StatusOK && status < http.StatusBadRequest || http.StatusText(status) == "" {
		return 0, fmt.Errorf("%q is not a status with an error page; use 200, or a 4xx or 5xx such as 429", word)
	}
	return status, nil
}

func parseErrorFile(p *parser, args []string) error {
	status, err := ParseErrorStatus(args[0])
	if err != nil {
		return err
	}
	files := map[int]*http1.Reply{}
	maps.Copy(files, p.section.ErrorFiles) // which the defaults may share
	files[status], err = p.config.Machine.ReadReply(args[1])
	p.section.ErrorFiles = files
	return err
}
