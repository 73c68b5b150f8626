package api

// The values of List.Action.
const (
	ActionDeny  = "deny"
	ActionAllow = "allow"
)

// The lists that the CLI and the dashboard use unless told another.
const (
	DefaultDenyList  = "denylist"
	DefaultAllowList = "allowlist"
)

// The values of BanPolicy.Mode.
const (
	Sliding = "sliding"
	Fixed   = "fixed"
)

// SourceList is the source of an Event or a Reason that comes of a list's entry.
const SourceList = "list"
