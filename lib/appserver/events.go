package appserver

import (
	"context"
	"iter"
	"sync"
)

// eventQueue is a channel with a buffer that grows, so that a slow reader of events
// never delays a reply.
type eventQueue struct {
	channel   func() <-chan Message // starts the delivery on first use
	discard   func()
	discarded chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	waiting []Message
	ended   bool
}

func newEventQueue() *eventQueue {
	q := &eventQueue{discarded: make(chan struct{})}
	q.changed.L = &q.mu
	q.discard = sync.OnceFunc(func() {
		close(q.discarded)
		q.end()
	})
	q.channel = sync.OnceValue(func() <-chan Message {
		out := make(chan Message)
		go q.deliver(out)
		return out
	})
	return q
}

func (q *eventQueue) push(message Message) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, message)
	q.changed.Signal()
}

func (q *eventQueue) end() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended = true
	q.changed.Signal()
}

// take waits for messages, and returns none only at the end.
func (q *eventQueue) take() []Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 && !q.ended {
		q.changed.Wait()
	}
	batch := q.waiting
	q.waiting = nil
	return batch
}

func (q *eventQueue) deliver(out chan<- Message) {
	defer close(out)
	for batch := q.take(); len(batch) > 0; batch = q.take() {
		for _, message := range batch {
			select {
			case out <- message:
			case <-q.discarded:
				return
			}
		}
	}
}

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
