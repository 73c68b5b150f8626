package store

import (
	"context"
	"database/sql"
)

// Webhook is where bans and unbans are sent, and what signs them.
type Webhook struct{ URL, Secret string }

func (w *writer) writeWebhook(ctx context.Context, hook *Webhook) {
	if hook == nil {
		return
	}
	if w.exec(ctx, "DELETE FROM webhook"); hook.URL != "" {
		w.exec(ctx, "INSERT INTO webhook (url, secret) VALUES (?, ?)", hook.URL, hook.Secret)
	}
}

// Webhook returns the saved webhook, or the zero value.
func (s *Store) Webhook(ctx context.Context) (hook Webhook, err error) {
	err = s.query(ctx, func(rows *sql.Rows) error { return rows.Scan(&hook.URL, &hook.Secret) }, "SELECT url, secret FROM webhook")
	return hook, err
}
