// Package server joins the proxy, the database and the admin plane.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"stickler/proxy"
	"stickler/server/internal/admin"
	"stickler/server/internal/control"
	"stickler/store"
)

// The defaults of Options.
const (
	DefaultAdmin = "127.0.0.1:9180"
	// DefaultDrain fits within the ten seconds that "docker stop" allows.
	DefaultDrain = 8 * time.Second
)

// Options says what Run serves. Proxy and DataDir are required.
type Options struct {
	Proxy   *proxy.Proxy
	DataDir string
	// Admin is the admin plane's address.
	Admin string
	// Token is the admin token. Without it, the data directory supplies one.
	Token string
	// Drain is how long requests under way may take to finish at shutdown.
	Drain   time.Duration
	Version string
	Log     *slog.Logger
	// Ready is called once bans are restored and every port is open.
	Ready func(Running)
}

// Running tells where a server can be reached.
type Running struct {
	Listeners []proxy.Listener
	AdminURL  string
	// TokenFile is empty if the token was given in Options.
	TokenFile string
}

// Run serves until ctx ends. Then it drains connections, saves every ban with
// its exact deadline, and returns.
func Run(ctx context.Context, o Options) (err error) {
	o.Log = cmp.Or(o.Log, slog.Default())
	// Ports come first, so that one in use leaves the data directory untouched.
	if err := o.Proxy.Listen(ctx); err != nil {
		return err
	}
	defer o.Proxy.Close()
	adminListener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(o.Admin, DefaultAdmin))
	if err != nil {
		return fmt.Errorf("cannot open the admin address: %w; choose another with --admin", err)
	}
	defer adminListener.Close() //nolint:errcheck // closed already unless starting failed

	db, err := store.Open(ctx, o.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	running := Running{Listeners: o.Proxy.Listeners(), AdminURL: "http://" + adminListener.Addr().String()}
	if o.Token == "" {
		running.TokenFile = filepath.Join(filepath.Dir(db.Path()), "admin.token")
		if o.Token, err = loadToken(running.TokenFile); err != nil {
			return err
		}
	}
	controller := control.New(o.Proxy, db, o.Log)
	if err := controller.Restore(ctx); err != nil {
		return err
	}

	for _, l := range running.Listeners {
		o.Log.Info("listening", "frontend", l.Frontend, "address", l.Address)
	}
	o.Log.Info("ready", "version", o.Version, "admin", running.AdminURL, "data_dir", filepath.Dir(db.Path()), "token", cmp.Or(running.TokenFile, "as given"))
	if o.Ready != nil {
		o.Ready(running)
	}
	return serve(ctx, o, controller, adminListener)
}

func serve(ctx context.Context, o Options, controller *control.Controller, adminListener net.Listener) error {
	adminServer := &http.Server{
		Handler: admin.New(admin.Config{
			Proxy: o.Proxy, Control: controller, Token: o.Token, Version: o.Version, Stopping: ctx.Done(), Log: o.Log,
		}),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(o.Log.Handler(), slog.LevelWarn),
	}
	// The admin plane and the snapshots carry on while connections drain.
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var wg sync.WaitGroup
	wg.Go(func() { controller.Run(lasting) })
	wg.Go(func() {
		if err := adminServer.Serve(adminListener); !errors.Is(err, http.ErrServerClosed) {
			o.Log.Error("the admin plane has stopped; the proxy carries on", "error", err)
		}
	})
	o.Proxy.Serve(ctx, cmp.Or(o.Drain, DefaultDrain))

	closing, cancel := context.WithTimeout(lasting, time.Second)
	defer cancel()
	if adminServer.Shutdown(closing) != nil {
		_ = adminServer.Close() // its only error is from the listener, which is closed
	}
	stop()
	wg.Wait()
	if _, err := controller.Snapshot(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	o.Log.Info("stopped")
	return nil
}
