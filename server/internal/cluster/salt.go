package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"stickler/proxy"
)

// saltMessage is the salt of the cluster's string keys. The stream's last one holds.
type saltMessage struct {
	Salt [16]byte `json:"salt"`
	// InUse is set once an entry that it has keyed is flagged. Until then a node that
	// brings flagged entries can have the cluster take its salt, and so keep them.
	InUse bool `json:"in_use"`
}

// agreeOnSalt takes the cluster's salt, or gives it this node's. With again, it publishes the salt in any case.
func (s *session) agreeOnSalt(ctx context.Context, again bool) error {
	if !slices.ContainsFunc(s.proxy.Tables(), (*proxy.Table).Hashed) {
		return nil
	}
	s.saltLock.Lock()
	defer s.saltLock.Unlock()
	for {
		var ours, theirs saltMessage
		last, err := s.stream.GetLastMsgForSubject(ctx, s.subject(saltLeaf))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			last = &jetstream.RawStreamMsg{}
		} else if err != nil {
			return s.explain("read the salt from", err)
		}
		ours.Salt, ours.InUse = s.replica.Salt()
		if json.Unmarshal(last.Data, &theirs) == nil && (theirs.InUse || !ours.InUse) {
			if theirs.Salt != ours.Salt {
				s.replica.SetSalt(theirs.Salt)
				s.Audit()
			}
			if ours = theirs; !again {
				return nil
			}
		}
		message, _ := json.Marshal(ours) // it always encodes
		_, err = s.js.Publish(ctx, s.subject(saltLeaf), message, jetstream.WithExpectLastSequencePerSubject(last.Sequence))
		if err == nil {
			return nil
		}
		// Unless another node was quicker, in which case the next round reads its salt.
		if refusal, ok := errors.AsType[*jetstream.APIError](err); !ok || !slices.Contains(wrongSequence, refusal.ErrorCode) {
			return s.explain("publish the salt to", err)
		}
	}
}

var wrongSequence = []jetstream.ErrorCode{jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant}
