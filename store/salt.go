package store

import (
	"context"
	"fmt"
)

func (w *writer) writeKeySalt(ctx context.Context, salt *[16]byte) {
	if salt != nil {
		w.exec(ctx, "UPDATE key_salt SET salt = ?", salt[:])
	}
}

// KeySalt returns the salt that this database's string keys are made with.
func (s *Store) KeySalt(ctx context.Context) (salt [16]byte, err error) {
	saved, err := scalar[[]byte](ctx, s, "SELECT salt FROM key_salt")
	if err == nil && len(saved) != len(salt) {
		err = s.describeRead(s.noteDamage(fmt.Errorf("the salt of string keys has %d bytes", len(saved))))
	}
	copy(salt[:], saved)
	return salt, err
}
