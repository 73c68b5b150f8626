//go:build !linux

package statsock

import "net"

func peerUID(net.Conn) (uid uint32, known bool) { return 0, false }
