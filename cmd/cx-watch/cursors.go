package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"cx/lib/address"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/notify"
	"cx/lib/record"
	"cx/lib/store"
)

// A mark is a line of a cursor file: how far a thread or the journal was printed,
// or since when a host is watched. Of a thread with no mark, nothing after that
// time was printed.
type mark struct {
	Thread    string   `json:"thread,omitempty"`
	Cursor    string   `json:"cursor,omitempty"`
	Approvals []string `json:"approvals,omitempty"` // these are in no history, so no cursor passes them

	TurnCursor string    `json:"turn_cursor,omitempty"` // what Cursor was before the latest turn
	Active     time.Time `json:"active,omitzero"`       // the time of the latest event

	Host  string    `json:"host,omitempty"`
	Began time.Time `json:"began,omitzero"`

	Journal *int64 `json:"journal,omitempty"`
}

// A cursorFile keeps what was printed. It is saved in the background, so that
// no event waits for the disk. A nil one keeps nothing.
type cursorFile struct {
	log     store.Log[mark]
	lock    *flock.Flock
	changed notify.Flag
	closing chan struct{}
	closed  chan struct{}
	warn    func(error)

	mu      sync.Mutex
	threads map[string]mark
	hosts   map[string]time.Time
	journal *int64
	unsaved bool
}

// openCursorFile returns nil for an empty path.
func openCursorFile(path string, warn func(error)) (*cursorFile, error) {
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.Usage.Errorf("--cursor-file %s is not a regular file", path)
	}
	lock, err := store.TryLock(path + ".lock")
	if err != nil {
		return nil, fmt.Errorf("lock the cursor file: %w", err)
	} else if lock == nil {
		return nil, fault.Locked.Errorf("another cx-watch is using %s; let it end, or give this one a file of its own", path)
	}
	c := &cursorFile{
		log: store.Log[mark]{Path: path, Format: 1}, lock: lock, threads: map[string]mark{}, hosts: map[string]time.Time{},
		changed: notify.NewFlag(), closing: make(chan struct{}), closed: make(chan struct{}), warn: warn,
	}
	marks, err := c.log.All()
	if err != nil {
		lock.Close()
		return nil, err
	}
	for _, m := range marks {
		switch {
		case m.Thread != "":
			c.threads[m.Thread] = m
		case m.Journal != nil:
			c.journal = m.Journal
		default:
			c.hosts[m.Host] = m.Began
		}
	}
	go c.keepSaved()
	return c, nil
}

// rewindTurns moves each thread that was active after a time back to the start
// of its latest turn.
func (c *cursorFile) rewindTurns(after time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for thread, m := range c.threads {
		if m.Active.After(after) {
			m.Cursor, m.Approvals = m.TurnCursor, nil
			c.threads[thread] = m
		}
	}
}

// cursorsOn returns the cursors of a host's threads, by id.
func (c *cursorFile) cursorsOn(dir home.Dir, host string) map[string]string {
	cursors := map[string]string{}
	if c == nil {
		return cursors
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for thread, m := range c.threads {
		if a, err := address.Parse(dir, thread); err == nil && a.Host == host && m.Cursor != "" {
			cursors[a.Name] = m.Cursor
		}
	}
	return cursors
}

// began returns when an earlier run first watched all of a host. If none has,
// it returns the zero time, and notes now for later runs.
func (c *cursorFile) began(host string, now time.Time) time.Time {
	if c == nil {
		return time.Time{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	began, known := c.hosts[host]
	if !known {
		c.hosts[host] = now.UTC()
		c.touch()
	}
	return began
}

func (c *cursorFile) printed(approval *record.Approval) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.threads[approval.Thread].Approvals, approval.ID)
}

// advance notes that these events have left for good.
func (c *cursorFile) advance(events []record.Event) {
	const keptApprovals = 64
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range events {
		at := event.At()
		m := c.threads[at.Thread]
		if approval, ok := event.(*record.Approval); ok {
			m.Approvals = append(m.Approvals[max(0, len(m.Approvals)+1-keptApprovals):], approval.ID)
		} else if at.Cursor != "" && at.Cursor != m.Cursor {
			m.pass(event)
		} else {
			continue
		}
		m.Thread = at.Thread
		c.threads[at.Thread] = m
		c.touch()
	}
}

func (m *mark) pass(event record.Event) {
	at := event.At()
	if turn, ok := event.(*record.Turn); ok && turn.State == record.TurnStarted {
		m.TurnCursor = m.Cursor
	} else if m.Cursor == "" && event.Type() == record.TypeStatus {
		m.TurnCursor = at.Cursor // the watch begins here, so no replay goes further back
	}
	m.Cursor = at.Cursor
	if at.Time.After(m.Active) {
		m.Active = at.Time
	}
}

func (c *cursorFile) forget(thread string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.threads[thread]; known {
		delete(c.threads, thread)
		c.touch()
	}
}

// journalPosition returns how far receipts were printed, or nil if none ever were looked for.
func (c *cursorFile) journalPosition() *int64 {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.journal
}

func (c *cursorFile) advanceJournal(position int64) {
	if old := c.journalPosition(); c == nil || old != nil && *old == position {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.journal = &position
	c.touch()
}

func (c *cursorFile) touch() {
	c.unsaved = true
	c.changed.Raise()
}

// keepSaved outlasts a full disk: an old file costs the next run some repeats,
// but a watcher that gave up would leave its threads alone for the night.
func (c *cursorFile) keepSaved() {
	const rest = 100 * time.Millisecond
	defer close(c.closed)
	failing := false
	for pause := time.After(0); ; pause = time.After(rest) {
		select {
		case <-pause:
		case <-c.closing:
		}
		select {
		case <-c.changed:
			err := c.save()
			if err != nil && !failing {
				c.warn(fmt.Errorf("%w; still trying", err))
			}
			failing = err != nil
		case <-c.closing:
			return
		}
	}
}

func (c *cursorFile) save() error {
	marks := c.unsavedMarks()
	if marks == nil {
		return nil
	}
	err := c.log.Replace(context.Background(), func() ([]mark, error) { return marks, nil })
	if err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.touch()
	return fmt.Errorf("save the cursor file, without which the next run repeats events: %w", err)
}

func (c *cursorFile) unsavedMarks() (marks []mark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unsaved {
		return nil
	}
	c.unsaved = false
	if c.journal != nil {
		marks = append(marks, mark{Journal: c.journal})
	}
	for _, host := range slices.Sorted(maps.Keys(c.hosts)) {
		marks = append(marks, mark{Host: host, Began: c.hosts[host]})
	}
	for _, thread := range slices.Sorted(maps.Keys(c.threads)) {
		marks = append(marks, c.threads[thread])
	}
	return marks
}

func (c *cursorFile) close() error {
	if c == nil {
		return nil
	}
	defer c.lock.Close()
	close(c.closing)
	<-c.closed
	return c.save()
}
