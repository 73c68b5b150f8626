package api

// The values of Event.Type. Later versions may add more.
const (
	EventBan       = "ban"
	EventUnban     = "unban"
	EventPreset    = "preset"
	EventClear     = "clear"
	EventExpire    = "expire"
	EventEvict     = "evict"
	EventDeny      = "deny"
	EventReject    = "reject"
	EventThreshold = "threshold"
	EventSetting   = "setting"
	EventBackend   = "backend"
	EventReload    = "reload"
	EventTraffic   = "traffic"
	EventGap       = "gap"
)

// EventTypes lists the values of Event.Type.
func EventTypes() []string {
	return []string{
		EventBan, EventUnban, EventPreset, EventClear, EventExpire, EventEvict, EventDeny, EventReject,
		EventThreshold, EventSetting, EventBackend, EventReload, EventTraffic, EventGap,
	}
}

// ActorHeader names whoever makes a change, percent-encoded, for the audit trail.
const ActorHeader = "Stickler-Actor"
