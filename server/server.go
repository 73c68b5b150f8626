// Package server joins the proxy, the database and the admin plane.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"stickler/proxy"
	"stickler/server/internal/admin"
	"stickler/server/internal/auth"
	"stickler/server/internal/control"
	"stickler/server/internal/feed"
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
	// AdminCert and AdminKey name PEM files. With them the admin plane speaks TLS.
	AdminCert, AdminKey string
	// Token is the admin token and ReadToken the read-only one. The data
	// directory supplies one that is empty.
	Token, ReadToken string
	// Drain is how long requests under way may take to finish at shutdown.
	Drain   time.Duration
	Version string
	Log     *slog.Logger
	// ReadConfig returns the config's present text. Without it there is no reloading.
	ReadConfig func() (string, error)
	// Reload asks for a reload with each value, as SIGHUP does.
	Reload <-chan os.Signal
	// Ready is called once bans are restored and every port is open.
	Ready func(Running)
}

// Running tells where a server can be reached.
type Running struct {
	Listeners []proxy.Listener
	AdminURL  string
	Token     string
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
	adminListener, adminURL, err := listenAdmin(ctx, &o)
	if err != nil {
		return err
	}
	defer adminListener.Close() //nolint:errcheck // closed already unless starting failed

	// A shutdown lets the start finish, or it would show as a fault of the database.
	db, err := store.Open(context.WithoutCancel(ctx), o.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	o.DataDir = filepath.Dir(db.Path())
	config, err := assemble(ctx, &o, db)
	if err != nil {
		return err
	}
	defer advertise(&o, adminURL)()

	running := Running{Listeners: o.Proxy.Listeners(), AdminURL: adminURL, Token: config.Tokens[auth.Admin]}
	if o.Token == "" {
		running.TokenFile = filepath.Join(o.DataDir, TokenFile)
	}
	for _, l := range running.Listeners {
		o.Log.Info("listening", "frontend", l.Frontend, "address", l.Address)
	}
	o.Log.Info("ready", "version", o.Version, "admin", adminURL, "data_dir", o.DataDir, "token", cmp.Or(running.TokenFile, "as given"))
	if o.Ready != nil {
		o.Ready(running)
	}
	return serve(ctx, &o, config, adminListener)
}

// assemble restores the saved state and builds the parts around it.
func assemble(ctx context.Context, o *Options, db *store.Store) (config admin.Config, err error) {
	config = admin.Config{Proxy: o.Proxy, Version: o.Version, Stopping: ctx.Done(), Log: o.Log}
	ctx = context.WithoutCancel(ctx)
	if config.Tokens, err = loadTokens(o); err != nil {
		return config, err
	}
	if config.Control, err = control.New(ctx, o.Proxy, db, o.Log); err != nil {
		return config, err
	}
	config.Reload = func(ctx context.Context) ([]string, error) {
		if o.ReadConfig == nil {
			o.Log.Warn("there is no file to reload")
			return nil, control.Errorf(control.Conflict, "", "there is no file to reload, since the config came from flags; start Stickler with -f")
		}
		return config.Control.Reload(ctx, o.ReadConfig)
	}
	sessions, err := db.Sessions(ctx)
	config.Sessions = auth.NewSessions(config.Tokens, sessions, config.Control.SaveSessions)
	config.Reporter = &feed.Reporter{Proxy: o.Proxy, Hub: config.Control.Hub(), Record: config.Control.Record, Log: o.Log}
	return config, err
}

// reloadOnSignal leaves it to the controller to log how each reload went.
func reloadOnSignal(ctx context.Context, signals <-chan os.Signal, config *admin.Config) {
	for {
		select {
		case <-signals:
			_, _ = config.Reload(control.WithActor(ctx, "SIGHUP"))
		case <-ctx.Done():
			return
		}
	}
}

func serve(ctx context.Context, o *Options, config admin.Config, adminListener net.Listener) error {
	handler, closeFeeds := admin.New(config)
	adminServer := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
	}
	// The admin plane, the feed and the snapshots carry on while connections drain.
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var wg sync.WaitGroup
	wg.Go(func() { config.Control.Run(lasting) })
	wg.Go(func() { config.Reporter.Run(lasting) })
	wg.Go(func() {
		if err := adminServer.Serve(adminListener); !errors.Is(err, http.ErrServerClosed) {
			config.Log.Error("the admin plane has stopped; the proxy carries on", "error", err)
		}
	})
	wg.Go(func() { reloadOnSignal(ctx, o.Reload, &config) })
	config.Proxy.Serve(ctx, cmp.Or(o.Drain, DefaultDrain))

	closing, cancel := context.WithTimeout(lasting, time.Second)
	defer cancel()
	closeFeeds()
	if adminServer.Shutdown(closing) != nil {
		_ = adminServer.Close() // its only error is from the listener, which is closed
	}
	stop()
	wg.Wait()
	if _, err := config.Control.Snapshot(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	config.Log.Info("stopped")
	return nil
}
