package attention

import (
	"context"
	"errors"
	"time"

	"cx/lib/appserver"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/record"
	"cx/lib/source"
)

// patience bounds each exchange with the shared server, so that one that hangs
// cannot hold up the reading of files for long.
const patience = 5 * time.Second

// A finding is what blocks one thread.
type finding struct {
	waiting   bool
	approvals []*record.Approval
	hooked    bool // learned from the hook, so that only the thread's file can end it
}

// A lookout asks whoever knows about a local thread: the shared server if that
// runs the thread, and otherwise the hook's store.
type lookout struct {
	dir   home.Dir
	files source.Source
	desk  *desk // nil while there is no link
}

// connect succeeds with no link if no server runs.
func (l *lookout) connect(ctx context.Context) error {
	if l.desk != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := appserver.Connect(ctx, l.dir, "", Notifications...)
	if err == nil {
		l.desk = newDesk(client)
	} else if !errors.Is(err, appserver.ErrNoServer) {
		return cannotAsk(err)
	}
	return nil
}

func (l *lookout) hangUp() {
	if l.desk != nil {
		l.desk.client.Close()
		l.desk = nil
	}
}

func cannotAsk(err error) error {
	return fault.Unreachable.Errorf("cannot ask the shared server for pending approvals: %w", err)
}

func (l *lookout) look(ctx context.Context, id string) (finding, error) {
	if l.desk != nil {
		if found, runs, err := l.askServer(ctx, id); runs || err != nil {
			return found, err
		}
	}
	approvals, err := stillAsked(ctx, l.dir, l.files, id)
	if errors.Is(err, fault.NotFound) { // an ephemeral thread has no file
		err = nil
	}
	return finding{waiting: approvals != nil, approvals: approvals, hooked: approvals != nil}, err
}

// askServer also reports whether the server runs the thread.
func (l *lookout) askServer(ctx context.Context, id string) (found finding, runs bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, err := l.desk.look(ctx, id)
	if err != nil && !appserver.Refused(err) {
		l.hangUp()
		return found, false, cannotAsk(err)
	}
	// A refusal means that the server does not know the thread, or will not show its
	// requests. Its status stands in either case.
	for _, request := range l.desk.requests[id] {
		found.approvals = append(found.approvals, request.Record(ctx, nil, id))
	}
	found.waiting = Blocked(status)
	return found, status.Type != "" && status.Type != appserver.StatusNotLoaded, nil
}
