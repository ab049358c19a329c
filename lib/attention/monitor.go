package attention

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"cx/lib/appserver"
	"cx/lib/fault"
	"cx/lib/notify"
	"cx/lib/record"
	"cx/lib/source"
)

// A monitor keeps the findings of the watched threads current. It never waits
// for whoever reads them, since a subscription that outlasted its request would
// keep a thread loaded.
//
// It does not poll for a server. A new one can block a thread only after it has
// started a turn, which shows in the files, so that is the time to connect.
type monitor struct {
	lookout
	all     bool
	named   map[string]bool
	hooks   <-chan struct{} // the hook's store has changed
	stirred notify.Flag     // the files have changed
	news    notify.Flag     // the findings have changed
	cutOff  bool            // a server is there, and the last try to ask it failed
	failing bool            // the failure at hand has been reported

	mu       sync.Mutex
	findings map[string]finding
	troubles []error
}

func newMonitor(ctx context.Context, a attentive, watch source.Watch) (*monitor, error) {
	m := &monitor{
		lookout: lookout{dir: a.dir, files: a.Source},
		all:     watch.All, named: map[string]bool{}, findings: map[string]finding{},
		stirred: notify.NewFlag(), news: notify.NewFlag(),
	}
	for _, id := range watch.IDs {
		m.named[id] = true
	}
	if !watch.Once {
		var err error
		if m.hooks, err = notify.Changes(ctx, askedLog(a.dir).Path); err != nil {
			return nil, err
		}
	}
	err := errors.Join(m.reconnect(ctx), m.reviewHooks(ctx))
	m.cutOff = errors.Is(err, fault.Unreachable)
	m.report(err)
	return m, nil
}

func (m *monitor) run(ctx context.Context) {
	const pause = time.Second
	defer m.hangUp()
	var room <-chan time.Time // when to see if the server can write again
	for {
		if room == nil && len(m.found(isUnwritten)) > 0 {
			room = time.After(5 * pause)
		}
		var events <-chan appserver.Message
		var retry <-chan time.Time
		stirred := m.stirred
		if m.desk != nil {
			events = m.desk.client.Events()
		} else if m.cutOff {
			retry, stirred = time.After(pause), nil
		}
		var err error
		select {
		case <-ctx.Done():
			return
		case <-m.hooks:
			err = errors.Join(m.reconnect(ctx), m.reviewHooks(ctx))
		case <-stirred:
			err = errors.Join(m.reconnect(ctx), m.review(ctx, m.found(isHooked)))
		case <-room:
			room, err = nil, m.review(ctx, m.found(isUnwritten))
		case <-retry:
			err = errors.Join(m.reconnect(ctx), m.reviewHooks(ctx))
		case event, open := <-events:
			if open {
				m.desk.absorb(ctx, event)
			} else {
				m.hangUp()
				err = m.reconnect(ctx)
			}
		}
		err = errors.Join(err, m.review(ctx, nil))
		// A server on its way out may fail in any way, so only a second failure is news.
		second := m.cutOff
		m.cutOff = errors.Is(err, fault.Unreachable)
		if ctx.Err() == nil && (second || !m.cutOff) {
			m.report(err)
		}
	}
}

// reconnect opens a link if there is none, and finds what is pending already.
func (m *monitor) reconnect(ctx context.Context) error {
	if m.desk != nil {
		return nil
	}
	if err := m.connect(ctx); err != nil {
		return err
	}
	suspects := m.found(func(f finding) bool { return !f.hooked })
	if m.desk != nil {
		running, err := m.running(ctx)
		if err != nil {
			m.hangUp()
			return cannotAsk(err)
		}
		suspects = append(suspects, running...)
	}
	return m.review(ctx, suspects)
}

// running lists the server's threads that may be blocked. Their files are quicker to ask than it is.
func (m *monitor) running(ctx context.Context) (ids []string, err error) {
	listing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for id, err := range appserver.All(listing, m.desk.client, appserver.ThreadLoadedList, appserver.Paging{}) {
		if err != nil {
			return nil, err
		}
		if status, err := m.files.Status(ctx, id); err != nil || status.Status != record.Idle {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (m *monitor) reviewHooks(ctx context.Context) error {
	requests, err := askedLog(m.dir).All()
	if err != nil {
		return err
	}
	ids := m.found(isHooked)
	for _, request := range requests {
		ids = append(ids, request.Thread)
	}
	slices.Sort(ids)
	return m.review(ctx, slices.Compact(ids))
}

// review looks at these threads, and at all of which the server has news meanwhile.
func (m *monitor) review(ctx context.Context, ids []string) error {
	for {
		if len(ids) == 0 && m.desk != nil {
			ids = slices.Collect(maps.Keys(m.desk.stale))
			clear(m.desk.stale)
		}
		if len(ids) == 0 {
			return nil
		}
		if err := m.update(ctx, ids[0]); err != nil {
			return err
		}
		ids = ids[1:]
	}
}

func (m *monitor) update(ctx context.Context, id string) error {
	watched := m.watchedAncestor(ctx, id)
	if watched == "" {
		return nil
	}
	found, err := m.look(ctx, id)
	if err != nil {
		return err
	}
	for _, approval := range found.approvals {
		if watched != id {
			approval.Parent = watched
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.findings[id] = found
	if !found.waiting && found.deadTurn == "" && !found.unwritten {
		delete(m.findings, id)
	}
	m.news.Raise()
	return nil
}

// watchedAncestor returns the thread if it is watched, or else the watched one
// whose sub-agent it is at any depth, or "".
func (m *monitor) watchedAncestor(ctx context.Context, id string) string {
	const deepest = 32 // a damaged file could name itself as its parent
	for range deepest {
		if m.all || m.named[id] {
			return id
		}
		thread, err := m.files.Describe(ctx, id)
		if err != nil || thread.Parent == "" {
			break
		}
		id = thread.Parent
	}
	return ""
}

func isHooked(f finding) bool    { return f.hooked }
func isUnwritten(f finding) bool { return f.unwritten }

// found lists the threads whose finding passes a test.
func (m *monitor) found(test func(finding) bool) (ids []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, found := range m.findings {
		if test(found) {
			ids = append(ids, id)
		}
	}
	return ids
}

// report passes on the first of a row of failures.
func (m *monitor) report(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil && !m.failing {
		m.troubles = append(m.troubles, err)
		m.news.Raise()
	}
	m.failing = err != nil
}

func (m *monitor) finding(id string) finding {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.findings[id]
}

// take returns the findings, and the failures that it has not returned before.
func (m *monitor) take() (map[string]finding, []error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	troubles := m.troubles
	m.troubles = nil
	return maps.Clone(m.findings), troubles
}
