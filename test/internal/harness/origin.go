package harness

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

const originHeader = "X-Origin"

// Origin is a server behind the proxy. It puts its name on each response.
type Origin struct {
	Name, Address string
}

// NewOrigin starts an origin. Without a handler, it answers with the headers
// that it was sent.
func NewOrigin(t testing.TB, name string, handler http.HandlerFunc) Origin {
	if handler == nil {
		handler = func(w http.ResponseWriter, r *http.Request) { r.Header.Write(w) }
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(originHeader, name)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return Origin{name, server.Listener.Addr().String()}
}

// Origins starts a plain origin for each name.
func Origins(t testing.TB, names ...string) []Origin {
	origins := make([]Origin, len(names))
	for i, name := range names {
		origins[i] = NewOrigin(t, name, nil)
	}
	return origins
}
