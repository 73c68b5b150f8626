package store

import "context"

// Mark is what a node of a cluster knows of the latest change to one thing.
type Mark struct {
	ID   string
	JSON []byte
}

func (w *writer) writeMarks(ctx context.Context, marks []Mark) {
	for _, m := range marks {
		if m.JSON == nil {
			w.exec(ctx, "DELETE FROM cluster_marks WHERE id = ?", m.ID)
		} else {
			w.exec(ctx, "REPLACE INTO cluster_marks (id, body) VALUES (?, ?)", m.ID, string(m.JSON))
		}
	}
}

// Marks calls visit for each saved mark.
func (s *Store) Marks(ctx context.Context, visit func(Mark) error) error {
	return s.queryMany(ctx, func(r row) error { return visit(Mark{r.text(0), []byte(r.text(1))}) }, "SELECT id, body FROM cluster_marks")
}
