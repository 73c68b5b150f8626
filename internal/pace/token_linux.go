package pace

import (
	"syscall"
	"unsafe"
)

// Neither call can block. Telling the scheduler of them would wake its monitor thread, which costs more than they do.

func putToken(fd uintptr) (done bool) { return moveToken(syscall.SYS_WRITE, fd) }
func takeToken(fd uintptr)            { moveToken(syscall.SYS_READ, fd) }

func moveToken(call, fd uintptr) (done bool) {
	var token byte
	_, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&token)), 1)
	return errno == 0
}
