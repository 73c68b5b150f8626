//go:build !linux

package main

import (
	"errors"
	"syscall"
	"time"
)

const privateStream = syscall.SOCK_STREAM

var errNeedsLinux = errors.New("the benchmark needs Linux, to pin processes and read their CPU clocks")

func allowedCores() ([]string, error)       { return nil, errNeedsLinux }
func cpuTime(int) (time.Duration, error)    { return 0, errNeedsLinux }
func childAttributes() *syscall.SysProcAttr { return nil }
func isolate(*syscall.SysProcAttr)          {}
func raiseLoopback() error                  { return errNeedsLinux }
