// Package transcript reads what each harness writes about its conversation, as
// the turns of the app-server protocol.
package transcript

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"cx/lib/appserver"
	"cx/lib/record"
)

// A Session is one conversation of a harness. A command such as /clear begins another.
type Session struct {
	ID   string `json:"id"`
	Path string `json:"path,omitempty"`
	PID  int    `json:"pid,omitempty"`
}

// A Reader follows the transcript of one session.
type Reader interface {
	// Read returns the conversation as it now stands. It costs little if nothing was written.
	Read(ctx context.Context) (Conversation, error)
}

// A Conversation is a copy of what a transcript holds.
type Conversation struct {
	Turns []appserver.Turn

	// Lagging says that the last turn has ended, and the transcript is about to show it.
	Lagging bool
	// Answer is then the answer of that turn, if a hook has told it already.
	Answer *string

	// Goal is the objective that the harness pursues, if its transcript tells.
	Goal string
}

// Answer returns what the agent said last in a turn, if that was its answer.
func Answer(turn appserver.Turn) string {
	for _, item := range slices.Backward(turn.Items) {
		if item.Type == appserver.ItemAgentMessage && item.Phase == appserver.PhaseFinal {
			return item.Text
		}
	}
	return ""
}

// UserText returns the text of a user's message.
func UserText(item appserver.Item) (text string) {
	for _, part := range item.Content {
		text += part.Text
	}
	return text
}

// newError puts a failure in the protocol's form.
func newError(failure record.Failure) *appserver.TurnError {
	turnError := &appserver.TurnError{Message: failure.Error}
	if failure.Code != "" {
		turnError.CodexErrorInfo = quote(failure.Code)
	}
	if !failure.ResetsAt.IsZero() {
		turnError.ResetsAt = failure.ResetsAt.Unix()
	}
	return turnError
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// A builder collects turns. It changes only the last one, so that a copy of the
// conversation can share the items of all others.
type builder struct {
	turns []appserver.Turn
	now   time.Time // of the line that is being read

	// Only what follows a text tells whether it is a remark or the answer, so it is held until then.
	held   *appserver.Item
	heldBy string // the model's message that it is part of
}

// open returns the turn that is under way, or nil.
func (b *builder) open() *appserver.Turn {
	if n := len(b.turns); n > 0 && b.turns[n-1].Status == appserver.InProgress {
		return &b.turns[n-1]
	}
	return nil
}

func (b *builder) begin(id string) {
	b.end(appserver.Interrupted, nil)
	b.turns = append(b.turns, appserver.Turn{ID: id, Status: appserver.InProgress, StartedAt: b.now.Unix()})
}

func (b *builder) end(status string, failure *appserver.TurnError) {
	turn := b.open()
	if turn == nil {
		return
	}
	if b.held != nil && status == appserver.Completed {
		b.held.Phase = appserver.PhaseFinal
	}
	b.release()
	turn.Status, turn.Error, turn.CompletedAt = status, failure, b.now.Unix()
}

// add puts an item in the last turn, in place of the running one with its id if there is one.
func (b *builder) add(item appserver.Item) {
	b.release()
	b.put(b.stamp(item))
}

func (b *builder) stamp(item appserver.Item) appserver.Item {
	if item.Status == appserver.InProgress {
		item.StartedAtMs = b.now.UnixMilli()
	} else {
		item.CompletedAtMs = b.now.UnixMilli()
	}
	return item
}

func (b *builder) put(item appserver.Item) {
	if len(b.turns) == 0 {
		return
	}
	turn := &b.turns[len(b.turns)-1]
	if item.ID == "" {
		item.ID = turn.ID + "." + strconv.Itoa(len(turn.Items))
	} else if item.Status != appserver.InProgress {
		const mostAtOnce = 256 // calls that may run side by side
		for i := len(turn.Items) - 1; i >= max(0, len(turn.Items)-mostAtOnce); i-- {
			if running := &turn.Items[i]; running.ID == item.ID {
				item.StartedAtMs = running.StartedAtMs
				*running = item
				return
			}
		}
	}
	turn.Items = append(turn.Items, item)
}

func (b *builder) user(text string, images ...string) {
	content := appserver.Text(text)
	for _, image := range images {
		content = append(content, appserver.Input{Type: appserver.InputLocalImage, Path: image})
	}
	b.add(appserver.Item{Type: appserver.ItemUserMessage, Content: content})
}

// say adds text to the model's message with this id.
func (b *builder) say(message, text string) {
	if b.held != nil && b.heldBy == message {
		b.held.Text += "\n" + text
		return
	}
	b.release()
	item := b.stamp(appserver.Item{Type: appserver.ItemAgentMessage, Phase: appserver.PhaseCommentary, Text: text})
	b.held, b.heldBy = &item, message
}

func (b *builder) release() {
	if b.held != nil {
		b.put(*b.held)
		b.held = nil
	}
}

// clone returns a builder that can go on without changing b.
func (b *builder) clone() *builder {
	c := *b
	c.turns = slices.Clone(b.turns)
	if n := len(c.turns); n > 0 {
		c.turns[n-1].Items = slices.Clone(c.turns[n-1].Items)
	}
	if b.held != nil {
		c.held = new(*b.held)
	}
	return &c
}
