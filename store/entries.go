package store

import (
	"context"
	"database/sql"
	"time"
)

// Entry is a flagged stick-table entry. Times are kept to the millisecond.
type Entry struct {
	Table, Key      string
	GPC0            uint32
	Source, Reason  string
	Since, LastSeen time.Time
	// End is the zero time for an entry that never ends.
	End time.Time
	// Sliding is whether each attempt by the client moves End.
	Sliding bool
	Refused uint64
}

func (w *writer) writeEntries(ctx context.Context, change *Change) {
	for _, table := range change.ClearTables {
		w.exec(ctx, "DELETE FROM entries WHERE table_name = ?", table)
	}
	for table, expire := range change.Expiries {
		w.exec(ctx, `UPDATE entries SET ends = last_seen + nullif(?, 0)
			WHERE table_name = ? AND sliding AND (ends IS NULL OR ends > ?)`,
			expire.Milliseconds(), table, time.Now().UnixMilli())
	}
	for i := range change.Entries {
		e := &change.Entries[i]
		if e.GPC0 == 0 {
			w.exec(ctx, "DELETE FROM entries WHERE table_name = ? AND key = ?", e.Table, e.Key)
			continue
		}
		w.exec(ctx, `REPLACE INTO entries (table_name, key, gpc0, source, reason, since, last_seen, ends, sliding, refused)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			e.Table, e.Key, int64(e.GPC0), e.Source, e.Reason, e.Since.UnixMilli(), e.LastSeen.UnixMilli(),
			sql.NullInt64{Int64: e.End.UnixMilli(), Valid: !e.End.IsZero()}, e.Sliding, int64(e.Refused))
	}
}

// Entries calls visit for each saved entry, ended or not.
func (s *Store) Entries(ctx context.Context, visit func(Entry)) error {
	// A context that can end costs the driver a goroutine for every row.
	return s.query(context.WithoutCancel(ctx), func(rows *sql.Rows) error {
		var e Entry
		var since, lastSeen int64
		var ends sql.NullInt64
		if err := rows.Scan(&e.Table, &e.Key, &e.GPC0, &e.Source, &e.Reason, &since, &lastSeen, &ends, &e.Sliding, &e.Refused); err != nil {
			return err
		}
		if e.Since, e.LastSeen = time.UnixMilli(since).UTC(), time.UnixMilli(lastSeen).UTC(); ends.Valid {
			e.End = time.UnixMilli(ends.Int64).UTC()
		}
		visit(e)
		return ctx.Err()
	}, "SELECT table_name, key, gpc0, source, reason, since, last_seen, ends, sliding, refused FROM entries")
}
