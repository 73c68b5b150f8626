package config

import (
	"crypto/x509"
	"io/fs"
	"os"
	"os/user"
)

// Machine is all that a config can read besides its own text, so that a fuzzer
// can be given one that is made up.
type Machine struct {
	// Files takes paths as the config has them, absolute ones too.
	Files              fs.FS
	Variable           func(name string) (string, bool)
	User, UserWithID   func(string) (*user.User, error)
	Group              func(name string) (*user.Group, error)
	SystemCertificates func() (*x509.CertPool, error)
}

func thisMachine() *Machine {
	return &Machine{
		Files: localFiles{}, Variable: os.LookupEnv, SystemCertificates: x509.SystemCertPool,
		User: user.Lookup, UserWithID: user.LookupId, Group: user.LookupGroup,
	}
}

// localFiles has its own Stat and ReadDir, since opening a pipe would wait for ever.
type localFiles struct{}

func (localFiles) Open(path string) (fs.File, error)          { return os.Open(path) }
func (localFiles) Stat(path string) (fs.FileInfo, error)      { return os.Stat(path) }
func (localFiles) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
