package store

import (
	"database/sql"
	"database/sql/driver"
	"time"
)

// timeOf reads a column of Unix milliseconds.
func timeOf(column int64) time.Time { return time.UnixMilli(column).UTC() }

// endColumn is NULL for the zero time, which stands for never.
func endColumn(end time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: end.UnixMilli(), Valid: !end.IsZero()}
}

// row holds columns of a STRICT table, whose types are therefore known.
type row []driver.Value

func (r row) text(column int) string {
	text, _ := r[column].(string)
	return text
}

func (r row) number(column int) int64 {
	number, _ := r[column].(int64)
	return number
}

// end undoes endColumn.
func (r row) end(column int) time.Time {
	if r[column] == nil {
		return time.Time{}
	}
	return timeOf(r.number(column))
}
