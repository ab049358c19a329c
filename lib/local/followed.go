package local

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"cx/lib/fault"
	"cx/lib/history"
	"cx/lib/parallel"
	"cx/lib/record"
	"cx/lib/rollout"
	"cx/lib/source"
)

// followed is what a follower knows of one thread. It holds no file open.
type followed struct {
	id     string
	file   rollout.File
	stamp  rollout.Stamped // as last read
	cursor string
	read   time.Time       // all that was written until then has been given; stands in for a missing cursor
	state  source.Standing // as last given
	due    bool
	named  bool // by the user, and not just one of all
}

// open starts to watch, and then gives the opening statuses.
func (f *follower) open(ctx context.Context) error {
	started := time.Now()
	if _, err := f.folders.cover(f.All); err != nil {
		return err
	}
	opening, err := f.enrol(started)
	if err != nil {
		return err
	}
	idle := newSettled(f.source.Home)
	defer idle.save(ctx)
	type look struct {
		*followed
		status *record.Status
		err    error
	}
	for l := range parallel.Map(opening, func(t *followed) look {
		status, err := f.openingStatus(ctx, t, idle)
		return look{t, status, err}
	}) {
		if l.err != nil {
			if ctx.Err() != nil {
				return l.err
			}
			err = f.sink.Trouble(l.id, l.err)
		} else if f.begin(l.followed, l.status); l.named || l.status.Status != record.Idle {
			err = f.sink.Record(l.status)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enrol notes the threads to follow, and returns those whose status is to be looked at.
func (f *follower) enrol(started time.Time) (opening []*followed, err error) {
	for _, id := range f.IDs {
		if f.threads[id] != nil {
			continue
		}
		t := &followed{id: id, named: true, cursor: f.Since[id], read: started}
		if t.file, err = f.source.File(id); err == nil {
			f.folders.add(filepath.Dir(t.file.Path))
		} else if !errors.Is(err, fault.NotFound) {
			return nil, err
		}
		f.threads[id], opening = t, append(opening, t)
	}
	if !f.All {
		return opening, nil
	}
	files, err := f.source.Newest()
	for _, file := range files {
		if f.threads[file.Thread] != nil {
			continue
		}
		t := &followed{id: file.Thread, file: file.File, stamp: file, cursor: f.Since[file.Thread], read: started}
		f.threads[t.id] = t
		// A file's time comes from a coarse clock, and can be earlier than its last line's.
		if !f.After.IsZero() && t.cursor == "" && file.Modified > f.After.Add(-time.Second).UnixNano() {
			t.read = f.After
			f.schedule(t)
		}
		if !file.Archived() || t.cursor != "" {
			opening = append(opening, t)
		}
	}
	return opening, err
}

// openingStatus returns a thread's status, and settles where following it starts.
func (f *follower) openingStatus(ctx context.Context, t *followed, idle *settled) (*record.Status, error) {
	if !t.named && !t.due {
		return idle.status(t.stamp, func() (*record.Status, error) { return f.source.glance(ctx, t.id, t.file) })
	}
	h, err := f.history(t)
	if err != nil {
		return f.source.unwritten(ctx, t.id, err)
	}
	defer h.Close()
	t.stamp = stampOf(h)
	if t.due {
		if t.cursor, err = h.CursorSince(t.read); err != nil {
			return nil, err
		}
	}
	return h.Status(ctx)
}

func stampOf(h *history.History) rollout.Stamped {
	content := h.Content()
	return rollout.Stamped{File: content.File, Size: content.Info.Size(), Modified: content.Info.ModTime().UnixNano()}
}

func (f *follower) begin(t *followed, status *record.Status) {
	t.cursor = cmp.Or(t.cursor, status.Cursor)
	if t.cursor != status.Cursor {
		f.schedule(t)
	}
	status.Cursor = t.cursor
	f.note(t, status)
}

// note remembers a status, and reports whether it is news.
func (f *follower) note(t *followed, status *record.Status) bool {
	delete(f.running, t)
	if status.Status == record.Running {
		f.running[t] = true
	}
	before := t.state
	t.state = source.StandingOf(status)
	return t.state != before
}

func (f *follower) history(t *followed) (*history.History, error) {
	if t.file.Path == "" {
		return f.source.Open(t.id)
	}
	return f.source.OpenFile(t.id, t.file)
}

// advance gives what is new in a thread.
func (f *follower) advance(ctx context.Context, t *followed) error {
	now := time.Now()
	h, err := f.history(t)
	if errors.Is(err, fault.NotFound) {
		return f.vanished(t)
	} else if err != nil {
		return err
	}
	defer h.Close()
	t.stamp = stampOf(h)
	t.file = t.stamp.File
	if !t.file.Archived() || !f.All {
		f.folders.add(filepath.Dir(t.file.Path))
	}
	if begun, err := h.Begun(); !begun {
		return err
	}
	turned, err := f.events(ctx, t, h)
	if err != nil {
		return err
	}
	if turned {
		t.state = source.Standing{} // a status follows a turn, even if it was also the opening one
	}
	t.read = now
	if f.running[t] && !turned {
		return nil
	}
	status, err := h.Status(ctx)
	if err != nil {
		return err
	}
	if stampOf(h).Size > t.stamp.Size { // the status is ahead of the events
		f.schedule(t)
		return nil
	}
	if !f.note(t, status) {
		return nil
	}
	return f.give(status)
}

// events gives the events after a thread's cursor, and reports whether its status may have changed.
func (f *follower) events(ctx context.Context, t *followed, h *history.History) (turned bool, err error) {
	if t.cursor == "" {
		if t.cursor, err = h.CursorSince(t.read); err != nil {
			return false, err
		}
	}
	header, err := h.Header()
	if err != nil {
		return false, err
	}
	detail := source.Detail{Types: f.Types.With(record.TypeTurn), Full: f.Full}
	end, err := h.Advance(ctx, t.cursor, detail, func(event record.Event) error {
		t.cursor, turned = event.At().Cursor, turned || event.Type() == record.TypeTurn
		if event.Type() == record.TypeTurn && !f.Types.Has(record.TypeTurn) {
			return nil
		}
		if !t.named && header.Inherited(event.At().Turn) {
			return nil // a legacy fork was still being copied when it was first seen
		}
		return f.give(event)
	})
	if err == nil {
		t.cursor = end
	}
	if !errors.Is(err, fault.StaleCursor) {
		return turned, err
	}
	if err := f.sink.Trouble(t.id, err); err != nil {
		return false, source.FromSink(err)
	}
	t.cursor, t.state = "", source.Standing{}
	if rewritten, ok := errors.AsType[*history.RewrittenError](err); ok {
		t.cursor = rewritten.Resume
	}
	_, err = f.events(ctx, t, h)
	return true, err
}

func (f *follower) vanished(t *followed) error {
	existed := t.file.Path != ""
	t.file = rollout.File{}
	delete(f.running, t)
	if existed && t.named {
		return fault.NotFound.Errorf("thread %s was deleted", t.id)
	}
	return nil
}
