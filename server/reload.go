package server

import (
	"context"
	"os"

	"stickler/proxy"
	"stickler/server/internal/control"
	"stickler/server/internal/kernel"
	"stickler/server/internal/statsock"
)

// reloader returns the function behind POST /reload and SIGHUP.
func reloader(o *Options, c *control.Controller, sockets *statsock.Sockets, rejecter *kernel.Rejecter) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		if o.ReadConfig == nil {
			o.Log.Warn("there is no file to reload")
			return nil, control.Errorf(control.Conflict, "", "there is no file to reload, since the config came from flags; start Stickler with -f")
		}
		remarks, err := c.Reload(ctx, o.ReadConfig, func(ctx context.Context, next *proxy.Reload) (func(bool), error) {
			return sockets.Prepare(ctx, next.StatsSockets())
		})
		warn := func(remark string) {
			o.Log.Warn("the config has a remark", "text", remark)
			remarks = append(remarks, remark)
		}
		if account := o.Proxy.Account(); err == nil && account != nil && (account.UID != os.Geteuid() || account.GID != os.Getegid()) {
			warn(account.Where + ": warning: Stickler is still root; a change of user takes a restart")
		}
		if warning, unused := rejecter.Unused(); err == nil && unused {
			warn("warning: " + warning)
		}
		return remarks, err
	}
}

// reloadOnSignal leaves it to the controller to log how each reload went.
func reloadOnSignal(ctx context.Context, signals <-chan os.Signal, reload func(context.Context) ([]string, error)) {
	for {
		select {
		case <-signals:
			_, _ = reload(control.WithActor(ctx, "SIGHUP"))
		case <-ctx.Done():
			return
		}
	}
}
