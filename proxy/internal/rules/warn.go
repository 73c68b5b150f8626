package rules

import (
	"maps"
	"slices"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/stick"
)

// warn reports limiters that load but can never fire. HAProxy says nothing of them.
func (c *sectionCompiler) warn() {
	for _, t := range c.tests {
		if t.fetch.counter != nil && !c.report.Full(config.Warning) {
			c.warnOfCounter(t.Pos, t.fetch.word, t.fetch.counter)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.acls)) {
		a := c.acls[name]
		if i := slices.IndexFunc(a.tests, func(t *test) bool { return t.fetch.counter != nil }); i >= 0 && !a.used {
			c.report.Addf(config.Warning, a.tests[i].Pos, "no rule uses the ACL %q, so it can never fire; add one like \"http-request deny if %s\"", name, name)
		}
	}
	c.warnOfEarlySlots()
	if c.section.Kind == config.Frontend && len(c.frontend.routes) == 0 {
		c.report.Addf(config.Warning, c.section.Pos, "frontend %q has no backend, so it answers 503; add a \"default_backend\" line", c.section.Name)
	}
}

// warnOfCounter warns only if the fetch is dead in every table that it can meet.
func (c *sectionCompiler) warnOfCounter(pos config.Pos, word string, f *counterFetch) {
	if f.slot != bySource && len(c.atRequest[f.slot]) == 0 {
		c.report.Addf(config.Warning, pos, "%q can never fire: no rule tracks slot %d here; add \"http-request track-sc%[2]d src\"", word, f.slot)
		return
	}
	if slices.ContainsFunc(f.tables, func(table *stick.Table) bool {
		return table.Stores(f.counter) && (c.tracked[table] || f.counter == stick.GPC0) // which presets and fetches raise without tracking
	}) {
		return
	}
	if table, name := f.tables[0], f.tables[0].Config().Name; !table.Stores(f.counter) {
		c.report.Addf(config.Warning, pos, "%q can never fire: table %q does not store %s; add it to the table's \"store\" list", word, name, f.counter)
	} else {
		c.report.Addf(config.Warning, pos, "%q can never fire: no rule tracks clients in table %q; add \"tcp-request connection track-sc0 src table %s\"", word, name, name)
	}
}

// warnOfEarlySlots finds connection rules that read a slot which only a request fills.
func (c *sectionCompiler) warnOfEarlySlots() {
	seen := map[*acl]bool{}
	for _, rule := range c.frontend.connection {
		for a := range rule.acls {
			if seen[a] {
				continue
			}
			seen[a] = true
			for _, t := range a.tests {
				if f := t.fetch.counter; f != nil && f.slot != bySource && len(c.atConnect[f.slot]) == 0 && len(c.atRequest[f.slot]) > 0 {
					c.report.Addf(config.Warning, rule.Pos, "%q can never fire in a connection rule: only requests track slot %d; track it with \"tcp-request connection\"", t.fetch.word, f.slot)
				}
			}
		}
	}
}
