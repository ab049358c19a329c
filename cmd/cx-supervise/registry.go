package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/home"
	"cx/lib/record"
	"cx/lib/store"
)

// ended is shown for rules whose pipeline has ended. They are not stopped, since
// their last messages may still be in the pipe.
const ended gate.State = "ended"

var taken = fault.Kind{Code: "supervised", Exit: fault.ExitRefused}

// supervisorRecord is a supervisor as the user sees it.
type supervisorRecord struct {
	gate.Supervisor
	Watched time.Time `json:"watched,omitzero"`
}

func describeSupervisor(dir home.Dir, s *gate.Supervisor) *supervisorRecord {
	r := &supervisorRecord{*s, gate.Watched(dir, s.Name)}
	if r.Role == gate.Rules && r.State == gate.Active && len(r.Launchers) == 0 {
		r.State = ended
	}
	return r
}

// Type implements [record.Record].
func (*supervisorRecord) Type() record.Type { return "supervisor" }

// Show implements [display.Shower].
func (r *supervisorRecord) Show(p *display.Printer) {
	p.Row([]string{"SUPERVISOR", "ROLE", "STATE", "THREAD", "STARTED", "WATCHED", "ABOUT"},
		display.Cyan.Of(r.Name), display.Plain.Of(string(r.Role)), stateCell(r.State, gate.Active, gate.Paused, gate.Orphaned),
		display.Plain.Of(display.ShortID(r.Thread)), display.Plain.Of(display.Ago(r.Started)),
		display.Plain.Of(display.Ago(r.Watched)), display.Plain.Of(r.About))
}

// stateCell colours a state as good, as one that calls for a look, or as past.
func stateCell[S ~string](state, good S, notable ...S) display.Cell {
	switch {
	case state == good:
		return display.Green.Of(string(state))
	case slices.Contains(notable, state):
		return display.Yellow.Of(string(state))
	}
	return display.Dim.Of(string(state))
}

// register stores a new supervisor. If it is known already, that changes only
// its launchers, except that stopped rules start afresh. A pause always stays.
func register(ctx context.Context, dir home.Dir, wanted gate.Supervisor) (*gate.Supervisor, error) {
	lock, err := store.Lock(ctx, dir.State("supervisors", "lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := makeRoom(ctx, dir, &wanted); err != nil {
		return nil, err
	}
	if err := listWithParent(ctx, dir, wanted.Parent, wanted.Name); err != nil {
		return nil, err
	}
	return gate.Change(ctx, dir, wanted.Name, func(s *gate.Supervisor) error {
		switch {
		case s.State != "" && (s.Role != wanted.Role || s.Thread != wanted.Thread):
			return taken.Errorf("the name %s belongs to another supervisor; choose a new one", s.Name)
		case s.State == gate.Stopped && s.Role != gate.Rules:
			return s.Refusal()
		case s.State == "" || s.State == gate.Stopped:
			*s = wanted
			s.State, s.Started = gate.Active, time.Now().UTC()
		case len(wanted.Launchers) > 0:
			s.Launchers = livingLaunchers(dir, s)
			if len(s.Launchers) == 0 {
				s.About, s.Started = wanted.About, time.Now().UTC()
			}
			s.Launchers = append(s.Launchers, wanted.Launchers...)
		}
		return nil
	})
}

// listWithParent lists a child with its parent, if it has one, and if that may still act.
func listWithParent(ctx context.Context, dir home.Dir, parent, child string) error {
	if parent == "" {
		return nil
	}
	current, err := gate.Load(dir, parent)
	if err != nil {
		return err
	}
	_, err = gate.Change(ctx, dir, parent, func(s *gate.Supervisor) error {
		if !slices.Contains(s.Children, child) {
			s.Children = append(s.Children, child)
		}
		return cmp.Or(s.Refusal(), current.Refusal())
	})
	return err
}

// makeRoom keeps to one agent for each thread. It stops one that is orphaned.
func makeRoom(ctx context.Context, dir home.Dir, wanted *gate.Supervisor) error {
	if wanted.Role != gate.Agent {
		return nil
	}
	others, err := gate.List(dir, false)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.Thread != wanted.Thread || other.Name == wanted.Name {
			continue
		} else if other.State != gate.Orphaned {
			return taken.Errorf("thread %s already has the supervisor %s; end that with cx-supervise stop %[2]s", other.Thread, other.Name)
		}
		if _, err := stopFamily(ctx, dir, other.Name); err != nil {
			return err
		}
	}
	return nil
}

// livingLaunchers returns the launchers that are alive, and removes the files of the others.
func livingLaunchers(dir home.Dir, s *gate.Supervisor) []int {
	return slices.DeleteFunc(s.Launchers, func(pid int) bool {
		dead := !gate.Alive(dir, s.Name, pid)
		if dead {
			_ = os.Remove(gate.LauncherPath(dir, s.Name, pid)) // a file that nobody locks means nothing
		}
		return dead
	})
}

// attachLauncher registers a supervisor with this process as its launcher, until leave is called.
func attachLauncher(ctx context.Context, dir home.Dir, wanted gate.Supervisor) (leave func() error, err error) {
	pid := os.Getpid()
	lock, err := store.Lock(ctx, gate.LauncherPath(dir, wanted.Name, pid))
	if err != nil {
		return nil, err
	}
	wanted.Launchers = []int{pid}
	if _, err := register(ctx, dir, wanted); err != nil {
		return nil, errors.Join(err, store.Discard(lock))
	}
	return func() error {
		ctx := context.WithoutCancel(ctx)
		var stopErr error
		if wanted.Role != gate.Rules {
			_, stopErr = stopFamily(ctx, dir, wanted.Name)
		}
		_, err := gate.Change(ctx, dir, wanted.Name, func(s *gate.Supervisor) error {
			s.Launchers = slices.DeleteFunc(livingLaunchers(dir, s), func(other int) bool { return other == pid })
			return nil
		})
		return errors.Join(stopErr, err, store.Discard(lock))
	}, nil
}

// stopFamily stops a supervisor and all that it started, and returns them once
// none has anything in flight.
func stopFamily(ctx context.Context, dir home.Dir, name string) (family []*gate.Supervisor, err error) {
	stop := func(s *gate.Supervisor) error {
		if s.State == "" {
			return gate.Unregistered
		}
		s.State, s.Launchers = gate.Stopped, livingLaunchers(dir, s)
		return nil
	}
	// This entry alone stops them all. Those of the others only keep them from lists.
	if _, err := gate.Change(ctx, dir, name, stop); errors.Is(err, gate.Unregistered) {
		return nil, nil // a child whose launcher died before it was registered
	} else if err != nil {
		return nil, err
	}
	if err := gate.Drain(ctx, dir, name); err != nil {
		return nil, err
	}
	head, err := gate.Load(dir, name) // now with every thread that it made
	if err != nil {
		return nil, err
	}
	family = append(family, head)
	for _, child := range head.Children {
		more, err := stopFamily(ctx, dir, child)
		if err != nil {
			return nil, err
		}
		family = append(family, more...)
	}
	return family, nil
}
