package attention

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"cx/lib/fault"
	"cx/lib/record"
	"cx/lib/source"
)

// Follow gives each approval once, when the events before it have been given.
// Those of a watched thread's sub-agents come too.
func (a attentive) Follow(ctx context.Context, watch source.Watch, sink source.Sink) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	m, err := newMonitor(ctx, a.Source, watch)
	if err != nil {
		return err
	}
	f := &follower{
		ctx: ctx, monitor: m, sink: sink, types: watch.Types,
		running: map[string]string{}, cursors: map[string]string{}, refined: map[string]record.Activity{},
	}
	helpers.Go(func() { m.run(ctx) })
	helpers.Go(func() { cancel(f.relayNews()) })
	err = a.Source.Follow(ctx, watch, f)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// A follower is a sink that weaves a monitor's findings into the stream from the files.
type follower struct {
	ctx     context.Context
	monitor *monitor
	types   record.Types

	mu       sync.Mutex
	sink     source.Sink
	ready    bool
	caughtUp bool              // the files have nothing more for now
	running  map[string]string // the turn of each thread that the files show running
	cursors  map[string]string
	refined  map[string]record.Activity // the status that was given instead
	given    map[string]bool            // the ids of the pending approvals that were given
}

func (f *follower) Record(r record.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.caughtUp = false
	switch r := r.(type) {
	case *record.Ready:
		f.ready = true
	case *record.Status:
		f.noteStatus(r)
	}
	if event, ok := r.(record.Event); ok && event.At().Cursor != "" {
		f.cursors[event.At().Thread] = event.At().Cursor
	}
	return f.sink.Record(r)
}

func (f *follower) noteStatus(status *record.Status) {
	f.stopped(status.Thread)
	if status.Status != record.Running {
		return
	}
	f.running[status.Thread] = status.Turn
	f.monitor.calls.note(status.Thread, true)
	if !f.ready {
		f.refine(status, f.monitor.opening(f.ctx, status.Thread).activity(status.Turn))
	}
}

func (f *follower) stopped(thread string) {
	delete(f.running, thread)
	delete(f.refined, thread)
	f.monitor.calls.note(thread, false)
}

func (f *follower) Trouble(thread string, err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if errors.Is(err, fault.NotFound) {
		f.stopped(thread)
		delete(f.cursors, thread)
	}
	return f.sink.Trouble(thread, err)
}

func (f *follower) CaughtUp() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.caughtUp = f.ready
	if !f.ready {
		return f.sink.CaughtUp()
	}
	defer f.monitor.stirred.Raise()
	return f.publish()
}

func (f *follower) relayNews() (err error) {
	for err == nil {
		select {
		case <-f.ctx.Done():
			return nil
		case <-f.monitor.news:
		}
		f.mu.Lock()
		if f.caughtUp { // or else CaughtUp is about to publish
			err = f.publish()
		}
		f.mu.Unlock()
	}
	return err
}

func (f *follower) publish() error {
	findings, troubles := f.monitor.take()
	for _, trouble := range troubles {
		if err := f.sink.Trouble("", trouble); err != nil {
			return err
		}
	}
	for _, r := range slices.Concat(f.newApprovals(findings), f.newStatuses(findings)) {
		if err := f.sink.Record(r); err != nil {
			return err
		}
	}
	return f.sink.CaughtUp()
}

func (f *follower) newApprovals(findings map[string]finding) (fresh []record.Record) {
	pending := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(findings)) {
		for _, shared := range findings[id].approvals {
			pending[shared.ID] = true
			if approval := *shared; !f.given[approval.ID] && f.types.Has(record.TypeApproval) {
				approval.Cursor = f.cursors[id]
				fresh = append(fresh, &approval)
			}
		}
	}
	f.given = pending
	return fresh
}

func (f *follower) newStatuses(findings map[string]finding) (fresh []record.Record) {
	for _, id := range slices.AppendSeq(slices.Sorted(maps.Keys(findings)), maps.Keys(f.refined)) {
		turn, running := f.running[id]
		activity := findings[id].activity(turn)
		if !running || activity == cmp.Or(f.refined[id], record.Running) {
			continue
		}
		// If the turn has ended or crashed, the files are about to say so.
		if status, err := f.monitor.files.Status(f.ctx, id); err == nil && status.Status == record.Running && status.Turn == turn {
			status.Cursor = f.cursors[id]
			f.refine(status, activity)
			fresh = append(fresh, status)
		}
	}
	return fresh
}

func (f *follower) refine(status *record.Status, activity record.Activity) {
	status.Status, f.refined[status.Thread] = activity, activity
	if activity == record.Running {
		delete(f.refined, status.Thread)
	}
}
