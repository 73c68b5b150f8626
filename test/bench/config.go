package main

import "fmt"

const (
	originBody = "Hello from the origin.\n"
	// banThreshold is the request that gets a client banned, in a config with bans.
	banThreshold = 3
	outOfReach   = 1_000_000_000
	tableName    = "clients"
)

// proxyConfig is the abuse recipe, for either proxy. With bans, the threshold is low and wrk is exempt.
func proxyConfig(bind, origin string, bans bool) string {
	threshold, exemption := outOfReach, ""
	if bans {
		threshold, exemption = banThreshold, "http-request allow if { src 127.0.0.1 }"
	}
	return fmt.Sprintf(`global
    maxconn 400

defaults
    mode http
    timeout connect 5s
    timeout client 30s
    timeout server 30s

frontend site
    bind %[1]s
    acl too_fast src_http_req_rate(%[3]s) ge %[4]d
    acl flag src_inc_gpc0(%[3]s) gt 0
    acl flagged src_get_gpc0(%[3]s) gt 0
    tcp-request connection track-sc0 src table %[3]s
    tcp-request connection reject if flagged
    %[5]s
    http-request deny if flagged
    http-request deny if too_fast flag
    default_backend origin

backend origin
    balance roundrobin
    server one %[2]s
    server two %[2]s

backend %[3]s
    stick-table type ip size 100k expire 30m store gpc0,http_req_rate(10s)
`, bind, origin, tableName, threshold, exemption)
}

// originConfig runs nginx as one process that writes only under its prefix.
func originConfig(bind string) string {
	return fmt.Sprintf(`daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events { worker_connections 1000; }
http {
    access_log off;
    keepalive_requests %d;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {
        listen %s;
        return 200 %q;
    }
}
`, outOfReach, bind, originBody)
}
