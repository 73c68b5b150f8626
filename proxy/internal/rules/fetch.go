package rules

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"stickler/proxy/internal/config"
	"stickler/proxy/internal/stick"
)

// fetch is a compiled sample fetch. Exactly one of its functions is set. A
// false result means no sample, which matches no pattern at all.
type fetch struct {
	word string // as written

	integer func(*Session) (int64, bool)
	address func(*Session) (netip.Addr, bool)
	boolean func(*Session) bool

	counter *counterFetch // set if it reads a table
}

type fetchBuilder func(c *sectionCompiler, args []string) (*fetch, error)

// fetches holds every sample fetch by name.
var fetches = withCounterFetches(map[string]fetchBuilder{
	"src":          plain(fetch{address: func(s *Session) (netip.Addr, bool) { return s.Source, true }}),
	"always_true":  plain(fetch{boolean: func(*Session) bool { return true }}),
	"always_false": plain(fetch{boolean: func(*Session) bool { return false }}),
})

// counterAccesses holds the ways to use a counter. Each is a fetch under the
// prefixes src_, sc_ and sc0_ to sc2_.
var counterAccesses = map[string]counterAccess{
	"get_gpc0":      {counter: stick.GPC0},
	"inc_gpc0":      {counter: stick.GPC0, change: raiseGPC0},
	"conn_cnt":      {counter: stick.ConnCount},
	"conn_rate":     {counter: stick.ConnRate},
	"http_req_cnt":  {counter: stick.RequestCount},
	"http_req_rate": {counter: stick.RequestRate},
}

type counterAccess struct {
	counter stick.Counter
	// change is the side effect, and returns the sample. Without it the counter is only read.
	change func(*Session, *stick.Table) uint32
}

func plain(f fetch) fetchBuilder {
	return func(_ *sectionCompiler, args []string) (*fetch, error) {
		if len(args) > 0 {
			return nil, fmt.Errorf("the argument %q is not needed; remove it", args[0])
		}
		copied := f
		return &copied, nil
	}
}

func (c *sectionCompiler) compileFetch(word string) (*fetch, error) {
	name, args, err := config.SplitCall(word)
	if err != nil {
		return nil, err
	}
	build, ok := fetches[name]
	if !ok {
		return nil, fmt.Errorf("the fetch %q is not supported; %s", name, config.Suggest(name, slices.Collect(maps.Keys(fetches)), "remove it"))
	}
	f, err := build(c, args)
	if err != nil {
		return nil, fmt.Errorf("in %q, %w", word, err)
	}
	f.word = word
	return f, nil
}

// bySource stands for the slot of a src_ fetch, which needs none.
const bySource = -1

// counterFetch is a counterAccess bound to a slot, a table or both.
type counterFetch struct {
	counterAccess
	slot  int
	table *stick.Table // nil for the table that the slot tracks
	// tables are those that it may meet at run time.
	tables []*stick.Table
}

func withCounterFetches(all map[string]fetchBuilder) map[string]fetchBuilder {
	for suffix, access := range counterAccesses {
		for slot := bySource; slot < numSlots; slot++ {
			prefix := "sc" + strconv.Itoa(slot) + "_"
			if slot == bySource {
				prefix = "src_"
			}
			all[prefix+suffix] = func(c *sectionCompiler, args []string) (*fetch, error) {
				return c.compileCounterFetch(access, slot, args)
			}
		}
		all["sc_"+suffix] = func(c *sectionCompiler, args []string) (*fetch, error) {
			slot, err := parseSlot(args)
			if err != nil {
				return nil, err
			}
			return c.compileCounterFetch(access, slot, args[1:])
		}
	}
	return all
}

func parseSlot(args []string) (int, error) {
	if len(args) > 0 {
		if slot, err := strconv.Atoi(args[0]); err == nil && slot >= 0 && slot < numSlots {
			return slot, nil
		}
	}
	return 0, fmt.Errorf("the first argument is not a slot; give a number from 0 to %d", numSlots-1)
}

func (c *sectionCompiler) compileCounterFetch(access counterAccess, slot int, args []string) (*fetch, error) {
	f := &counterFetch{counterAccess: access, slot: slot}
	var err error
	switch {
	case len(args) > 1:
		err = fmt.Errorf("the argument %q is not needed; remove it", args[1])
	case len(args) == 1:
		f.table, err = c.table(args[0])
	case slot == bySource:
		f.table, err = c.table(c.section.Name)
	}
	return &fetch{integer: f.sample, counter: f}, err
}

// tableFor returns nil if the fetch has no sample in this session.
func (f *counterFetch) tableFor(s *Session) *stick.Table {
	table := f.table
	if f.slot != bySource && (table == nil || s.slots[f.slot] == nil) {
		table = s.slots[f.slot]
	}
	if table == nil || !table.Stores(f.counter) {
		return nil
	}
	return table
}

func (f *counterFetch) sample(s *Session) (int64, bool) {
	switch table := f.tableFor(s); {
	case table == nil:
		return 0, false
	case f.change != nil:
		return int64(f.change(s, table)), true
	default:
		return int64(table.Read(s.Key, f.counter, s.now)), true
	}
}
