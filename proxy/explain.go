package proxy

import (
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
	// Status is the answer, or zero if the connection is reset.
	Status int
	// Table is the table that causes it, if one does.
	Table string
	// Until is the zero time if waiting does not help.
	Until time.Time
}

// Key returns the key under which an address is counted, or an error that says
// why the text is no address.
func (p *Proxy) Key(address string) (string, error) {
	return (&Table{keying: p.keying}).Key(address)
}

// Blocks returns the rule, if any, that each frontend refuses an address with
// while its counters are as they are now. Nothing is counted or changed.
func (p *Proxy) Blocks(address string) (blocks []Block, err error) {
	if _, err := p.keying.Parse(address); err != nil {
		return nil, err
	}
	source, _ := stick.ParseRange(address)
	for _, s := range p.config.Sections {
		if s.Kind&config.Frontend == 0 {
			continue
		}
		if r := p.program.Frontends[s].Probe(source.Addr(), clock.Now()); r.Rule != nil {
			blocks = append(blocks, Block{s.Name, r.Rule.Reason, r.Rule.Status, tableName(r.Table), clock.NewWall().ToWall(r.Until)})
		}
	}
	return blocks, nil
}

func tableName(table *stick.Table) string {
	if table == nil {
		return ""
	}
	return table.Config().Name
}
