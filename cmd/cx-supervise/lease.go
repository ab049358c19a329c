package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"cx/cmd/cx-supervise/internal/table"
	"cx/lib/address"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/home"
	"cx/lib/ident"
	"cx/lib/record"
	"cx/lib/store"
)

var notHolder = fault.Kind{Code: "not_holder", Exit: fault.ExitRefused}

type leaseState string

const (
	held     leaseState = "held"
	kept     leaseState = "unknown" // its command may still run on another host
	expired  leaseState = "expired"
	released leaseState = "released"
)

// A lease is the latest turn with a resource.
type lease struct {
	Name    string     `json:"lease"`
	Host    string     `json:"host,omitempty"`
	State   leaseState `json:"state"`
	Owner   string     `json:"owner"`
	Token   string     `json:"token"`
	Command string     `json:"command,omitempty"`
	Since   time.Time  `json:"since"`
	Expires time.Time  `json:"expires,omitzero"` // never, for a command on another host
}

// Type implements [record.Record].
func (*lease) Type() record.Type { return "lease" }

// Show implements [display.Shower].
func (l *lease) Show(p *display.Printer) {
	p.Row([]string{"LEASE", "STATE", "OWNER", "TOKEN", "SINCE", "EXPIRES", "COMMAND"},
		display.Cyan.Of(strings.TrimPrefix(l.Host+":"+l.Name, ":")), stateCell(l.State, held, kept), display.Plain.Of(l.Owner), display.Plain.Of(l.Token),
		display.Plain.Of(display.Ago(l.Since)), display.Plain.Of(display.Clock(l.Expires)), display.Plain.Of(l.Command))
}

func leases(dir home.Dir) table.Table[lease] { return table.Table[lease]{Dir: dir.State("leases")} }

func newLease(host, name, owner string) (*lease, error) {
	owner = cmp.Or(owner, gate.Self(), address.Self(), "user")
	err := cmp.Or(tidyName("a lease's name", &name), tidy("--owner", &owner, longestName))
	return &lease{Name: name, Host: host, State: held, Owner: owner, Token: ident.Random(12)}, err
}

func (l *lease) id() string { return l.Host + ":" + l.Name }

// runnerPath returns the file that "lease run" and its command keep locked.
func (l *lease) runnerPath(dir home.Dir) string { return dir.State("leases", "runners", l.Token) }

// settle works out the state from the clock and the runner. A lease does not run
// out under a command that still runs, as it would when a laptop sleeps.
func (l *lease) settle(dir home.Dir) {
	if l.State != held || now().Before(l.Expires) {
		return
	}
	switch running, _ := store.Held(l.runnerPath(dir)); {
	case running:
	case l.Expires.IsZero():
		l.State = kept
	default:
		l.State = expired
	}
}

func (l *lease) taken() bool { return l.State == held || l.State == kept }

func (l *lease) refusal() error {
	release := fmt.Sprintf("cx-supervise lease release %s --token %s", record.ShellWord(l.Name), l.Token)
	if l.State == kept {
		return fault.Locked.Errorf("lease %s is kept, since its command may still run on %s; once you know that it has ended: %s --host %[2]s", l.Name, l.Host, release)
	}
	return fault.Locked.Errorf("lease %s is held by %s since %s", l.Name, l.Owner, display.Clock(l.Since))
}

// acquire takes the lease if it is free. A ttl of 0 never runs out.
func (l *lease) acquire(ctx context.Context, dir home.Dir, ttl time.Duration) error {
	pass, err := gate.Enter(ctx, dir, gate.Request{Act: gate.Acquire})
	if err != nil {
		return err
	}
	defer pass.Leave()
	_, err = leases(dir).Change(ctx, l.id(), func(old *lease) (*lease, error) {
		if old != nil {
			old.settle(dir)
			if old.taken() {
				return nil, old.refusal()
			}
			_ = os.Remove(old.runnerPath(dir)) // left by a runner that was killed, if any
		}
		l.Since = now()
		if ttl > 0 {
			l.Expires = l.Since.Add(ttl)
		}
		return l, nil
	})
	return err
}

// change edits the stored lease for the holder of its token.
func (l *lease) change(ctx context.Context, dir home.Dir, edit func(*lease) error) (*lease, error) {
	return leases(dir).Change(ctx, l.id(), func(stored *lease) (*lease, error) {
		if stored == nil || stored.Token != l.Token {
			return nil, notHolder.Errorf("the token %s does not hold lease %s; cx-supervise lease list shows who does", l.Token, l.Name)
		}
		stored.settle(dir)
		return stored, edit(stored)
	})
}

func (l *lease) renew(ctx context.Context, dir home.Dir, ttl time.Duration) (*lease, error) {
	return l.change(ctx, dir, func(stored *lease) error {
		if stored.State != held {
			return notHolder.Errorf("lease %s is %s, so it cannot be renewed; acquire it again", l.Name, stored.State)
		} else if !stored.Expires.IsZero() {
			stored.Expires = now().Add(ttl)
		}
		return nil
	})
}

func (l *lease) release(ctx context.Context, dir home.Dir) (*lease, error) {
	return l.change(ctx, dir, func(stored *lease) error {
		stored.State, stored.Expires = released, time.Time{}
		return nil
	})
}
