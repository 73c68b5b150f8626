// Bench measures Stickler beside HAProxy on loopback, and fails if a target is missed.
// It needs Linux, two cores, haproxy, nginx, wrk and taskset.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	stickler string
	rounds   int
	duration time.Duration
	only     string
}

func main() {
	var o options
	flag.StringVar(&o.stickler, "stickler", "bin/stickler", "the `binary` to measure")
	flag.IntVar(&o.rounds, "rounds", 10, "rounds in a comparison; an interval needs six")
	flag.DurationVar(&o.duration, "duration", 3*time.Second, "the length of a round, in whole seconds")
	flag.StringVar(&o.only, "only", "", "run only the comparison of this `name`: "+comparisonNames())
	flag.Parse()

	signal.Ignore(syscall.SIGPIPE) // a closed pipe must not skip the cleanup
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	chosen := slices.DeleteFunc(comparisons(), func(c comparison) bool { return o.only != "" && c.name != o.only })
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("%q is not a flag; to choose a comparison, use -only", flag.Arg(0))
	case len(chosen) == 0:
		return fmt.Errorf("there is no comparison %q; use one of %s", o.only, comparisonNames())
	case o.rounds < 1:
		return fmt.Errorf("-rounds %d is too few; use 1 or more", o.rounds)
	case o.duration < time.Second || o.duration%time.Second != 0:
		return fmt.Errorf("wrk cannot run for -duration %s; use whole seconds, such as 3s", o.duration)
	}
	m, err := claimMachine(o.stickler)
	if err != nil {
		return err
	}
	fmt.Printf("%d rounds of %s, %d connections a proxy; proxies on core %d, load and origin on core %d\n\n",
		o.rounds, o.duration, connections, m.proxyCore, m.loadCore)
	printHeading(os.Stdout)

	var failures []error
	for _, c := range chosen {
		figures, err := measureOnNewRig(ctx, m, o, c.method)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		for _, f := range figures {
			f.print(os.Stdout, c.name)
			if f.missed() {
				failures = append(failures, fmt.Errorf("%s: %s missed its target", c.name, f.what))
			}
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return errors.Join(failures...)
}

func comparisonNames() string {
	var names []string
	for _, c := range comparisons() {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}
