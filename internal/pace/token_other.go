//go:build !linux

package pace

import "syscall"

func putToken(fd uintptr) (done bool) {
	_, err := syscall.Write(int(fd), []byte{0})
	return err == nil
}

func takeToken(fd uintptr) { _, _ = syscall.Read(int(fd), []byte{0}) }
