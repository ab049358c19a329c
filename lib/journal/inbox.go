package journal

import (
	"context"

	"cx/lib/fault"
	"cx/lib/record"
)

// A message in an inbox is queued until it is taken, delivered until it is
// acknowledged, and then answered.

// Inbox returns the messages that a thread has not acknowledged, with their
// texts, oldest first.
func (j Journal) Inbox(ctx context.Context, thread string) ([]*Entry, error) {
	return j.pending(ctx, j.indexOf(inboxes).Log(thread), func(e *Entry) bool {
		return e.Thread == thread && e.Route == Inbox && !e.Settled()
	})
}

// Take marks a message in an inbox as delivered. Of several readers, only one is
// told that it took it.
func (j Journal) Take(ctx context.Context, key string) (entry *Entry, taken bool, err error) {
	entry, err = j.Update(ctx, key, func(e *Entry) (bool, error) {
		taken = e.State == record.Queued
		if taken {
			e.State, e.Reason = record.Delivered, ""
		}
		return taken, inInbox(e)
	})
	return entry, taken && err == nil, err
}

// Acknowledge marks a message in an inbox as answered. The reply and the turn
// may be empty. Doing it again is harmless, but cannot change the reply.
func (j Journal) Acknowledge(ctx context.Context, key, reply, turn string) (*Entry, error) {
	return j.Update(ctx, key, func(e *Entry) (bool, error) {
		switch {
		case e.Resendable():
			return false, fault.Refused.Errorf("the message %q is %s, so there is nothing to acknowledge", key, e.State)
		case e.State != record.Answered:
			e.State, e.Reason, e.Reply, e.Turn = record.Answered, "", reply, turn
			return true, inInbox(e)
		case reply != "" && reply != e.Reply:
			return false, fault.Refused.Errorf("the message %q was acknowledged with another reply; send a new message instead", key)
		}
		return false, inInbox(e)
	})
}

// Reject marks a message in an inbox as dropped, so that its key sends it again.
func (j Journal) Reject(ctx context.Context, key, reason string) (*Entry, error) {
	return j.Update(ctx, key, func(e *Entry) (bool, error) {
		if e.State == record.Answered {
			return false, fault.Refused.Errorf("the message %q is already acknowledged", key)
		}
		changed := e.State != record.Dropped
		if changed {
			e.State, e.Reason = record.Dropped, reason
		}
		return changed, inInbox(e)
	})
}

func inInbox(e *Entry) error {
	if e.Route != Inbox {
		return fault.NotFound.Errorf("the message %q went by the route %s and is in no inbox", e.Key, e.Route)
	}
	return nil
}
