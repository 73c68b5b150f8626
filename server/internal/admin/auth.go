package admin

import (
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
)

var publicPaths = []string{"/healthz", "/readyz", "/openapi.yaml"}

func (a *routes) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case slices.Contains(publicPaths, r.URL.Path):
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(a.Token)) == 0:
			w.Header().Set("WWW-Authenticate", `Bearer realm="stickler"`)
			writeProblem(w, problemf(http.StatusUnauthorized, "Authorization",
				`the token is missing or wrong; send "Authorization: Bearer <token>" with STICKLER_TOKEN or the contents of admin.token in the data directory`))
			return
		}
		next.ServeHTTP(w, r)
	})
}
