package main

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
)

// proxy is a running proxy. Only Stickler has an admin address and a token.
type proxy struct {
	name, address string
	pid           int
	admin, token  string
}

func (p *proxy) authorization() http.Header {
	return http.Header{"Authorization": {"Bearer " + p.token}}
}

// starter starts a proxy on the proxies' core, and returns once it relays the origin's answer.
type starter func(ctx context.Context, r *rig, bans bool) (*proxy, error)

func startHAProxy(ctx context.Context, r *rig, bans bool) (*proxy, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	config, err := r.writeConfig(proxyConfig(address, r.origin, bans))
	if err != nil {
		return nil, err
	}
	cmd := r.pinned(ctx, r.proxyCore, r.haproxy, "-db", "-f", config)
	if err := r.serve(ctx, "HAProxy", cmd, func(string) error { return probe(ctx, address) }); err != nil {
		return nil, err
	}
	return &proxy{name: "HAProxy", address: address, pid: cmd.Process.Pid}, nil
}

var sticklerReady = regexp.MustCompile(`(?s)msg=listening .*?address=(\S+).*msg=ready .*?admin=(?:http://)?([\d.:]+)`)

func startStickler(ctx context.Context, r *rig, bans bool) (*proxy, error) {
	config, err := r.writeConfig(proxyConfig("127.0.0.1:0", r.origin, bans))
	if err != nil {
		return nil, err
	}
	p := &proxy{name: "Stickler", token: rand.Text()}
	cmd := r.pinned(ctx, r.proxyCore, r.stickler, "serve", "-f", config, "--data-dir", filepath.Dir(config), "--admin", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "STICKLER_TOKEN="+p.token)
	return p, r.serve(ctx, p.name, cmd, func(output string) error {
		match := sticklerReady.FindStringSubmatch(output)
		if match == nil {
			return errors.New("it has not logged its addresses")
		}
		p.address, p.admin, p.pid = match[1], match[2], cmd.Process.Pid
		return probe(ctx, p.address)
	})
}

func startOrigin(ctx context.Context, r *rig) (address string, err error) {
	if address, err = freeAddress(); err != nil {
		return "", err
	}
	config, err := r.writeConfig(originConfig(address))
	if err != nil {
		return "", err
	}
	cmd := r.pinned(ctx, r.loadCore, r.nginx, "-e", "stderr", "-p", filepath.Dir(config), "-c", config)
	return address, r.serve(ctx, "nginx", cmd, func(string) error { return probe(ctx, address) })
}

// freeAddress is for a server that cannot be given port 0.
func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
