package main

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"stickler/proxy"
)

// recipe is the abuse recipe, as flags describe it.
type recipe struct {
	Listen  address   `placeholder:":8080" help:"The address to listen on (default: :8080)."`
	Backend []backend `placeholder:"URL" help:"A server to pass requests to, such as http://127.0.0.1:3000. Repeat it for each."`
	Limit   limit     `placeholder:"N/PERIOD" help:"Let N requests in a period pass and ban at the next, as in 100/10s."`
	BanFor  duration  `placeholder:"30m" help:"How long a ban outlasts the client's last attempt (default: 30m)."`
}

func (r *recipe) given() bool {
	return r.Listen != "" || len(r.Backend) > 0 || r.Limit != limit{} || r.BanFor != 0
}

// banFor is also the table's expiry, after which an idle client's count is gone.
func (r *recipe) banFor() duration { return cmp.Or(r.BanFor, duration(30*time.Minute)) }

func (r *recipe) config() string {
	return r.configWith(fmt.Sprintf("gt %d", r.Limit.requests))
}

// configWith writes the config, in which a rate that meets the comparison is abuse.
func (r *recipe) configWith(comparison string) string {
	var servers strings.Builder
	for i, b := range r.Backend {
		fmt.Fprintf(&servers, "    server api%02d %s\n", i+1, b)
	}
	return fmt.Sprintf(`defaults
    mode http
    timeout connect 5s
    timeout client 50s
    timeout server 50s
    timeout tunnel 1h
    option forwardfor

frontend proxy
    bind %s
    acl is_abuse src_http_req_rate(Abuse) %s
    acl inc_abuse_cnt src_inc_gpc0(Abuse) gt 0
    acl abuse_cnt src_get_gpc0(Abuse) gt 0
    tcp-request connection track-sc0 src table Abuse
    tcp-request connection reject if abuse_cnt
    http-request deny if abuse_cnt
    http-request deny if is_abuse inc_abuse_cnt
    default_backend api

backend api
    balance roundrobin
%s
backend Abuse
    stick-table type ip size 100k expire %s store gpc0,http_req_rate(%s)
`, cmp.Or(r.Listen, ":8080"), comparison, &servers, r.banFor(), r.Limit.period)
}

// backend is a flag that holds a server's host:port, given with or without http://.
type backend string

func (b *backend) UnmarshalText(text []byte) error {
	raw := string(text)
	if _, err := strconv.ParseUint(raw, 10, 64); err == nil { // it would be taken for a host's name
		return fmt.Errorf("%q is only a port; write http://127.0.0.1:%s", raw, raw)
	}
	if !strings.Contains(raw, "://") {
		raw = "http://" + raw
	}
	u, err := url.Parse(raw)
	if err == nil {
		u.Host = net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), "80"))
	}
	switch {
	case err != nil || !isHostPort(u) || raw == "http://" || u.Port() == "0":
		return fmt.Errorf("%q is not a server's URL; write one like http://127.0.0.1:3000", text)
	case u.Scheme != "http":
		return fmt.Errorf("%q is not plain HTTP; give an http:// URL", text)
	case strings.Trim(u.Path, "/") != "":
		return fmt.Errorf("%q has a path, but requests keep their own; remove %q", text, u.Path)
	}
	*b = backend(u.Host)
	return nil
}

// limit is a flag that holds so many requests in a period.
type limit struct {
	requests uint64
	period   duration
}

func (l *limit) UnmarshalText(text []byte) (err error) {
	requests, period, found := strings.Cut(string(text), "/")
	if l.requests, err = strconv.ParseUint(requests, 10, 31); err != nil || l.requests == 0 || !found {
		return fmt.Errorf("%q is not a limit; write so many requests in a period, as in 100/10s", text)
	}
	if len(period) == 1 && period > "9" { // 10/s
		period = "1" + period
	}
	if err = l.period.UnmarshalText([]byte(period)); err == nil && time.Duration(l.period) > proxy.MaxDuration {
		err = fmt.Errorf("%q is too long; the most is 24d", period)
	}
	return err
}
