// Package descriptors divides the process's open-file limit, so that neither
// the proxy nor the admin plane can take what the other and the database need.
package descriptors

import "syscall"

const (
	// fixed is for the database, listeners, stats sockets, health checks and outbound calls.
	fixed = 112

	leastPlaces, mostPlaces = 16, 1_000_000
	leastAdmin, mostAdmin   = 16, 400
)

// Budget is what an open-file limit has room for.
type Budget struct {
	Limit int
	// Places have two descriptors each: a client's, and one to a server.
	Places int
	// Admin is the admin plane's connections.
	Admin int
}

// Now divides the limit in force.
func Now() Budget {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it cannot fail for a valid resource
	return divide(int(min(limit.Cur, 2*mostPlaces+fixed+mostAdmin)))
}

func divide(limit int) Budget {
	admin := min(max(limit/2-fixed, leastAdmin), mostAdmin)
	return Budget{Limit: limit, Places: max((limit-fixed-admin)/2, leastPlaces), Admin: admin}
}
