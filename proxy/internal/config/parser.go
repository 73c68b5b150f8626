package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxSize is the largest file that Parse takes.
const MaxSize = 4 << 20

var sectionKinds = map[string]Kind{
	"global": Global, "defaults": Defaults, "frontend": Frontend, "backend": Backend, "listen": Listen,
}

var unsupportedSections = []string{
	"cache", "crt-store", "fcgi-app", "http-errors", "log-forward", "mailers", "peers", "program", "resolvers", "ring", "userlist",
}

type parser struct {
	config   *Config
	report   *Report
	defaults *Section
	section  *Section // nil before the first one
	line     Line
}

// Parse reads a file's text. The Config is whole only if the report gains no error.
func Parse(file, text string, report *Report) *Config {
	p := &parser{config: &Config{File: file}, report: report, defaults: &Section{}}
	switch {
	case len(text) > MaxSize:
		report.Addf(Error, Pos{File: file}, "the file is larger than %d MiB; is it a config?", MaxSize>>20)
	case strings.ContainsRune(text, 0):
		report.Addf(Error, Pos{File: file}, "the file holds NUL bytes, as UTF-16 does; save it as UTF-8")
	default:
		for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
			pos := Pos{file, i + 1}
			report.Fail(pos, p.parseLine(pos, line))
		}
		p.checkWhole()
	}
	return p.config
}

func (p *parser) parseLine(pos Pos, text string) error {
	words, err := splitWords(text)
	if len(words) == 0 {
		return err
	}
	p.line = Line{pos, words}
	if kind, ok := sectionKinds[words[0]]; ok {
		return p.startSection(kind, words[1:])
	}
	if slices.Contains(unsupportedSections, words[0]) && len(words) <= 2 {
		p.section = &Section{} // of no kind, so that its lines add no more errors
		return fmt.Errorf("a %q section is not supported; remove it", words[0])
	}
	if p.section != nil && p.section.Kind == 0 {
		return nil
	}
	name, args := keyword(words)
	d, ok := directives[name]
	switch {
	case !ok && utf8.RuneCountInString(name) != len(name):
		return fmt.Errorf("%+q holds a character that is not ASCII; type the word and its spaces again", name)
	case !ok:
		known := slices.AppendSeq(slices.Collect(maps.Keys(directives)), maps.Keys(sectionKinds))
		return fmt.Errorf("%q is not supported; %s", name, Suggest(name, known, "remove it"))
	case p.section == nil || p.section.Kind&d.in == 0:
		return fmt.Errorf("%q does not belong here; move it to a %s section", name, d.in)
	case d.parse == nil:
		p.report.Addf(Notice, pos, "%q is skipped: %s", name, d.usage)
		return nil
	case len(args) < d.least || d.most != many && len(args) > d.most:
		return wrongArguments(name, args, d)
	}
	return d.parse(p, args)
}

// keyword splits off a directive's name, which may be two words.
func keyword(words []string) (name string, args []string) {
	if len(words) > 1 && slices.Contains([]string{"option", "timeout", "tcp-request"}, words[0]) {
		return words[0] + " " + words[1], words[2:]
	}
	return words[0], words[1:]
}

func wrongArguments(name string, args []string, d directive) error {
	usage := strings.TrimSpace(name + " " + d.usage)
	if len(args) < d.least {
		return fmt.Errorf("%q is incomplete; write it like %q", name, usage)
	}
	return fmt.Errorf("%q after %q is not supported; write it like %q", args[d.most], name, usage)
}

func (k Kind) String() string {
	var names []string
	for _, name := range []string{"global", "defaults", "frontend", "backend"} {
		if k&sectionKinds[name] != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func (p *parser) startSection(kind Kind, args []string) error {
	p.section = &Section{Pos: p.line.Pos, Kind: kind}
	if kind == Defaults {
		p.defaults = p.section
	}
	keyword, names := p.line.Words[0], 1
	if kind == Global {
		names = 0
	}
	if kind&Listen != 0 {
		p.section.Settings = p.defaults.Settings
		if len(args) == 0 {
			return fmt.Errorf("%q needs a name; write it like \"%s web\"", keyword, keyword)
		}
		if err := CheckName(args[0]); err != nil {
			return err
		}
		if other := p.config.Find(kind, args[0]); other != nil {
			return fmt.Errorf("%q already names the section at line %d; rename one", args[0], other.Line)
		}
		p.section.Name = args[0]
		p.config.Sections = append(p.config.Sections, p.section)
	}
	if len(args) > names {
		return fmt.Errorf("%q after %q is not supported; remove it", args[names], keyword)
	}
	return nil
}

// checkWhole finds what is wrong with the file but with no one line of it.
func (p *parser) checkWhole() {
	linesFailed := p.report.Failed() // then what is missing may only be misspelled
	if len(p.config.Names(Frontend)) == 0 && !linesFailed {
		p.report.Addf(Error, Pos{File: p.config.File}, `there is nothing to serve; add a "frontend" with a "bind" line`)
	}
	bound, tables := map[Address]Pos{}, map[string]Pos{}
	for _, s := range p.config.Sections {
		if s.Kind == Frontend && len(s.Binds) == 0 && !linesFailed {
			p.report.Addf(Error, s.Pos, `frontend %q listens nowhere; add a line like "bind :8080"`, s.Name)
		}
		if !s.hasMode && len(s.Binds)+len(s.Servers) > 0 {
			p.report.Addf(Error, s.Pos, `%q is in mode tcp, the default, which is not supported; add "mode http"`, s.Name)
		}
		if len(s.Binds) > 0 && s.Timeouts.Client == 0 && !linesFailed {
			p.report.Addf(Warning, s.Pos, `%q lets idle clients stay for ever; add "timeout client 50s"`, s.Name)
		}
		if len(s.Servers) > 0 && s.Timeouts.Server == 0 && !linesFailed {
			p.report.Addf(Warning, s.Pos, `%q waits for ever on a silent server; add "timeout server 50s"`, s.Name)
		}
		for _, b := range s.Binds {
			if other, taken := bound[b.Address]; taken && b.Port != 0 {
				p.report.Addf(Error, b.Pos, "%q is already bound at line %d; use another port", b.String(), other.Line)
			}
			bound[b.Address] = b.Pos
		}
		if s.Table != nil {
			if other, taken := tables[s.Name]; taken {
				p.report.Addf(Error, s.Table.Pos, "%q already names the table at line %d; rename one section", s.Name, other.Line)
			}
			tables[s.Name] = s.Table.Pos
		}
	}
	for _, s := range p.config.Sections {
		for i, b := range s.Binds {
			if _, taken := bound[Address{"0.0.0.0", b.Port}]; taken && b.Host == "::" {
				s.Binds[i].V6Only = true
			}
		}
	}
}
