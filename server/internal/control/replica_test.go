package control

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"stickler/api"
	"stickler/proxy"
	"stickler/server/internal/cluster"
	"stickler/store"
)

const memberConfig = `
defaults
    mode http
    timeout connect 1s
    timeout client 1s
    timeout server 1s
frontend site
    bind 127.0.0.1:0
    stick-table type ip size 1k expire 1h store gpc0,http_req_rate(10s)
    acl is_abuse src_http_req_rate ge 10
    http-request track-sc0 src
    http-request deny if { src_get_gpc0 gt 0 }
    http-request deny if is_abuse { src_inc_gpc0 gt 0 }
`

// member is a node without NATS: the test carries its records.
type member struct {
	*Controller
	t         *testing.T
	name, dir string
	table     *proxy.Table
}

func newMember(t *testing.T, name string) *member {
	m := &member{t: t, name: name, dir: t.TempDir()}
	m.start()
	t.Cleanup(func() { _ = m.db.Close() })
	return m
}

func (m *member) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *member) start() {
	log := slog.New(slog.DiscardHandler)
	p, problems := proxy.New(proxy.Options{Config: memberConfig, Log: log})
	if p == nil {
		m.t.Fatal(problems)
	}
	node, err := cluster.New(cluster.Options{URLs: []string{"nats://127.0.0.1:1"}, Name: "test", Node: m.name}, p, "test", log)
	m.must(err)
	db, err := store.Open(m.t.Context(), m.dir)
	m.must(err)
	m.Controller, err = New(m.t.Context(), p, db, nil, node, log)
	m.must(err)
	m.table = p.Tables()[0]
}

// crash loses what is unsaved.
func (m *member) crash() {
	m.must(m.db.Close())
	m.start()
}

func (m *member) banByRule(key, reason string, length time.Duration) {
	now := present()
	m.table.Shared().Join(proxy.Record{Key: key, GPC0: 1, Source: proxy.SourceRule, Reason: reason, Since: now, LastSeen: now, End: now.Add(length)}, 0)
}

func (m *member) clear(f proxy.Filter) {
	_, err := m.Clear(m.t.Context(), m.table, f, false)
	m.must(err)
}

// message is some of a member's records, as they were at one time.
type message struct {
	from    string
	records []byte
	lists   map[cluster.Version][]proxy.ListEntry
}

func (m *member) publish(wanted func() bool) message {
	ids := m.replica.Inventory()
	slices.SortFunc(ids, func(a, b cluster.ID) int { return strings.Compare(a.String(), b.String()) })
	sent := message{from: m.name, lists: map[cluster.Version][]proxy.ListEntry{}}
	records := slices.DeleteFunc(m.replica.Records(ids), func(r cluster.Record) bool {
		if r.Kind != cluster.KindList {
			return !wanted()
		}
		_, l, found := m.replica.Entries(r.Scope)
		if found && !r.List.Deleted {
			sent.lists[r.Version] = slices.Collect(l.Within(netip.Prefix{}))
		}
		return !found || !wanted()
	})
	sent.records, _ = json.Marshal(records)
	return sent
}

func everything() bool { return true }

// receive returns how many of the records the member has more to say about.
func (m *member) receive(sent message) (uncovered int) {
	var records []cluster.Record
	m.must(json.Unmarshal(sent.records, &records))
	uncovered = len(records) - len(m.replica.Merge(sent.from, records))
	m.replica.applyPending(m.t.Context())
	for _, list := range m.replica.Wanted() {
		m.must(m.replica.Load(m.t.Context(), list, sent.lists[list.Version]))
	}
	return uncovered
}

// state has a line for each ban, list entry and threshold, with its reason last.
func (m *member) state() (lines []string) {
	flagged, _ := m.table.Records(proxy.Filter{Flagged: new(true)})
	for _, r := range flagged {
		lines = append(lines, fmt.Sprint(r.Key, " ", r.Source, " ", r.End.UnixMilli(), " ", r.Reason))
	}
	for _, l := range m.Lists() {
		for e := range l.Within(netip.Prefix{}) {
			lines = append(lines, fmt.Sprint(l.Name(), " ", actionOf(l), " ", e.Prefix, " ", e.Reason))
		}
	}
	threshold, _ := m.Threshold("site.is_abuse")
	lines = append(lines, fmt.Sprint("threshold ", threshold.Info().Value))
	slices.Sort(lines)
	return lines
}

func reasonsOf(lines []string) (reasons []string) {
	for _, line := range lines {
		reasons = append(reasons, line[strings.LastIndex(line, " ")+1:])
	}
	return reasons
}

// operate makes one change as an operator would, and reports whether it was a removal.
func (m *member) operate(random *rand.Rand, key, reason string) (removes bool) {
	ctx, action := m.t.Context(), []string{api.ActionDeny, api.ActionDeny, api.ActionDeny, api.ActionAllow}[random.IntN(4)]
	if l, exists := m.lists.get("ranges"); exists {
		action = actionOf(l.List)
	}
	var err error
	switch random.IntN(12) {
	case 0, 1:
		_, _, err = m.Preset(ctx, m.table, api.KeyedPreset{Key: key, GPC0: 1, Reason: &reason, TTL: new([]string{"1h", api.Permanent}[random.IntN(2)])}, false)
	case 2, 3:
		m.clear(proxy.Filter{Keys: []string{key}})
		return true
	case 4:
		m.clear([]proxy.Filter{{}, {Flagged: new(true)}, {Range: "192.0.2.0/30"}, {Range: "192.0.2.2/31"}, {Flagged: new(false)}}[random.IntN(5)])
		return true
	case 5:
		_, err = m.ChangeThreshold(ctx, "site.is_abuse", &api.ThresholdChange{Value: new(uint32(9 + random.IntN(4)))})
	case 6, 7, 8:
		_, _, err = m.AddListEntry(ctx, "ranges", action, api.KeyedListing{Prefix: key, Reason: &reason})
	case 9:
		_, _ = m.RemoveListEntries(ctx, "ranges", netip.MustParsePrefix(key+"/32")) // there may be no list
		return true
	case 10:
		_, err = m.ImportList(ctx, "ranges", action, Import{File: strings.NewReader(key + " # " + reason + "\n")})
	case 11:
		m.must(m.DeleteList(ctx, "ranges"))
		return true
	}
	m.must(err)
	return false
}

func TestNodesConvergeWhateverOrderRecordsComeIn(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, members := rand.New(rand.NewPCG(seed, 7)), []*member{newMember(t, "a"), newMember(t, "b"), newMember(t, "c")}
			var stream []message
			var removed []string
			for step := range 150 {
				m, key, reason := members[random.IntN(3)], fmt.Sprint("192.0.2.", random.IntN(6)), fmt.Sprint("step-", step)
				switch roll := random.IntN(20); {
				case roll < 6:
					if before := reasonsOf(m.state()); m.operate(random, key, reason) {
						after := reasonsOf(m.state())
						removed = append(removed, slices.DeleteFunc(before, func(r string) bool { return slices.Contains(after, r) })...)
					}
				case roll < 9:
					if flag, _ := m.table.Shared().Flag(key); flag.GPC0 == 0 {
						time.Sleep(time.Millisecond) // so that no two bans begin at once
						m.banByRule(key, reason, time.Duration(1+random.IntN(9))*time.Hour)
					}
				case roll < 12 || stream == nil:
					stream = append(stream, m.publish(func() bool { return random.IntN(3) > 0 }))
				case roll < 18:
					m.receive(stream[max(0, len(stream)-1-random.IntN(6))])
				case roll < 19:
					_, err := m.Snapshot(t.Context())
					m.must(err)
				default:
					m.crash()
				}
			}
			members = append(members, newMember(t, "new"))
			for range 2 { // merging can prolong a mark, which is news
				for _, from := range members {
					stream = append(stream, from.publish(everything))
				}
				for _, m := range members {
					for _, i := range random.Perm(len(stream)) {
						m.receive(stream[i])
					}
				}
			}
			checkConverged(t, members, removed)
		})
	}
}

func checkConverged(t *testing.T, members []*member, removed []string) {
	want := members[0].state()
	for _, m := range members {
		if uncovered := m.receive(members[0].publish(everything)); uncovered > 0 {
			t.Errorf("node %s would republish %d records", m.name, uncovered)
		}
		_, err := m.Snapshot(t.Context())
		m.must(err)
		before := m.state()
		if m.crash(); !slices.Equal(before, want) || !slices.Equal(m.state(), want) {
			t.Errorf("node %s has\n%q\nand after a restart\n%q\nwant\n%q", m.name, before, m.state(), want)
		}
	}
	for _, reason := range reasonsOf(want) {
		if slices.Contains(removed, reason) {
			t.Errorf("what %s set was removed, and is back", reason)
		}
	}
}

func TestAClearBeatsOnlyTheBansBegunWithoutSeeingIt(t *testing.T) {
	for name, filter := range map[string]proxy.Filter{"key": {Keys: []string{"192.0.2.1"}}, "range": {Range: "192.0.2.0/24"}, "table": {Flagged: new(true)}} {
		t.Run(name, func(t *testing.T) {
			a, b, c := newMember(t, "a"), newMember(t, "b"), newMember(t, "c")
			a.clear(filter)
			cleared := a.publish(everything)
			b.banByRule("192.0.2.1", "unseeing", time.Hour)
			unseeing := b.publish(everything)
			a.receive(unseeing)
			b.receive(cleared)
			if a.proxy.Banned()+b.proxy.Banned() != 0 {
				t.Fatalf("a ban begun without seeing the clear stands: %q, %q", a.state(), b.state())
			}
			b.banByRule("192.0.2.1", "seeing", time.Hour)
			for _, sent := range []message{b.publish(everything), cleared, unseeing} {
				if c.receive(sent); !slices.Contains(reasonsOf(c.state()), "seeing") {
					t.Fatalf("a ban begun after the clear is gone: %q", c.state())
				}
			}
		})
	}
}

func TestAClearOutlivesABanThatItLearnsOfLater(t *testing.T) {
	a, b := newMember(t, "a"), newMember(t, "b")
	b.banByRule("192.0.2.1", "long", 1000*time.Hour)
	a.clear(proxy.Filter{Keys: []string{"192.0.2.1"}})
	mark := a.replica.ledger.Get(entryID(a.table, "192.0.2.1"))
	ends := time.Now().Add(1000 * time.Hour)
	if !mark.Lapsed(ends) {
		t.Fatal("a clear of nothing is kept for 1000 h")
	}
	if a.receive(b.publish(everything)); mark.Lapsed(ends) {
		t.Error("the clear lapses before the ban that it has cancelled")
	}
}

func TestAnotherNodesClearReachesADormantEntry(t *testing.T) {
	a, b := newMember(t, "a"), newMember(t, "b")
	reload := func(config string) {
		_, err := b.Reload(t.Context(), func() (string, error) { return config, nil }, noCompanion)
		b.must(err)
		b.table = b.proxy.Tables()[0]
	}
	b.banByRule("192.0.2.1", "cleared", time.Hour)
	b.banByRule("192.0.2.2", "kept", time.Hour)
	reload(strings.Replace(memberConfig, "frontend site", "frontend renamed", 1))
	a.clear(proxy.Filter{Keys: []string{"192.0.2.1"}})
	b.receive(a.publish(everything))
	if reload(memberConfig); !slices.Equal(reasonsOf(b.state()), []string{"kept", "10"}) {
		t.Errorf("state = %q, want only the ban that was not cleared", b.state())
	}
}

func noCompanion(context.Context, *proxy.Reload) (func(bool), error) { return func(bool) {}, nil }

func TestCountsThatCrossAClearDoNotUndoIt(t *testing.T) {
	a := newMember(t, "a")
	seen := a.replica.Latest()
	a.clear(proxy.Filter{Keys: []string{"192.0.2.1"}})
	if reset := a.replica.ResetSince("site", seen); reset == nil || !reset("192.0.2.1") || reset("192.0.2.2") {
		t.Error("counts sent before the clear should be skipped for its key, and for no other")
	}
	if a.replica.ResetSince("site", a.replica.Latest()) != nil {
		t.Error("counts sent after the clear are skipped")
	}
}
