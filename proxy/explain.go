package proxy

import (
	"net/netip"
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
