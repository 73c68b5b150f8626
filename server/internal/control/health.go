package control

import (
	"sync"
	"time"

	"stickler/api"
)

// health is how the storage is doing. It has a lock of its own, so that it can
// be read while a write is stuck.
type health struct {
	mu        sync.Mutex
	failure   error
	failures  uint64
	lastWrite *time.Time
	caughtUp  time.Time // every change of an entry from before this is on disk
}

// note records a write's result and reports whether it differs from the last one's.
func (h *health) note(err error) (changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed, h.failure = (err == nil) != (h.failure == nil), err
	if err != nil {
		h.failures++
	} else {
		h.lastWrite = new(present())
	}
	return changed
}

func (h *health) healthy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failure == nil
}

func (h *health) catchUp(to time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.caughtUp = to
}

// SnapshotLag returns the age of the oldest change that may not be on disk.
func (c *Controller) SnapshotLag() time.Duration {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	return time.Since(c.health.caughtUp)
}

// Storage reports on the database.
func (c *Controller) Storage() api.Storage {
	storage := api.Storage{Path: c.db.Path(), Dormant: c.dormant.counts(time.Now()), Recovery: c.rebuilding.last.Load()}
	for _, table := range c.proxy.Tables() {
		storage.Unsaved += table.Backlog()
	}
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	storage.Healthy, storage.Errors, storage.LastWrite = h.failure == nil, h.failures, h.lastWrite
	if h.failure != nil {
		storage.Error = new(h.failure.Error())
	}
	return storage
}
