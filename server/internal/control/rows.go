package control

import (
	"encoding/json"

	"stickler/proxy"
	"stickler/server/internal/cluster"
	"stickler/store"
)

func entryRows(table *proxy.Table, records []proxy.Record) []store.Entry {
	rows, name := make([]store.Entry, len(records)), table.Name()
	for i, r := range records {
		rows[i] = store.Entry{
			Table: name, Key: r.Key, GPC0: r.GPC0, Source: r.Source, Reason: r.Reason,
			Since: r.Since, LastSeen: r.LastSeen, End: r.End, Sliding: r.Sliding, Length: r.Length, Refused: r.Refused,
		}
	}
	return rows
}

// recordOf undoes entryRows.
func recordOf(e *store.Entry) proxy.Record {
	return proxy.Record{
		Key: e.Key, GPC0: e.GPC0, Source: e.Source, Reason: e.Reason,
		Since: e.Since, LastSeen: e.LastSeen, End: e.End, Sliding: e.Sliding, Length: e.Length, Refused: e.Refused,
	}
}

func offenceRows(table *proxy.Table, offences []proxy.Offence) (rows []store.Offence) {
	for _, o := range offences {
		rows = append(rows, store.Offence{Table: table.Name(), Key: o.Key, Count: o.Count, End: o.End})
	}
	return rows
}

func listRows(version int64, entries []proxy.ListEntry) []store.ListEntry {
	rows := make([]store.ListEntry, len(entries))
	for i, e := range entries {
		rows[i] = store.ListEntry{Version: version, Prefix: proxy.FormatRange(e.Prefix), Reason: e.Reason, Since: e.Since, End: e.End}
	}
	return rows
}

func markRows(marks []cluster.Record) []store.Mark {
	rows := make([]store.Mark, len(marks))
	for i := range marks {
		rows[i].ID = marks[i].String()
		rows[i].JSON, _ = json.Marshal(&marks[i]) // a Record holds nothing that cannot be encoded
	}
	return rows
}
