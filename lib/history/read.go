package history

import (
	"context"
	"errors"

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
		if status, err = h.status(ctx); errors.Is(err, errGrown) {
			at, err = h.scan(ctx, at, query.Detail, emit)
		} else if err == nil {
			return status, h.reportTornEnd(at, status, emit)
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
		holes, err := from.holesAfter(from.offset)
		if err != nil {
			return from, err
		}
		end, err := newDecoder(h, from, detail, emit).run(ctx, holes, rollout.End)
		if err != nil || from.later == nil {
			return end, err
		}
		from = position{span: from.later}
	}
}

// tail emits the last events after floor, if that is set. It reads ever more of
// the end of the history, until that holds enough of them.
func (h *History) tail(ctx context.Context, floor position, query source.Query, emit Emit) (position, error) {
	const bytesPerEvent, growth, most = 4 << 10, 3, 1 << 40
	for window := min(int64(query.Last)+2, most) * bytesPerEvent; ; window *= growth {
		from, whole, err := h.back(window, floor)
		if err != nil {
			return from, err
		}
		kept := lastEvents{wanted: query.Last}
		end, err := h.scan(ctx, from, query.Detail, kept.add)
		if err != nil {
			return end, err
		}
		if kept.counted < kept.wanted && !whole {
			continue
		}
		for _, event := range kept.events {
			if err := emit(event); err != nil {
				return end, err
			}
		}
		return end, nil
	}
}

// back returns the start of the line that lies distance bytes before the end,
// but goes no further than floor or the start, and then says so.
func (h *History) back(distance int64, floor position) (p position, whole bool, err error) {
	for s := h.last; ; {
		size, err := s.size()
		if err != nil {
			return p, false, err
		}
		offset := size - distance
		if s == floor.span && offset <= floor.offset {
			return floor, true, nil
		} else if offset > 0 {
			offset, err = s.LineStart(0, offset)
			if s == floor.span && offset <= floor.offset {
				return floor, true, err
			}
			return position{span: s, offset: offset}, false, err
		}
		earlier, err := h.before(s)
		if earlier == nil || err != nil {
			return position{span: s}, true, err
		}
		s, distance = earlier, distance-size
	}
}

// lastEvents keeps the latest events. Damage among them does not count.
type lastEvents struct {
	wanted, counted int
	events          []record.Event
}

func (l *lastEvents) add(event record.Event) error {
	l.events = append(l.events, event)
	if event.Type() != record.TypeDamage {
		l.counted++
	}
	for ; l.counted > l.wanted || l.counted == l.wanted && l.events[0].Type() == record.TypeDamage; l.events = l.events[1:] {
		if l.events[0].Type() != record.TypeDamage {
			l.counted--
		}
	}
	return nil
}

// reportTornEnd emits damage for an unfinished last line that nobody will finish.
func (h *History) reportTornEnd(end position, status *record.Status, emit Emit) error {
	if size, err := end.Size(); err != nil || end.offset >= size || status.Status.Busy() || status.Status == record.Unknown {
		return err
	}
	if owned, err := h.owned(context.Background()); owned || err != nil {
		return nil // if it cannot be told, it is not called damage
	}
	return emit(&record.Damage{
		Place: record.Place{Thread: h.Address, Turn: status.Turn, Cursor: status.Cursor},
		Kind:  rollout.TornLine, Path: end.Path, Offset: end.offset, Detail: "the last line is cut short", Fixable: true,
	})
}
