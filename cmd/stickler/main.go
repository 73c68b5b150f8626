// Stickler is a reverse proxy that stops abusive clients.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"stickler/api"
	"stickler/server"
)

// version is set by the Makefile.
var version string

type commands struct {
	Serve serveCommand `cmd:"" help:"Run the proxy and its admin plane."`
	Check checkCommand `cmd:"" help:"Check a config and report all of its problems. Writes nothing."`
	Demo  demoCommand  `cmd:"" help:"Run the abuse recipe on loopback, with two built-in backends."`

	Version kong.VersionFlag `help:"Show the version." env:"-"`
}

// exitCode ends the program without another word.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

const (
	exitFailed exitCode = 1
	exitUsage  exitCode = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal does not wait for the drain
	os.Exit(int(run(ctx, os.Args[1:])))
}

func run(ctx context.Context, args []string) exitCode {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parser := kong.Must(&commands{},
		kong.Name("stickler"),
		kong.Description("A reverse proxy that stops abusive clients."),
		kong.DefaultEnvars("STICKLER"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Vars{"version": "stickler " + buildVersion(), "admin": server.DefaultAdmin, "drain": api.FormatDuration(server.DefaultDrain)},
	)
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "stickler: %v (see --help)\n", err)
		return exitUsage
	}
	err = command.Run()
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return code
	}
	fmt.Fprintln(os.Stderr, "stickler:", err)
	return exitFailed
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
