package config

import (
	"fmt"
	"maps"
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

var directives = merged(generalDirectives, bindDirectives, serverDirectives, ruleDirectives)

func merged(tables ...map[string]directive) map[string]directive {
	all := map[string]directive{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

var generalDirectives = map[string]directive{
	"maxconn": {Global | Defaults | Frontend, 1, 1, "10000", parseMaxConn},
	"mode":    {proxies, 0, many, "", parseMode},

	"timeout connect":         timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Connect }),
	"timeout client":          timeout(Frontend, func(t *Timeouts) *time.Duration { return &t.Client }),
	"timeout server":          timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Server }),
	"timeout http-request":    timeout(Frontend, func(t *Timeouts) *time.Duration { return &t.HTTPRequest }),
	"timeout http-keep-alive": timeout(Frontend, func(t *Timeouts) *time.Duration { return &t.HTTPKeepAlive }),
	"timeout tunnel":          timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Tunnel }),
	"timeout tarpit":          timeout(Listen, func(t *Timeouts) *time.Duration { return &t.Tarpit }),
	"timeout queue":           timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Queue }),
	"timeout check":           timeout(Backend, func(t *Timeouts) *time.Duration { return &t.Check }),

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
