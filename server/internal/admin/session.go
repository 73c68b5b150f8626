package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"stickler/api"
	"stickler/server/internal/auth"
	"stickler/server/internal/control"
)

func (a *routes) GetSession(ctx context.Context, _ GetSessionRequestObject) (GetSessionResponseObject, error) {
	return GetSession200JSONResponse{Role: string(callerOf(ctx).role)}, nil
}

func (a *routes) SignIn(ctx context.Context, _ SignInRequestObject) (SignInResponseObject, error) {
	c := callerOf(ctx)
	if c.session != nil { // or a stolen cookie could renew itself for ever
		return nil, control.Errorf(control.Invalid, "Authorization", `signing in takes a token; send "Authorization: Bearer <token>"`)
	}
	cookie := setCookie(c.request, a.Sessions.Start(ctx, c.role, time.Now()), auth.SessionLifetime)
	return SignIn200JSONResponse{Body: api.Session{Role: string(c.role)}, Headers: SignIn200ResponseHeaders{SetCookie: cookie}}, nil
}

func (a *routes) SignOut(ctx context.Context, _ SignOutRequestObject) (SignOutResponseObject, error) {
	c := callerOf(ctx)
	if c.session != nil {
		if err := a.Sessions.End(ctx, c.session); err != nil {
			return nil, control.Errorf(control.Unavailable, "", "the session has ended, but only until a restart, because the database failed: %v", err)
		}
	}
	return SignOut204Response{Headers: SignOut204ResponseHeaders{SetCookie: setCookie(c.request, "", -time.Second)}}, nil
}

func setCookie(r *http.Request, value string, lifetime time.Duration) string {
	cookie := http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	}
	return cookie.String()
}
