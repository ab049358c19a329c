package history

import (
	"bytes"
	"context"
	"slices"

	"cx/lib/record"
	"cx/lib/rollout"
	"cx/lib/source"
)

// A decoder turns the entries of one span into events.
type decoder struct {
	source.Detail
	history *History
	from    position
	emit    Emit
	err     error // the first failure, which ends the run

	turn, cwd fact
	calls     map[string]*call // by call id
	sessions  map[string]*call // commands that outlived their call, by session id

	fresh []record.Event // of the line at hand
	held  []record.Event // see release
}

func newDecoder(h *History, from position, detail source.Detail, emit Emit) *decoder {
	return &decoder{Detail: detail, history: h, from: from, emit: emit, calls: map[string]*call{}, sessions: map[string]*call{}}
}

// run decodes to the end of the span, or to the first line past stop at which no
// call is open. It returns the position after the last whole line.
func (d *decoder) run(ctx context.Context, holes []hole, stop int64) (position, error) {
	at, done := d.from, ctx.Done()
	for entry, err := range at.Entries(at.offset, at.end) {
		select {
		case <-done:
			return at, ctx.Err()
		default:
		}
		if err != nil {
			return at, err
		}
		if beingWritten(entry) {
			break
		}
		for len(holes) > 0 && holes[0].to <= entry.Offset {
			holes = holes[1:]
		}
		if len(holes) == 0 || entry.Offset < holes[0].from {
			d.line(entry, at.skip)
		}
		at.offset, at.skip = entry.End, 0
		if d.release(false); d.err != nil || at.offset > stop && len(d.calls) == 0 {
			break
		}
	}
	d.release(true)
	return at, d.err
}

// beingWritten reports whether a line may yet become a whole record.
func beingWritten(e *rollout.Entry) bool { return len(e.Top) == 0 && e.Unfinished() }

// line decodes one line and holds all but its first skip events.
func (d *decoder) line(e *rollout.Entry, skip int) {
	if e.Abridged && d.needsWhole(e) {
		line, err := d.from.Whole(e.Line)
		if d.fail(err) {
			return
		}
		e = rollout.Parse(line)
	}
	d.fresh = d.fresh[:0]
	if e.Damage != "" {
		d.add(e, &record.Damage{Kind: e.Damage, Path: d.from.Path, Offset: e.Offset, Fixable: true})
	}
	for i := range e.Salvaged {
		d.entry(&e.Salvaged[i])
	}
	if len(e.Top) > 0 {
		d.entry(e)
	}
	for i, event := range d.fresh {
		if i < skip || !d.Types.Has(event.Type()) && event.Type() != record.TypeDamage {
			continue
		}
		var err error
		if i == len(d.fresh)-1 {
			event.At().Cursor, err = d.history.cursorAfter(d.from.span, e.Line)
		} else {
			event.At().Cursor, err = d.history.cursorAt(position{d.from.span, e.Offset, i + 1})
		}
		d.fail(err)
		d.held = append(d.held, event)
	}
}

// needsWhole reports whether the outline of a long line lacks something that is to be printed.
func (d *decoder) needsWhole(e *rollout.Entry) bool {
	const longestPrinted = 1 << 30
	if e.End-e.Offset > longestPrinted {
		return false
	}
	cut := func(v rollout.Value) bool { return bytes.Contains(v, []byte(rollout.Gap)) }
	switch kind := e.Kind(); kind {
	case "user_message", "agent_message":
		return cut(e.Payload.Get("message"))
	case "function_call", "custom_tool_call":
		return true // its arguments are JSON or a patch, which cannot be read in part
	case "function_call_output", "custom_tool_call_output":
		_, paginated := e.Ordinal()
		return d.Full && !paginated
	case "item_completed":
		for part := range e.Item.Get("content").Elements() {
			if cut(part.Get("text")) {
				return true
			}
		}
		return d.Full && !e.Item.Get("type").Is("UserMessage")
	default:
		return d.Full && e.Type() == "event_msg"
	}
}

// add gives an event its place, but for the cursor.
func (d *decoder) add(e *rollout.Entry, event record.Event) {
	place := event.At()
	place.Thread, place.Time, place.Turn = d.history.Address, e.Time(), e.Payload.Text("turn_id")
	if place.Turn == "" && d.Types.Has(event.Type()) {
		place.Turn = d.recall(&d.turn, turnOf, `"turn_id"`)
	}
	d.fresh = append(d.fresh, event)
}

// release emits the events that are held. A command that ends soon is one
// event, not two, so one that is running holds back what follows it for a while:
// until it ends, its turn ends, or all has been read.
func (d *decoder) release(all bool) {
	const mostHeld = 256
	released := 0
	for ; released < len(d.held) && d.err == nil; released++ {
		if running(d.held[released]) && !all && len(d.held)-released <= mostHeld {
			break
		}
		d.fail(d.emit(d.held[released]))
	}
	d.held = slices.Delete(d.held, 0, released)
}

// withdraw drops the held event that says that a command is running.
func (d *decoder) withdraw(id string) {
	d.held = slices.DeleteFunc(d.held, func(e record.Event) bool { return running(e) && e.(*record.Command).ID == id })
}

func running(e record.Event) bool {
	command, ok := e.(*record.Command)
	return ok && command.State == record.CommandRunning && command.Output == ""
}

func (d *decoder) fail(err error) bool {
	if d.err == nil {
		d.err = err
	}
	return err != nil
}

// A fact is something that earlier lines have set, such as the turn at hand.
type fact struct {
	value string
	known bool
}

func (f *fact) learn(value string) {
	if value != "" {
		f.value, f.known = value, true
	}
}

// recall returns a fact. If no line of this run has set it, it is taken from the
// latest earlier line that holds the word and tells it.
func (d *decoder) recall(f *fact, tells func(*rollout.Entry) string, word string) string {
	if f.known {
		return f.value
	}
	for entry, err := range d.from.backward(d.from.offset, holding(word)) {
		if d.fail(err) {
			break
		}
		if f.learn(tells(entry)); f.known {
			break
		}
	}
	f.known = true
	return f.value
}
