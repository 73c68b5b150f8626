package statsock

import (
	"net"
	"syscall"
)

func peerUID(conn net.Conn) (uid uint32, known bool) {
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, false
	}
	if raw, err := unix.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // on failure the uid stays unknown
			if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
				uid, known = peer.Uid, true
			}
		})
	}
	return uid, known
}
