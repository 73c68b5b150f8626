// Package cluster connects a node to the others through NATS.
//
// State travels as records in one JetStream stream. Records merge in any order, so the
// answer to every doubt is the same: read the stream, and publish what it lacks. Counts
// and heartbeats are plain NATS messages, which may be lost.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"stickler/api"
	"stickler/proxy"
)

const (
	requestTimeout = 4 * time.Second
	retryInterval  = 500 * time.Millisecond
	longestRetry   = 15 * time.Second
)

// Replica is this node's state. Its times are by this node's clock.
type Replica interface {
	// Inventory names everything that has a record.
	Inventory() []ID
	// TakeChanged names up to limit entries that rules have changed since they were last named.
	TakeChanged(limit int) []ID
	// Records returns things as they are now.
	Records([]ID) []Record
	// Merge takes in a node's records, and names those to which this node has nothing to add.
	Merge(from string, records []Record) (covered []ID)

	// Entries returns a list's record with its entries, if this node has them.
	Entries(list string) (_ Record, _ proxy.List, found bool)
	// Wanted returns the records of lists that wait for Load.
	Wanted() []Record
	// Load puts a wanted list in force.
	Load(ctx context.Context, list Record, entries []proxy.ListEntry) error

	// Salt returns the salt of string keys, and whether an entry that it has keyed is flagged.
	Salt() (_ Salt, inUse bool)
	// SetSalt replaces it. If its Value is another, the entries that the former has keyed are dropped.
	SetSalt(Salt)

	// Latest returns the highest Version.Time that this node has seen.
	Latest() int64
	// ResetSince returns a test of whether a key has been reset since a Version.Time, or nil if none has just been.
	ResetSince(table string, seen int64) func(key string) bool
	// Describe is for comparing nodes.
	Describe() Description
	// Announce records an event.
	Announce(api.Event)
}

// Node is one member of a cluster. The methods that report on it take a nil Node for none.
type Node struct {
	options    Options
	connection nats.Options
	proxy      *proxy.Proxy
	version    string
	log        *slog.Logger
	replica    Replica
	away       bool

	ruleChanged, counted <-chan struct{}
	listWanted           signal
	auditWanted          signal
	changes, lists       outbox
	doubts               doubts
	peers                peers
	totals               totals
	clockOffset          atomic.Int64

	mu         sync.Mutex
	status     status
	reported   error                   // the outage that has been announced, if it lasts
	connFault  error                   // the last that the connection has had
	endSession context.CancelCauseFunc // nil before the first
}

// New prepares a proxy, whose tables are not yet in use, to be a node. It does not connect.
func New(options Options, p *proxy.Proxy, version string, log *slog.Logger) (*Node, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	connection, err := options.connection()
	if err != nil {
		return nil, err
	}
	ruleChanged, counted := p.Share()
	return &Node{
		options: options, connection: connection, proxy: p, version: version, log: log,
		ruleChanged: ruleChanged, counted: counted, listWanted: newSignal(), auditWanted: newSignal(), changes: newOutbox(), lists: newOutbox(),
		peers:  peers{byName: map[string]*peer{}},
		status: status{state: api.NodeOffline, fault: errors.New("it is connecting to NATS")},
	}, nil
}

// Away returns a node for one that has been started without its cluster. It is not
// to be Run: it only lets the changes made meanwhile get their versions, for its return.
func Away(cluster, node string, p *proxy.Proxy) *Node {
	p.Share()
	return &Node{options: Options{Name: cluster, Node: node}, away: true}
}

// Name returns the node's name.
func (n *Node) Name() string { return n.options.Node }

// Cluster returns the name of the node's cluster.
func (n *Node) Cluster() string { return n.options.Name }

// Attach gives the node its state, all of which is in doubt until the stream has been read, and the Offset that it last had.
func (n *Node) Attach(replica Replica, offset time.Duration) {
	n.replica = replica
	if n.clockOffset.Store(int64(offset)); !n.away {
		n.doubts.set(replica.Inventory())
	}
}

// Now returns the time by NATS's clock, as far as that is known.
func (n *Node) Now() time.Time { return time.Now().Add(-n.Offset()) }

// Offset returns how far this node's clock is ahead of NATS's.
func (n *Node) Offset() time.Duration { return time.Duration(n.clockOffset.Load()) }

// Audit asks for the node's state to be compared with the stream.
func (n *Node) Audit() { n.auditWanted.raise() }

// WantList says that Wanted has more.
func (n *Node) WantList() { n.listWanted.raise() }

func (n *Node) subject(leaf string) string { return "stickler." + n.options.Name + "." + leaf }

// Run keeps the node in the cluster until ctx ends.
func (n *Node) Run(ctx context.Context) {
	if n == nil {
		return
	}
	n.connection.ReconnectErrCB = n.noteConnFault
	n.connection.AsyncErrorCB = func(conn *nats.Conn, _ *nats.Subscription, err error) { n.noteConnFault(conn, err) }
	n.connection.DisconnectedErrCB = func(conn *nats.Conn, err error) {
		err = cmp.Or(err, nats.ErrDisconnected)
		n.noteConnFault(conn, err)
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.endSession != nil {
			n.endSession(fmt.Errorf("the connection to NATS is lost: %w", err))
		}
	}
	n.connection.CustomDialer = dialer{ctx}
	for more := true; more; more = pause(ctx, retryInterval) {
		n.goOffline(ctx, n.stayConnected(ctx))
	}
}

// stayConnected returns only if the client library gives up, which it does for some errors of a server's.
func (n *Node) stayConnected(ctx context.Context) error {
	conn, err := n.connection.Connect()
	if err != nil {
		return fmt.Errorf("cannot connect to NATS: %w", err)
	}
	defer conn.Close()
	if err := errors.Join(n.subscribe(conn, countsLeaf, n.receiveCounts), n.subscribe(conn, heartbeatLeaf, n.receiveHeartbeat)); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { n.sendCounts(ctx, conn) })
	wg.Go(func() { n.sendHeartbeats(ctx, conn) })
	for wait := retryInterval; ; {
		began := time.Now()
		opened, err := n.attend(ctx, conn)
		if !opened || time.Since(began) > longestRetry {
			wait = retryInterval
		}
		if n.goOffline(ctx, err); conn.IsClosed() || !pause(ctx, wait) {
			break
		}
		wait = min(2*wait, longestRetry) // while sessions open and soon fail, since each costs an audit
	}
	stop()
	return fmt.Errorf("NATS has closed the connection: %w", cmp.Or(conn.LastError(), nats.ErrConnectionClosed))
}

// subscriptionBytes bounds the plain messages that wait to be read. NATS drops the rest.
const subscriptionBytes = 16 << 20

func (n *Node) subscribe(conn *nats.Conn, leaf string, receive func(*nats.Msg)) error {
	subscription, err := conn.Subscribe(n.subject(leaf), func(m *nats.Msg) {
		n.totals.bytesReceived.Add(uint64(m.Size()))
		receive(m)
	})
	if err == nil {
		err = subscription.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, subscriptionBytes)
	}
	if err != nil {
		return fmt.Errorf("subscribe to %s: %w", n.subject(leaf), err)
	}
	return nil
}

// broadcast sends a plain message, unless NATS is away.
func (n *Node) broadcast(conn *nats.Conn, m *nats.Msg) (sent bool) {
	if conn.PublishMsg(m) != nil {
		return false
	}
	n.totals.bytesSent.Add(uint64(m.Size()))
	return true
}

func (n *Node) noteConnFault(_ *nats.Conn, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.connFault = err
}

// pause reports false if ctx has ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// signal remembers that it has been raised, but not how often.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await reports false if ctx has ended.
func await(ctx context.Context, raised <-chan struct{}) bool {
	select {
	case <-raised:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func awaitFor(ctx context.Context, raised <-chan struct{}, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	await(ctx, raised)
}
