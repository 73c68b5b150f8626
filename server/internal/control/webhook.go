package control

import (
	"cmp"
	"context"
	"crypto/rand"

	"stickler/api"
	"stickler/server/internal/outbound"
	"stickler/server/internal/webhook"
	"stickler/store"
)

// Webhook describes the webhook.
func (c *Controller) Webhook() api.Webhook { return c.webhook.Status() }

// SetWebhook returns the secret too, if it has generated one.
func (c *Controller) SetWebhook(ctx context.Context, change api.WebhookChange) (api.Webhook, error) {
	if _, err := outbound.Parse(change.URL); err != nil {
		return api.Webhook{}, Errorf(Invalid, "url", "%v", err)
	}
	hook := store.Webhook{URL: change.URL, Secret: *cmp.Or(change.Secret, new(rand.Text()))}
	if n := len(hook.Secret); n < 16 || n > 256 {
		return api.Webhook{}, Errorf(Invalid, "secret", "the secret has %d characters; use 16 to 256, or leave it out to get one", n)
	}
	err := c.saveWebhook(ctx, hook)
	status := c.Webhook()
	if change.Secret == nil {
		status.Secret = &hook.Secret
	}
	return status, err
}

// DeleteWebhook stops the sending.
func (c *Controller) DeleteWebhook(ctx context.Context) error {
	return c.saveWebhook(ctx, store.Webhook{})
}

func (c *Controller) saveWebhook(ctx context.Context, hook store.Webhook) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.Webhook()
	if !before.Enabled && hook.URL == "" {
		return nil
	}
	if err := c.commitOrRefuseLocked(ctx, store.Change{Webhook: &hook}); err != nil {
		return err
	}
	c.hook = hook
	c.webhook.Set(hook)
	const none = "none"
	c.announceLocked(ctx, []api.Event{{
		Type: api.EventSetting, Setting: "webhook", Old: *cmp.Or(before.URL, new(none)), New: cmp.Or(webhook.Origin(hook.URL), none),
	}})
	return nil
}

// TestWebhook sends one message.
func (c *Controller) TestWebhook(ctx context.Context) error {
	if !c.Webhook().Enabled {
		return Errorf(Conflict, "", "there is no webhook; set one first")
	}
	if err := c.webhook.Test(ctx); err != nil {
		return Errorf(Upstream, "", "the webhook did not take the message: %v", err)
	}
	return nil
}
