// Package admin serves the admin API that openapi.yaml specifies.
package admin

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"stickler/proxy"
	"stickler/server/internal/control"
)

// Config holds what the admin plane works on.
type Config struct {
	Proxy   *proxy.Proxy
	Control *control.Controller
	Token   string
	Version string
	// Stopping is closed when a shutdown begins.
	Stopping <-chan struct{}
	Log      *slog.Logger
}

// routes implements the generated StrictServerInterface.
type routes struct {
	Config
	started time.Time
}

// New returns the admin plane's handler.
func New(config Config) http.Handler {
	a := &routes{Config: config, started: time.Now().UTC().Truncate(time.Second)}
	router := chi.NewRouter()
	router.Use(a.authenticate, keepKeyWhole, readBody)
	router.NotFound(func(w http.ResponseWriter, r *http.Request) {
		writeProblem(w, problemf(http.StatusNotFound, "", "there is no route %q; /openapi.yaml lists them", r.URL.Path))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		allowed := allowedMethods(router, r)
		w.Header().Set("Allow", allowed)
		writeProblem(w, problemf(http.StatusMethodNotAllowed, "", "this route does not take %s; use %s", r.Method, allowed))
	})
	strict := NewStrictHandlerWithOptions(a, []StrictMiddlewareFunc{refuseUnknown},
		StrictHTTPServerOptions{RequestErrorHandlerFunc: a.fail, ResponseErrorHandlerFunc: a.fail})
	return HandlerWithOptions(strict, ChiServerOptions{BaseRouter: router, ErrorHandlerFunc: a.fail})
}

func allowedMethods(router chi.Router, r *http.Request) string {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if router.Match(chi.NewRouteContext(), method, r.URL.EscapedPath()) {
			allowed = append(allowed, method)
		}
	}
	return strings.Join(allowed, ", ")
}

// keepKeyWhole lets a key such as 2001:db8::/64 be typed with its slash unescaped.
func keepKeyWhole(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route, key, found := strings.Cut(r.URL.EscapedPath(), "/entries/"); found && strings.Contains(key, "/") && route != "/api/v1/tables" {
			r.URL.RawPath = route + "/entries/" + strings.ReplaceAll(key, "/", "%2F")
		}
		next.ServeHTTP(w, r)
	})
}

// or returns what an optional parameter holds, or else the fallback.
func or[T any](optional *T, fallback T) T {
	if optional == nil {
		return fallback
	}
	return *optional
}

// unlessZero makes an optional field of a value.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// convert never returns nil, so that an empty collection is [] on the wire.
func convert[From, To any](items []From, model func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = model(item)
	}
	return converted
}
