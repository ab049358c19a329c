package appserver

import (
	"context"
	"iter"
)

// Backlog yields the events that have arrived so far, and waits for no others. So after a call
// it gives all that the server sent before the reply. Its caller must be the only reader of
// [Client.Events], and read to the end.
func (c *Client) Backlog(ctx context.Context) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		c.events.push(Message{}) // marks the end: every real event has a method
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-c.Events():
				if event.Method == "" || !yield(event) {
					return
				}
			}
		}
	}
}
