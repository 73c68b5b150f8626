package proxy

import (
	"net/netip"
	"slices"
	"time"

	"stickler/proxy/internal/clock"
	"stickler/proxy/internal/config"
	"stickler/proxy/internal/stick"
)

// Block is a rule that refuses a client.
type Block struct {
	Frontend string
	// Rule is the rule's text and position.
	Rule string
	// Table is the table that causes it, if one does.
	Table string
	// Until is the zero time if waiting does not help.
	Until time.Time
}

// Key returns the key under which an address is counted, or an error that says
// why the text is no address. The key of a string stands for itself and, if
// the config has a table of strings, so does any text but a range for a string.
func (p *Proxy) Key(text string) (string, error) {
	key, err := findAddress(&p.lists, p.keying, text)
	switch _, notARange := stick.ParseRange(text); {
	case err == nil:
		return p.keying.Format(key), nil
	case stick.IsHashedForm(text) || notARange != nil && slices.ContainsFunc(p.Tables(), (*Table).Hashed):
		return stick.FormatHashed(p.keying.ParseHashed(text)), nil
	}
	return "", err
}

// Blocks returns the rule, if any, with which each frontend would refuse a plain
// "GET /" from an address while its counters are as they are now, deny lists
// aside. The address is unmapped and has no zone. Nothing is counted or changed.
func (p *Proxy) Blocks(address netip.Addr) (blocks []Block) {
	g := p.current.Load()
	for _, s := range g.config.Sections {
		if s.Kind&config.Frontend == 0 {
			continue
		}
		if v := g.program.Frontends[s].Probe(address, clock.Now()); v.Refused() {
			blocks = append(blocks, Block{s.Name, v.Rule.Reason, tableName(v.Table), clock.NewWall().ToWall(v.Until)})
		}
	}
	return blocks
}

func tableName(table *stick.Table) string {
	if table == nil {
		return ""
	}
	return table.Config().Name
}
