package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// machine is the programs and cores that a run uses.
type machine struct {
	stickler, haproxy, nginx, wrk, taskset string
	proxyCore, loadCore                    int
}

// claimMachine also moves this process, which is part of the load, off the proxies' core.
func claimMachine(stickler string) (m machine, err error) {
	cores, err := allowedCores()
	if err != nil {
		return m, err
	}
	if len(cores) < 2 {
		return m, fmt.Errorf("the benchmark needs two cores, but may use only %d", len(cores))
	}
	m.proxyCore, m.loadCore = cores[0], cores[len(cores)-1]
	if m.stickler, err = exec.LookPath(stickler); err != nil {
		return m, fmt.Errorf(`find Stickler: %w; run "make build", or name it with -stickler`, err)
	}
	for name, path := range map[string]*string{"haproxy": &m.haproxy, "nginx": &m.nginx, "wrk": &m.wrk, "taskset": &m.taskset} {
		if *path, err = exec.LookPath(name); err != nil {
			*path, err = exec.LookPath("/usr/sbin/" + name) // not in an ordinary user's PATH on Debian
		}
		if err != nil {
			return m, fmt.Errorf("%s is not in PATH; on Debian, install haproxy, nginx, wrk and util-linux", name)
		}
	}
	pin := exec.Command(m.taskset, "-apc", strconv.Itoa(m.loadCore), strconv.Itoa(os.Getpid()))
	if output, err := pin.CombinedOutput(); err != nil {
		return m, fmt.Errorf("move to core %d: %w: %s", m.loadCore, err, output)
	}
	return m, nil
}
