package cluster

import (
	"fmt"
	"testing"
	"time"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func stamped(l *Ledger, id ID, keep Time, now time.Time) *Record {
	marks := []Record{{ID: id, Keep: keep}}
	l.Stamp(marks, "", now)
	return l.Put(marks[0], true)
}

func TestAChangeBeatsWhatItHasSeenWhateverTheClocks(t *testing.T) {
	id, ahead, behind, third := ID{Kind: KindEntry, Scope: "t", Key: "192.0.2.1"}, NewLedger("ahead"), NewLedger("behind"), NewLedger("third")
	ban := stamped(ahead, id, 0, noon.AddDate(1, 0, 0))
	behind.Put(*ban, true)
	cleared := stamped(behind, id, 0, noon)
	third.Put(*cleared, true)
	last := stamped(third, id, 0, noon.Add(-time.Hour))
	if cleared.Version.Compare(ban.Version) <= 0 || last.Version.Compare(cleared.Version) <= 0 {
		t.Errorf("versions %v, %v, %v do not rise", ban.Version, cleared.Version, last.Version)
	}
	if unseen := stamped(ahead, id, 0, noon); !last.Knew(ban.Version) || last.Knew(unseen.Version) {
		t.Errorf("%+v should know of %v, and not of %v", last, ban.Version, unseen.Version)
	}
}

func TestAPardonLosesToAnOperatorsChangeThatItHasNotSeen(t *testing.T) {
	id := ID{Kind: KindEntry, Scope: "t", Key: "192.0.2.1"}
	preset, pardon := stamped(NewLedger("a"), id, 0, noon), NewLedger("b").Step(id, TimeOf(noon), noon.Add(time.Hour))
	if pardon.Version.Compare(preset.Version) >= 0 || pardon.Version.Compare(Version{}) <= 0 {
		t.Errorf("the pardon %v should lie between no version and the preset's %v", pardon.Version, preset.Version)
	}
}

func TestAMarkLapsesAWeekAfterWhatItCancels(t *testing.T) {
	l, id, forever, end := NewLedger("a"), ID{Kind: KindClear, Scope: "t", Key: "flagged 192.0.2.0/24"}, ID{Kind: KindEntry, Scope: "t", Key: "198.51.100.1"}, noon.Add(time.Hour)
	mark, client := stamped(l, id, TimeOf(end), noon), ID{Kind: KindEntry, Scope: "t", Key: "192.0.2.1"}
	stamped(l, forever, 0, noon)
	stamped(l, forever, TimeOf(noon), noon) // it has replaced a permanent one
	lapsed := end.Add(grace + time.Minute)
	l.Sweep(lapsed, nil)
	if l.Basis(client, end.Add(grace)) != mark || l.Basis(client, lapsed) == mark || l.Basis(client, time.Time{}) != mark {
		t.Error("the clear should cancel for a week, and then only be cited")
	}
	l.Sweep(lapsed.Add(slack), nil)
	if _, gone := l.Unsaved(); l.Basis(client, time.Time{}) == mark || l.Len() != 1 || fmt.Sprint(gone) != fmt.Sprint([]ID{id}) {
		t.Errorf("%d marks are left and %v are gone, want only the permanent one left", l.Len(), gone)
	}
}

func TestDeadlinesCrossBetweenSkewedClocks(t *testing.T) {
	offsetOf := func(skew time.Duration) time.Duration {
		return nextOffset(0, noon.Add(skew), 20*time.Millisecond, noon.Add(10*time.Millisecond))
	}
	sender, receiver := offsetOf(time.Hour), offsetOf(-5*time.Minute)
	sent := Record{Flag: &Flag{End: TimeOf(noon.Add(time.Hour + time.Minute))}, Listing: &Listing{}}
	got := sent.shifted(-sender).shifted(receiver)
	if left := got.Flag.End.Std().Sub(noon.Add(-5 * time.Minute)); left != time.Minute || got.Listing.End != 0 {
		t.Errorf("a ban with 1m left arrives with %s, and one without an end with %d", left, got.Listing.End)
	}
	if offsetOf(900*time.Millisecond) != 0 || nextOffset(0, noon, 6*time.Second, noon) != 0 || nextOffset(time.Hour, noon, 0, noon) != 0 {
		t.Error("a small skew, a slow answer and a corrected clock should each give no offset")
	}
}
