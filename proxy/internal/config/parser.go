package config

import (
	"cmp"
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
	servers  map[string]Pos // the section's, by name
	tables   int
}

// Parse reads a file's text. The Config is whole only if the report gains no error.
func Parse(file, text string, report *Report) *Config {
	cfg := &Config{File: file, Backends: map[string]int{}, frontends: map[string]int{}}
	p := &parser{config: cfg, report: report, defaults: &Section{}}
	switch {
	case len(text) > MaxSize:
		report.Addf(Error, Pos{File: file}, "the file is larger than %d MiB; is it a config?", MaxSize>>20)
	case strings.ContainsRune(text, 0):
		report.Addf(Error, Pos{File: file}, "the file holds NUL bytes, as UTF-16 does; save it as UTF-8")
	default:
		for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
			pos := Pos{file, i + 1}
			if report.Fail(pos, p.parseLine(pos, line)); report.Full(Error) {
				break
			}
		}
		p.checkWhole()
	}
	return p.config
}

func (p *parser) parseLine(pos Pos, text string) error {
	words, err := lex(text)
	switch {
	case len(words) == 0:
		return err
	case err != nil:
		p.assume(Line{Pos: pos, Words: words})
		return err
	}
	return p.parseWords(Line{Pos: pos, Words: words})
}

// assume takes a faulty line for what it probably meant, and reports nothing of
// it. So what the line declares exists, and its users add no more errors.
func (p *parser) assume(line Line) {
	defer func(report *Report) { p.report = report }(p.report)
	p.report = &Report{}
	line.Guessed = true
	_ = p.parseWords(line) // the line has its error already
}

func (p *parser) parseWords(line Line) error {
	p.line = line
	words := line.Words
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
	case !ok:
		return p.unknownKeyword(name, args)
	case p.section == nil || p.section.Kind&d.in == 0:
		return fmt.Errorf("%q does not belong here; move it to a %s section", name, d.in)
	case d.parse == nil:
		p.report.Addf(Notice, line.Pos, "%q is skipped: %s", name, d.usage)
		return nil
	case len(args) < d.least || d.most != many && len(args) > d.most:
		return wrongArguments(name, args, d)
	}
	return d.parse(p, args)
}

// families are the first words of the directives whose names have two.
var families = []string{"option", "timeout", "tcp-request"}

// keyword splits off a directive's name.
func keyword(words []string) (name string, args []string) {
	if len(words) > 1 && slices.Contains(families, words[0]) {
		return words[0] + " " + words[1], words[2:]
	}
	return words[0], words[1:]
}

func (p *parser) unknownKeyword(name string, args []string) error {
	known := slices.Concat(slices.Collect(maps.Keys(directives)), slices.Collect(maps.Keys(sectionKinds)), families)
	slices.Sort(known)
	if slices.Contains(families, name) {
		members := slices.DeleteFunc(known, func(k string) bool { return !strings.HasPrefix(k, name+" ") })
		return fmt.Errorf("%q is incomplete; use one of: %s", name, strings.Join(members, ", "))
	}
	// With more words than a section's line has, it is rather a typo like "default backend api".
	if meant := nearest(name, known); meant != "" && (sectionKinds[meant] == 0 || len(args) <= 1) {
		p.assume(Line{Pos: p.line.Pos, Words: append(strings.Fields(meant), args...)})
	}
	if utf8.RuneCountInString(name) != len(name) {
		return fmt.Errorf("%+q holds a character that is not ASCII; type the word and its spaces again", name)
	}
	return fmt.Errorf("%q is not supported; %s", name, Suggest(name, known, "remove it"))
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
	p.section, p.servers = &Section{Pos: p.line.Pos, Kind: kind}, map[string]Pos{}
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
		if err := cmp.Or(p.declareSection(args[0]), CheckName(args[0])); err != nil {
			return err
		}
	}
	if len(args) > names {
		return fmt.Errorf("%q after %q is not supported; remove it", args[names], keyword)
	}
	return nil
}

// declareSection keeps the section even if its name is taken, so that its rules are checked.
func (p *parser) declareSection(name string) (err error) {
	p.section.Name = name
	for _, kind := range []Kind{Frontend, Backend} {
		declared := p.config.Backends
		if kind == Frontend {
			declared = p.config.frontends
		}
		if p.section.Kind&kind == 0 {
			continue
		}
		if other, taken := declared[name]; taken {
			err = fmt.Errorf("%q already names the section at line %d; rename one", name, p.config.Sections[other].Line)
		}
		declared[name] = len(p.config.Sections)
	}
	p.config.Sections = append(p.config.Sections, p.section)
	return err
}
