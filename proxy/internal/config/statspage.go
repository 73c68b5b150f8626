package config

import (
	"cmp"
	"slices"
	"strings"
)

// statsPage is where HAProxy would serve its stats page.
type statsPage struct {
	// Pos is that of the line that turned it on, or zero.
	Pos
	uri string
}

// statsPageDirectives each turn the page on.
var statsPageDirectives = map[string]directive{
	"stats enable": {proxies, 0, 0, "", noteStatsPage},
	"stats auth":   {proxies, 0, many, "", noteStatsPage},
	"stats realm":  {proxies, 0, many, "", noteStatsPage},
	"stats scope":  {proxies, 0, many, "", noteStatsPage},
	"stats uri":    {proxies, 1, 1, "/stats", noteStatsPage},
}

func noteStatsPage(p *parser, args []string) error {
	page := &p.section.statsPage
	if page.Line < p.section.Line { // as in HAProxy, a section's own lines replace all that it inherits
		*page = statsPage{Pos: p.line.Pos}
	}
	if p.line.Words[1] == "uri" {
		page.uri = args[0]
	}
	p.report.Addf(Notice, p.line.Pos, `"stats %s" is skipped: %s`, p.line.Words[1], noStatsPage)
	return nil
}

// settleStatsPage keeps requests for the page, which often carry its password,
// from reaching a server that HAProxy never showed them to.
func (p *parser) settleStatsPage(s *Section) {
	page := s.statsPage
	switch {
	case page.Line == 0:
	case s.servesOnlyStats():
		p.report.Addf(Notice, s.Pos, "%q is skipped, and its port stays closed: it serves only the stats page", s.Name)
		s.retire()
	case len(s.Binds)+len(s.Servers) > 0:
		uri := cmp.Or(page.uri, "/haproxy?stats")
		p.report.Addf(Notice, page.Pos, "requests for the stats page at %q are answered 404", uri)
		test := []string{"{", "path_beg", "--", uri, "}"}
		if path, _, hasQuery := strings.Cut(uri, "?"); hasQuery {
			test = []string{"{", "path", "--", path, "}", "{", "url", "-m", "sub", "--", uri, "}"}
		}
		s.Rules = append(s.Rules, Line{Pos: page.Pos, Words: append(strings.Fields("http-request deny deny_status 404 if"), test...)})
	}
}

// servesOnlyStats is true of a frontend that has nowhere to send a request and no answers of its own.
func (s *Section) servesOnlyStats() bool {
	answers := func(rule Line) bool {
		return rule.Words[0] == "use_backend" || rule.Words[0] == "redirect" || rule.Words[0] == "http-request" && rule.Words[1] == "return" ||
			rule.Words[0] == "http-request" && rule.Words[1] == "redirect"
	}
	return s.Kind&Frontend != 0 && len(s.Servers) == 0 && s.DefaultBackend == nil && !slices.ContainsFunc(s.Rules, answers)
}
