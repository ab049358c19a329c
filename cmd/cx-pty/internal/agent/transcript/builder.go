package transcript

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"cx/lib/appserver"
)

const (
	markEvery  = 8   // items
	mostAtOnce = 256 // calls that may run side by side
)

// A builder collects turns. It changes only the last one, so that a copy of the
// conversation can share the items of all others.
type builder struct {
	from  Mark
	marks []Mark
	count int // of the items so far, with those before from
	turns []appserver.Turn
	now   time.Time // of the line that is being read

	// Only what follows a text tells whether it is a remark or the answer, so it is held until then.
	held   *appserver.Item
	heldBy string // the model's message that it is part of
}

func newBuilder(from Mark) builder {
	b := builder{from: from, count: from.Count}
	if from.Turn != "" {
		b.turns = []appserver.Turn{{ID: from.Turn, Status: appserver.InProgress, StartedAt: from.StartedAt}}
	}
	return b
}

// mark marks the present place if that is due, and if nothing that follows can change what came before.
func (b *builder) mark(place Mark) {
	last := b.from
	if n := len(b.marks); n > 0 {
		last = b.marks[n-1]
	}
	turn := b.open()
	if b.count-last.Count < markEvery || turn == nil || turn.ID == "" || len(turn.Items) == 0 || b.held != nil ||
		slices.ContainsFunc(changeable(turn), func(item appserver.Item) bool { return item.Status == appserver.InProgress }) {
		return
	}
	place.Turn, place.StartedAt, place.Items, place.Count = turn.ID, turn.StartedAt, b.itemsInTurn(), b.count
	b.marks = append(b.marks, place)
}

// itemsInTurn counts the items of the last turn, with those before the first mark.
func (b *builder) itemsInTurn() int {
	if len(b.turns) == 1 {
		return b.from.Items + len(b.turns[0].Items)
	}
	return len(b.turns[len(b.turns)-1].Items)
}

// changeable returns the items of a turn among which a call that ends is looked for.
func changeable(turn *appserver.Turn) []appserver.Item {
	return turn.Items[max(0, len(turn.Items)-mostAtOnce):]
}

// conversation returns a copy of what has been built.
func (b *builder) conversation() Conversation {
	return Conversation{Turns: b.clone().turns, From: b.from, Marks: b.marks}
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
		item.ID = turn.ID + "." + strconv.Itoa(b.itemsInTurn())
	} else if item.Status != appserver.InProgress {
		items := changeable(turn)
		for i := len(items) - 1; i >= 0; i-- {
			if items[i].ID == item.ID {
				item.StartedAtMs = items[i].StartedAtMs
				items[i] = item
				return
			}
		}
	}
	turn.Items = append(turn.Items, item)
	b.count++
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

func outcome(failed bool) string {
	if failed {
		return appserver.Failed
	}
	return appserver.Completed
}

func toolItem(name, input, output string, failed bool) appserver.Item {
	arguments := json.RawMessage(cmp.Or(input, "{}"))
	if !json.Valid(arguments) {
		arguments = quote(input)
	}
	result := json.RawMessage(`{"content":[{"type":"text","text":` + string(quote(output)) + `}]}`)
	return appserver.Item{Type: appserver.ItemMCPCall, Status: outcome(failed), Tool: name, Arguments: arguments, Result: result}
}
