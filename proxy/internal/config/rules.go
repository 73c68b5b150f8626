package config

// ruleDirectives are kept as words, for package rules.
var ruleDirectives = map[string]directive{
	"acl":                    {Listen, 1, many, "is_abuse src_http_req_rate(Abuse) ge 10", keepACL},
	"tcp-request connection": {Frontend, 1, many, "reject if is_abuse", keepRule},
	"http-request":           {Listen, 1, many, "deny if is_abuse", keepRule},
	"use_backend":            {Frontend, 1, many, "api", keepRule},
	"default_backend":        {Defaults | Frontend, 1, 1, "api", parseDefaultBackend},
	"stick-table":            {Listen, 0, many, "", parseTable},
	"option forwardfor":      {proxies, 0, 0, "", func(p *parser, _ []string) error { p.section.ForwardFor = true; return nil }},
}

// RuleSettings is the part of Settings that shapes a request's handling.
type RuleSettings struct {
	// ForwardFor is whether the client's address is added as X-Forwarded-For.
	ForwardFor bool
	// DefaultBackend is the default_backend line, if there is one.
	DefaultBackend *Line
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

func parseDefaultBackend(p *parser, _ []string) error {
	if line := p.line; !line.Guessed {
		p.section.DefaultBackend = &line
	}
	return nil
}
