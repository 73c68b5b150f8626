package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"
)

// Event is one row of the history.
type Event struct {
	Seq              int64
	Time             time.Time
	Type, Table, Key string
	// Audit is whether someone did it. Such events have a Retention of their own.
	Audit bool
	// JSON is the whole event, as an object.
	JSON []byte
}

// Retention bounds the events that are, or are not, Audit.
type Retention struct {
	Audit bool
	// Rows is how many are kept at most, and none from before Since.
	Rows  int
	Since time.Time
}

func (w *writer) writeEvents(ctx context.Context, change *Change) {
	for i := range change.Events {
		e := &change.Events[i]
		w.exec(ctx, "REPLACE INTO events (seq, time, type, table_name, key, audit, body) VALUES (?, ?, ?, ?, ?, ?, ?)",
			e.Seq, e.Time.UnixMilli(), e.Type, e.Table, e.Key, e.Audit, string(e.JSON))
	}
	for _, r := range change.Retentions {
		w.exec(ctx, `DELETE FROM events WHERE audit = ?1 AND seq <=
			(SELECT seq FROM events WHERE audit = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)`, r.Audit, r.Rows)
		// Finding the first event to keep spares a look at all the later ones.
		w.exec(ctx, `DELETE FROM events WHERE audit = ?1 AND seq < coalesce(
			(SELECT seq FROM events WHERE audit = ?1 AND time >= ?2 ORDER BY seq LIMIT 1), 9223372036854775807)`, r.Audit, r.Since.UnixMilli())
	}
}

// EventQuery selects events. A field with its zero value selects all.
type EventQuery struct {
	Types, Keys []string
	Table       string
	// Text is looked for in an event's texts, ignoring ASCII case.
	Text     string
	Audit    *bool
	From, To time.Time // To is excluded
	// Before, if set, skips the events from this Seq on. It does not affect the total.
	Before int64
	Limit  int
}

func (q *EventQuery) where() (clause string, args []any) {
	terms := []string{"true"}
	and := func(applies bool, term string, values ...any) {
		if applies {
			terms, args = append(terms, term), append(args, values...)
		}
	}
	and(q.Types != nil, "instr(?, ',' || type || ',')", ","+strings.Join(q.Types, ",")+",")
	and(q.Table != "", "table_name = ?", q.Table)
	keys, _ := json.Marshal(q.Keys) // strings always encode
	and(q.Keys != nil, "key IN (SELECT value FROM json_each(?))", string(keys))
	and(q.Audit != nil, "+audit = ?", q.Audit) // the plus leaves the index to a key, which narrows more
	and(!q.From.IsZero(), "time >= ?", q.From.UnixMilli())
	and(!q.To.IsZero(), "time < ?", q.To.UnixMilli())
	and(q.Text != "", "EXISTS (SELECT 1 FROM json_each(body) AS j WHERE j.type = 'text' AND instr(lower(j.value), lower(?)))", q.Text)
	return strings.Join(terms, " AND "), args
}

// Events returns up to q.Limit events, newest first, with only Seq and JSON set,
// and how many match in all.
func (s *Store) Events(ctx context.Context, q EventQuery) (events []Event, total int, err error) {
	where, args := q.where()
	total, err = scalar[int](ctx, s, "SELECT count(*) FROM events WHERE "+where, args...)
	if err != nil {
		return nil, 0, err
	}
	if q.Before != 0 {
		where, args = where+" AND seq < ?", append(args, q.Before)
	}
	scan := func(rows *sql.Rows, e *Event) error { return rows.Scan(&e.Seq, &e.JSON) }
	events, err = collect(ctx, s, scan, "SELECT seq, body FROM events WHERE "+where+" ORDER BY seq DESC LIMIT ?", append(args, q.Limit)...)
	return events, total, err
}

// LastSeq returns the highest Seq in the history, or zero.
func (s *Store) LastSeq(ctx context.Context) (int64, error) {
	return scalar[int64](ctx, s, "SELECT coalesce(max(seq), 0) FROM events")
}
