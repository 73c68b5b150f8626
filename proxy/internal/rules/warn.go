package rules

import (
	"slices"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/stick"
)

// warn reports limiters that load but can never fire. HAProxy says nothing of them.
func (c *sectionCompiler) warn() {
	for _, t := range c.tests {
		if t.fetch.counter != nil {
			c.warnOfCounter(t.Pos, t.fetch.word, t.fetch.counter)
		}
	}
	for name, a := range c.acls {
		if t := a.tests[0]; !a.used && t.fetch.counter != nil {
			c.report.Addf(config.Warning, t.Pos, "no rule uses the ACL %q, so it can never fire; add one like \"http-request deny if %s\"", name, name)
		}
	}
	if c.section.Kind == config.Frontend && len(c.frontend.routes) == 0 {
		c.report.Addf(config.Warning, c.section.Pos, "frontend %q has no backend, so it answers 503; add a \"default_backend\" line", c.section.Name)
	}
}

func (c *sectionCompiler) warnOfCounter(pos config.Pos, word string, f *counterFetch) {
	if f.slot != bySource && c.trackedIn(f.slot, nil) == nil {
		c.report.Addf(config.Warning, pos, "%q can never fire: no rule tracks slot %d; add \"http-request track-sc%[2]d src\"", word, f.slot)
	}
	for _, table := range f.tables {
		name := table.Config().Name
		tracked := slices.ContainsFunc(c.trackers, func(t tracker) bool { return t.table == table })
		switch {
		case !table.Stores(f.counter):
			c.report.Addf(config.Warning, pos, "%q can never fire: table %q does not store %s; add it to the table's \"store\" list", word, name, f.counter)
		case !tracked && f.counter != stick.GPC0: // which presets and fetches raise without tracking
			c.report.Addf(config.Warning, pos, "%q can never fire: no rule tracks clients in table %q; add \"tcp-request connection track-sc0 src table %s\"", word, name, name)
		}
	}
}
