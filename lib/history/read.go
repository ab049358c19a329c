package history

import (
	"cmp"
	"context"
	"errors"

	"cx/lib/parallel"
	"cx/lib/record"
	"cx/lib/rollout"
	"cx/lib/source"
)

// An Emit takes an event. Its error ends the reading and is returned as it is.
type Emit func(record.Event) error

// Read emits the events that a query selects and returns the status after them.
func (h *History) Read(ctx context.Context, query source.Query, emit Emit) (*record.Status, error) {
	at, err := h.read(ctx, query, emit)
	for err == nil {
		var status *record.Status
		status, err = h.status(ctx)
		if errors.Is(err, errGrown) {
			at, err = h.scan(ctx, at, query.Detail, emit)
		} else if err == nil {
			return status, h.reportTornEnd(ctx, at, status, emit)
		}
	}
	return nil, err
}

// Advance emits the events after a cursor and returns the cursor after them.
func (h *History) Advance(ctx context.Context, since string, detail source.Detail, emit Emit) (string, error) {
	at, err := h.read(ctx, source.Query{Detail: detail, Since: since}, emit)
	if err != nil {
		return "", err
	}
	return h.cursorAt(at)
}

func (h *History) read(ctx context.Context, query source.Query, emit Emit) (position, error) {
	if query.Last > 0 && query.Since == "" {
		return h.tail(ctx, position{}, query, emit)
	}
	from, err := h.locate(query.Since)
	if err != nil {
		return from, err
	}
	holes, err := from.holesAfter(from.offset)
	if err != nil {
		return from, err
	}
	if len(holes) > 0 && holes[0].from < from.offset {
		return from, h.rewritten(position{span: from.span, offset: holes[0].to})
	}
	if query.Last > 0 {
		return h.tail(ctx, from, query, emit)
	}
	return h.scan(ctx, from, query.Detail, emit)
}

// scan emits the events from a position on, and returns where it ended.
func (h *History) scan(ctx context.Context, from position, detail source.Detail, emit Emit) (position, error) {
	for {
		end, err := h.scanSpan(ctx, from, detail, emit)
		if err != nil || from.later == nil {
			return end, err
		}
		from = position{span: from.later}
	}
}

func (h *History) scanSpan(ctx context.Context, from position, detail source.Detail, emit Emit) (end position, err error) {
	const worthSharing = 4 << 20
	holes, err := from.holesAfter(from.offset)
	if err != nil {
		return from, err
	}
	if from.Compressed() || min(from.end, from.Info.Size())-from.offset < worthSharing {
		return newDecoder(h, from, rollout.End, detail, emit).run(ctx, holes)
	}
	// Decoding can start at any line, so a long read shares its ranges among the processors.
	type decoded struct {
		events []record.Event
		end    position
		err    error
	}
	var cutErr error
	ranges := func(yield func(rollout.Range) bool) {
		for r, err := range from.Ranges(from.offset, from.end) {
			cutErr = err
			if err != nil || !yield(r) {
				return
			}
		}
	}
	for part := range parallel.Ahead(ranges, func(r rollout.Range) (part decoded) {
		keep := func(event record.Event) error { part.events = append(part.events, event); return nil }
		part.end, part.err = newDecoder(h, from.advancedTo(r.From), r.To, detail, keep).run(ctx, holes)
		return part
	}) {
		if err := cmp.Or(emitAll(part.events, emit), part.err); err != nil {
			return from, err
		}
		end = part.end
	}
	return end, cutErr
}

func emitAll(events []record.Event, emit Emit) error {
	for _, event := range events {
		if err := emit(event); err != nil {
			return err
		}
	}
	return nil
}

// reportTornEnd emits damage for an unfinished last line that nobody will finish.
func (h *History) reportTornEnd(ctx context.Context, end position, status *record.Status, emit Emit) error {
	if size, err := end.Size(); err != nil || end.offset >= size || status.Status.Busy() || status.Status == record.Unknown {
		return err
	}
	if alive, err := rollout.WriterAlive(ctx, h.dir, end.Thread, end.Info.ModTime()); alive || err != nil {
		return nil // if it cannot be told, it is not called damage
	}
	return emit(&record.Damage{
		Place: record.Place{Thread: h.Address, Turn: status.Turn, Cursor: status.Cursor},
		Kind:  rollout.TornLine, Path: end.Path, Offset: end.offset, Detail: "the last line is cut short", Fixable: true,
	})
}
