package api

// The values of Cluster.State and ClusterNode.State. Only another node is ever silent.
const (
	NodeLive    = "live"
	NodeSyncing = "syncing"
	NodeOffline = "offline"
	NodeSilent  = "silent"
)

// ReplicatedHeader is on a cluster's answer to a change. It is "true" if NATS has stored the change, and else "false".
const ReplicatedHeader = "Stickler-Replicated"
