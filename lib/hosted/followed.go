package hosted

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"cx/lib/address"
	"cx/lib/appserver"
	"cx/lib/attention"
	"cx/lib/fault"
	"cx/lib/record"
	"cx/lib/source"
)

// followed is what a follower knows of one thread.
type followed struct {
	*view           // as last seen, and kept up to date by notifications
	teller   teller // its position is how far the thread has been given
	named    bool   // by the user, and not just one of all
	onlyAsks bool   // a sub-agent of a named thread, of which only the requests are given

	placed     bool // the teller has its starting position
	start      position
	due        bool // its history must be read
	justActive bool // a notification has just said that it is active
	subscribed bool
	troubled   bool // its last failure has been reported
	stated     source.Standing
	listed     int64 // its time of update in the last sweep
	warm       bool  // the next sweep is to read it once more
}

func (t *followed) busy() bool {
	last := t.lastTurn()
	return t.thread.Status.Type == appserver.StatusActive || last != nil && !t.ended(last)
}

// wantsPushes reports whether to be subscribed. That keeps a thread of Codex's loaded, but costs a helper nothing.
func (t *followed) wantsPushes() bool {
	host := t.source.host
	return t.thread.Status.Type == appserver.StatusActive || t.named && (host == address.Cloud || host == address.Pty)
}

func (f *follower) due() (due []*followed) {
	for _, id := range slices.Sorted(maps.Keys(f.threads)) {
		if f.threads[id].due {
			due = append(due, f.threads[id])
		}
	}
	return due
}

// begin subscribes, settles where each thread starts, and gives the opening statuses.
func (f *follower) begin(ctx context.Context) error {
	threads := f.due()
	failures := make([]error, len(threads))
	together(len(threads), func(i int) {
		t := threads[i]
		failures[i] = t.refresh(ctx)
		if failures[i] == nil {
			failures[i] = f.place(ctx, t)
		}
	})
	for i, t := range threads {
		if failures[i] != nil {
			if err := f.trouble(t, failures[i]); err != nil {
				return err
			}
		}
		if status := t.status(t.teller.at); t.placed && !t.onlyAsks {
			t.stated = source.StandingOf(status)
			if t.named || status.Status != record.Idle {
				if err := f.give(status); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// place gives a thread its starting position. After a stale cursor, that is the thread's end.
func (f *follower) place(ctx context.Context, t *followed) (err error) {
	defer func() { t.start = t.teller.at }()
	var stale error
	if cursor := f.Since[t.thread.ID]; cursor != "" {
		t.teller.at, stale = parseCursor(t.address, cursor)
		if stale == nil && t.teller.at.Turn != 0 {
			_, stale = t.reach(ctx, t.teller.at.Turn)
		}
		t.placed = stale == nil
		if !errors.Is(stale, fault.StaleCursor) {
			return stale
		}
	}
	if from := f.startingTime(t); from.IsZero() || stale != nil {
		t.teller.at, err = t.end(ctx)
		t.due = f.ready // at the opening, nothing lies between this end and the notifications
	} else {
		t.teller.at, err = t.positionAt(ctx, from.UnixMilli())
	}
	t.placed = err == nil
	return cmp.Or(err, stale)
}

// catchUp reads the histories of the threads that are due. They are asked for side by side.
func (f *follower) catchUp(ctx context.Context) error {
	threads := f.due()
	events, failures := make([][]record.Event, len(threads)), make([]error, len(threads))
	together(len(threads), func(i int) { events[i], failures[i] = f.fetchNews(ctx, threads[i]) })
	for i, t := range threads {
		if slices.ContainsFunc(events[i], func(e record.Event) bool { return e.Type() == record.TypeTurn }) {
			t.stated = source.Standing{} // a status follows a turn, even if it was also the opening one
		}
	}
	// The positions have moved, so every thread's events are given before any failure ends the session.
	for _, event := range slices.Concat(events...) {
		if err := f.give(event); err != nil {
			return err
		}
	}
	for i, t := range threads {
		if failures[i] != nil {
			if err := f.trouble(t, failures[i]); err != nil {
				return err
			}
			if !errors.Is(failures[i], fault.StaleCursor) {
				continue
			}
		}
		// If it is blocked, its requests are on their way, and come first.
		t.due, t.troubled = false, false
		if !attention.Blocked(t.thread.Status) || !t.subscribed {
			if err := f.restate(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetchNews subscribes if need be, and then reads on, so that nothing falls between the two.
func (f *follower) fetchNews(ctx context.Context, t *followed) (events []record.Event, err error) {
	t.client = f.client
	if err := t.refresh(ctx); err != nil {
		return nil, err
	}
	if last := t.lastTurn(); failureOf(last).Code == record.UsageLimit {
		last.Error.ResetsAt = cmp.Or(last.Error.ResetsAt, f.limits.reset())
	}
	if !t.placed {
		if err := f.place(ctx, t); err != nil {
			return nil, err
		}
	}
	if t.onlyAsks {
		return nil, nil
	}
	defer func(give func(record.Event) error) { t.teller.give = give }(t.teller.give)
	t.teller.give = func(event record.Event) error {
		events = append(events, event)
		return nil
	}
	err = t.tell(ctx, &t.teller, 0)
	if errors.Is(err, fault.StaleCursor) {
		end, failure := t.end(ctx)
		if failure != nil {
			return events, failure
		}
		t.teller.at, t.stated = end, source.Standing{}
	}
	return events, err
}

type resumeParams struct {
	appserver.ThreadResumeParams
	Page struct {
		Limit     int    `json:"limit"`
		ItemsView string `json:"itemsView"`
	} `json:"initialTurnsPage"`
}

type resumeResult struct {
	Thread appserver.Thread                `json:"thread"`
	Page   *appserver.Page[appserver.Turn] `json:"initialTurnsPage"`
}

// resumeWithTurns spares a round trip on the servers that know it. The others leave out the page.
const resumeWithTurns appserver.Method[resumeParams, resumeResult] = "thread/resume"

// refresh takes a new view, after subscribing if the thread is active.
func (t *followed) refresh(ctx context.Context) error {
	if !t.justActive || t.subscribed {
		if err := t.look(ctx); err != nil || t.subscribed || !t.wantsPushes() {
			return err
		}
	}
	t.justActive = false
	params := resumeParams{ThreadResumeParams: appserver.ThreadResumeParams{ThreadID: t.thread.ID, ExcludeTurns: true}}
	params.Page.Limit, params.Page.ItemsView = firstPage, appserver.ViewNone
	resumed, err := resumeWithTurns.Call(ctx, t.client, params)
	// A new thread is active a moment before it has the file that this needs.
	for pause := 5 * time.Millisecond; appserver.Refused(err) && !appserver.Unsupported(err) && pause < time.Second/2; pause *= 2 {
		time.Sleep(pause)
		resumed, err = resumeWithTurns.Call(ctx, t.client, params)
	}
	t.subscribed = err == nil
	if resumed.Page == nil {
		return t.look(ctx) // without a subscription, sweeps go on reading it
	}
	t.set(resumed.Thread, *resumed.Page)
	return t.confirm(ctx)
}

// letGo unsubscribes from the threads that have come to rest.
func (f *follower) letGo(ctx context.Context) {
	for id, t := range f.threads {
		last := t.lastTurn()
		if t.subscribed && !t.wantsPushes() && (last == nil || last.Status != appserver.InProgress) {
			t.subscribed, t.warm = false, true
			f.unsubscribe(ctx, id)
		}
	}
}

func (f *follower) unsubscribe(ctx context.Context, id string) {
	_, _ = appserver.ThreadUnsubscribe.Call(ctx, f.client, appserver.ThreadRef{ThreadID: id}) // a broken link lets go too
}

// restate gives the thread's status if that is news.
func (f *follower) restate(t *followed) error {
	status := t.status(t.teller.at)
	if t.onlyAsks || !t.placed || t.due || t.stated == source.StandingOf(status) {
		return nil
	}
	first := t.stated == source.Standing{} && !t.named
	t.stated = source.StandingOf(status)
	if first && status.Status == record.Idle && status.Turn == "" {
		return nil
	}
	return f.give(status)
}

// trouble reports a failure to read one thread, once. It returns the failure if it is the link's.
func (f *follower) trouble(t *followed, err error) error {
	if f.client.Err() != nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	gone, reported := errors.Is(err, fault.NotFound), t.troubled
	t.due, t.troubled, t.warm = errors.Is(err, fault.StaleCursor), true, true
	if gone {
		delete(f.threads, t.thread.ID)
	}
	if reported && !gone || gone && !t.named {
		return nil
	}
	return source.FromSink(f.sink.Trouble(t.address, classify(err)))
}
