package history

import (
	"context"
	"errors"
	"sync"

	"cx/lib/needle"
	"cx/lib/record"
	"cx/lib/source"
)

// Search emits the events of the lines that hold any of the needles, and some
// events that follow them; with no needles, all. It decodes nothing else, and so is as fast as the
// bytes can be read. With inherited false it leaves out what a fork took from its parent.
func (h *History) Search(ctx context.Context, needles []needle.Needle, detail source.Detail, inherited bool, emit Emit) error {
	spans := []*span{h.last}
	for inherited || spans[0].ID != spans[0].Thread {
		earlier, err := h.before(spans[0])
		if err != nil {
			return err
		} else if earlier == nil || !inherited && earlier.Thread != h.last.Thread {
			break
		}
		spans = append([]*span{earlier}, spans...)
	}
	for _, s := range spans {
		if err := h.searchSpan(ctx, s, needles, detail, emit); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) searchSpan(ctx context.Context, s *span, needles []needle.Needle, detail source.Detail, emit Emit) error {
	if len(needles) == 0 {
		needles = []needle.Needle{needle.Exact("{")} // which every line holds
	}
	var holes []hole
	// Where hits are dense, ever longer runs spare the cost of starting one.
	const shortestRun, longestRun = 1 << 10, 16 << 20
	for at, run, first := int64(0), int64(shortestRun), true; ; first = false {
		hit, err := s.Search(at, s.end, needles...)
		if hit < 0 || err != nil {
			return err
		}
		if first {
			if holes, err = s.holesAfter(hit); err != nil {
				return err
			}
		}
		run = min(2*run, longestRun)
		if hit-at > 32*shortestRun {
			run = shortestRun
		}
		start, err := s.LineStart(at, hit)
		if err != nil {
			return err
		}
		d := newDecoder(h, position{span: s, offset: start}, hit+run, detail, emit)
		d.finishCalls = true // the hit may be in a call whose output makes the event
		end, err := d.run(ctx, holes)
		if err != nil || end.offset <= hit {
			return err
		}
		at = end.offset
	}
}

// Openings remembers the first message that each file inherits, so that listing
// a chain of forks walks down it only once. It is safe for concurrent use.
type Openings struct{ inherited sync.Map } // by file id

// FirstMessage returns the text of the first thing that the user said.
func (h *History) FirstMessage(ctx context.Context, openings *Openings) (text string, err error) {
	s := h.last
	for {
		if known, ok := openings.inherited.Load(s.ID); ok {
			text = known.(string)
			break
		}
		earlier, err := h.before(s)
		if err != nil {
			return "", err
		} else if earlier == nil {
			break
		}
		s = earlier
	}
	for ; s != nil && err == nil; s = s.later {
		if text == "" {
			text, err = h.firstMessageIn(ctx, s)
		} else {
			openings.inherited.Store(s.ID, text)
		}
	}
	return text, err
}

func (h *History) firstMessageIn(ctx context.Context, s *span) (text string, err error) {
	found := errors.New("found")
	needles := []needle.Needle{needle.Exact(`"UserMessage"`), needle.Exact(`"user_message"`)}
	if header, err := s.header(); err == nil && header.Found && header.Version == "" { // a file of bare items
		needles = append(needles, needle.Exact(`"user"`))
	}
	err = h.searchSpan(ctx, s, needles, source.Detail{Types: record.Types{record.TypeUser}}, func(event record.Event) error {
		if user, ok := event.(*record.User); ok {
			text = user.Text
			return found
		}
		return nil
	})
	if errors.Is(err, found) {
		err = nil
	}
	return text, err
}
