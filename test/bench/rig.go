package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	warmUp = 2 * time.Second
	// patience bounds each wait for something that should happen at once.
	patience = 10 * time.Second
)

// rig owns the processes, goroutines and files of one comparison. They end with its context.
type rig struct {
	machine
	rounds   int
	duration time.Duration
	dir      string
	origin   string
	running  sync.WaitGroup
	abort    context.CancelCauseFunc // fails the comparison from the background
}

func measureOnNewRig(ctx context.Context, m machine, o options, how method) (figures []figure, err error) {
	r := &rig{machine: m, rounds: o.rounds, duration: o.duration}
	if r.dir, err = os.MkdirTemp("", "stickler-bench-"); err != nil {
		return nil, err
	}
	ctx, r.abort = context.WithCancelCause(ctx)
	defer func() {
		if cause := context.Cause(ctx); cause != nil {
			figures, err = nil, cause
		}
		r.abort(nil)
		r.running.Wait()
		err = errors.Join(err, os.RemoveAll(r.dir))
	}()
	if r.origin, err = startOrigin(ctx, r); err != nil {
		return nil, err
	}
	return how.measure(ctx, r)
}

// pinned makes a command that runs on one core. taskset execs the program, so the process id is the program's.
func (r *rig) pinned(ctx context.Context, core int, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.taskset, append([]string{"-c", strconv.Itoa(core), program}, args...)...)
	cmd.SysProcAttr = childAttributes()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "STICKLER_") })
	return cmd
}

// writeConfig puts a server's config in a new directory, which is that server's to use.
func (r *rig) writeConfig(text string) (path string, err error) {
	dir, err := os.MkdirTemp(r.dir, "")
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "config")
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// serve starts a server and waits until ready, given its output so far, returns nil.
// If the server exits, then or later, the comparison fails.
func (r *rig) serve(ctx context.Context, name string, cmd *exec.Cmd, ready func(output string) error) error {
	log, err := os.CreateTemp(r.dir, "log")
	if err != nil {
		return err
	}
	defer log.Close()
	output := func() string {
		text, _ := os.ReadFile(log.Name())
		return strings.TrimSpace(string(text))
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	r.running.Go(func() {
		_ = cmd.Wait() // any exit is a failure, unless the rig has ended already
		r.abort(fmt.Errorf("%s stopped (%s): %s", name, cmd.ProcessState, output()))
	})
	if err := eventually(ctx, func() error { return ready(output()) }); err != nil {
		return fmt.Errorf("start %s: %w: %s", name, err, output())
	}
	return nil
}

// eventually retries check until it passes or patience runs out, and returns its last error.
func eventually(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// together calls do(0) to do(n-1) at once and waits for them all.
func together(n int, do func(i int) error) error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { errs[i] = do(i) })
	}
	all.Wait()
	return errors.Join(errs...)
}
