package config

import (
	"fmt"
	"strings"
	"time"
)

const (
	many    = -1
	proxies = Defaults | Listen
)

// directive is one keyword. Without a parse function it is skipped with a
// notice, and usage says why that is harmless.
type directive struct {
	in          Kind
	least, most int // arguments
	usage       string
	parse       func(p *parser, args []string) error
}

var directives = map[string]directive{
	"maxconn":           {Global | Defaults | Frontend, 1, 1, "10000", parseMaxConn},
	"mode":              {proxies, 0, many, "", parseMode},
	"bind":              {Frontend, 1, many, ":8080", parseBind},
	"default_backend":   {Defaults | Frontend, 1, 1, "api", parseDefaultBackend},
	"balance":           {Defaults | Backend, 0, 1, "roundrobin", parseBalance},
	"server":            {Backend, 2, 2, "api01 127.0.0.1:3000", parseServer},
	"stick-table":       {Listen, 0, many, "", parseTable},
	"option forwardfor": {proxies, 0, 0, "", func(p *parser, _ []string) error { p.section.ForwardFor = true; return nil }},

	"acl":                    {Listen, 1, many, "is_abuse src_http_req_rate(Abuse) ge 10", keepACL},
	"tcp-request connection": {Frontend, 1, many, "reject if is_abuse", keepRule},
	"http-request":           {Listen, 1, many, "deny if is_abuse", keepRule},
	"use_backend":            {Frontend, 1, many, "api", keepRule},

	"timeout connect":         timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Connect }),
	"timeout client":          timeout(Frontend, func(t *Timeouts) *time.Duration { return &t.Client }),
	"timeout server":          timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Server }),
	"timeout http-request":    timeout(Frontend, func(t *Timeouts) *time.Duration { return &t.HTTPRequest }),
	"timeout http-keep-alive": timeout(Frontend, func(t *Timeouts) *time.Duration { return &t.HTTPKeepAlive }),
	"timeout tunnel":          timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Tunnel }),

	"daemon":             {in: Global, usage: "Stickler stays in the foreground"},
	"nbthread":           {in: Global, usage: "Stickler uses every core"},
	"log":                {in: Global | proxies, usage: seeAccessLog},
	"option httplog":     {in: proxies, usage: seeAccessLog},
	"option dontlognull": {in: proxies, usage: seeAccessLog},
}

const seeAccessLog = "--access-log turns on the access log"

// timeout is a time limit that acts on one side of the proxy.
func timeout(side Kind, field func(*Timeouts) *time.Duration) directive {
	return directive{proxies, 1, 1, "30s", func(p *parser, args []string) (err error) {
		if p.section.Kind&(Defaults|side) == 0 {
			name, _ := keyword(p.line.Words)
			p.report.Addf(Warning, p.line.Pos, "%q has no effect here; move it to a %s section", name, Defaults|side)
		}
		*field(&p.section.Timeouts), err = parseDuration(args[0])
		return err
	}}
}

func keepACL(p *parser, _ []string) error {
	p.section.ACLs = append(p.section.ACLs, p.line)
	return nil
}

func keepRule(p *parser, _ []string) error {
	if !p.line.Guessed {
		p.section.Rules = append(p.section.Rules, p.line)
	}
	return nil
}

func parseMaxConn(p *parser, args []string) (err error) {
	limit := &p.section.MaxConn
	if p.section.Kind == Global {
		limit = &p.config.MaxConn
	}
	*limit, err = parseCount(args[0])
	return err
}

func parseMode(p *parser, args []string) error {
	p.section.hasMode = true // even if it is wrong: one error is enough
	if mode := strings.Join(args, " "); mode != "http" {
		return fmt.Errorf(`mode %q is not supported; use "mode http"`, mode)
	}
	return nil
}

func parseDefaultBackend(p *parser, _ []string) error {
	if line := p.line; !line.Guessed {
		p.section.DefaultBackend = &line
	}
	return nil
}

func parseBalance(_ *parser, args []string) error {
	if len(args) > 0 && args[0] != "roundrobin" {
		return fmt.Errorf(`balance %q is not supported; use "balance roundrobin"`, args[0])
	}
	return nil
}

func parseBind(p *parser, args []string) error {
	bind := Bind{Pos: p.line.Pos}
	for _, option := range args[1:] {
		if option != "v4v6" && option != "v6only" {
			return fmt.Errorf("%q on a bind line is not supported; remove it", option)
		}
		bind.V6Only = option == "v6only"
	}
	for word := range strings.SplitSeq(args[0], ",") {
		var err error
		if bind.Address, err = parseAddress(word); err != nil {
			return err
		}
		p.section.Binds = append(p.section.Binds, bind)
	}
	return nil
}

func parseServer(p *parser, args []string) error {
	if err := CheckName(args[0]); err != nil {
		return err
	}
	if other, taken := p.servers[args[0]]; taken {
		return fmt.Errorf("%q already names the server at line %d; rename one", args[0], other.Line)
	}
	p.servers[args[0]] = p.line.Pos
	address, err := parseAddress(args[1])
	if err != nil {
		return err
	}
	if address.Port == 0 {
		return fmt.Errorf("%q has port 0; give the server's port", args[1])
	}
	p.section.Servers = append(p.section.Servers, Server{p.line.Pos, args[0], address})
	return nil
}
