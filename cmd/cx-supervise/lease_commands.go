package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cx/lib/address"
	"cx/lib/backoff"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/record"
	"cx/lib/store"
)

type leaseCommands struct {
	Run     leaseRun     `command:"run" description:"Wait for a lease, run a command, and release it"`
	Acquire leaseAcquire `command:"acquire" description:"Take a lease, and print its token"`
	Renew   leaseRenew   `command:"renew" description:"Keep a lease for longer"`
	Release leaseRelease `command:"release" description:"Give a lease back"`
	List    leaseList    `command:"list" description:"List the leases that are taken"`
}

type ttlFlag struct {
	TTL time.Duration `long:"ttl" default:"10m" value-name:"DURATION" description:"How long the lease lasts unless it is renewed"`
}

func (f ttlFlag) check() error {
	if f.TTL < time.Second || f.TTL > 24*time.Hour {
		return fault.Usage.Errorf("--ttl must be from 1s to 24h")
	}
	return nil
}

// leaseRequest holds the flags of the commands that take a lease.
type leaseRequest struct {
	siteFlags
	ttlFlag
	Owner   string        `long:"owner" unquote:"false" value-name:"NAME" description:"Who holds it, for others to read"`
	Timeout time.Duration `long:"timeout" value-name:"DURATION" description:"Wait at most this long for the lease"`
}

func (r *leaseRequest) lease(ctx context.Context, tool *cli.Tool, name string) (*lease, site, error) {
	s, siteErr := r.site(ctx, tool)
	l, err := newLease(s.host, name, r.Owner)
	return l, s, cmp.Or(r.check(), siteErr, err)
}

// await takes a lease as soon as it is free.
func (r *leaseRequest) await(ctx context.Context, tool *cli.Tool, l *lease, ttl time.Duration) error {
	const firstPause, longestPause = 5 * time.Millisecond, 100 * time.Millisecond
	waiting, cancel := cli.WithTimeout(ctx, r.Timeout)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		refusal := l.acquire(ctx, tool.Home, ttl)
		if !errors.Is(refusal, fault.Locked) {
			return refusal
		} else if pause == firstPause {
			fmt.Fprintf(os.Stderr, "%s: waiting: %s\n", tool.Name, display.OneLine(refusal.Error()))
		}
		if err := backoff.Sleep(waiting, pause); errors.Is(err, fault.Timeout) {
			return fault.Timeout.Errorf("%w: %w", err, refusal)
		} else if err != nil {
			return err
		}
	}
}

type leaseAcquire struct {
	leaseRequest
	Args nameArgument `positional-args:"yes"`
}

func (c *leaseAcquire) Run(ctx context.Context, tool *cli.Tool) error {
	l, _, err := c.lease(ctx, tool, c.Args.Name)
	if err != nil {
		return err
	}
	if c.Timeout > 0 {
		err = c.await(ctx, tool, l, c.TTL)
	} else {
		err = l.acquire(ctx, tool.Home, c.TTL)
	}
	if c.Timeout == 0 && errors.Is(err, fault.Locked) {
		return fmt.Errorf("%w; --timeout waits for it", err)
	} else if err != nil {
		return err
	}
	return tool.Out.Write(l)
}

type leaseRun struct {
	ownsSignals
	leaseRequest
	Args commandArguments `positional-args:"yes"`
}

func (c *leaseRun) Run(ctx context.Context, tool *cli.Tool) error {
	l, s, err := c.lease(ctx, tool, c.Args.Name)
	if err != nil {
		return err
	}
	l.Command = record.Preview(record.CommandLine(c.Args.Command))
	ttl := c.TTL
	if s.host != address.Local {
		ttl = 0 // if this process dies, the command runs on
	}
	runner, err := lockForChild(l.runnerPath(tool.Home))
	if err != nil {
		return err
	}
	defer runner.Close()
	defer os.Remove(runner.Name())
	if err := c.await(ctx, tool, l, ttl); err != nil {
		return err
	}
	var status int
	if s.host == address.Local {
		status, err = c.runRenewing(ctx, tool, l, s, runner)
	} else if status, err = s.runRemotely(ctx, tool, c.Args.Command, 0, os.Stdout); errors.Is(err, fault.Unknown) {
		l.State = kept
		return fault.Unknown.Errorf("%w; %w", err, l.refusal())
	}
	_, releaseErr := l.release(ctx, tool.Home)
	return cmp.Or(err, releaseErr, error(cli.Exit(status)))
}

// lockForChild returns a locked file for a child to inherit, which the flock package cannot give.
func lockForChild(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), store.DirMode); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, store.FileMode)
	if err != nil {
		return nil, err
	}
	return file, unix.Flock(int(file.Fd()), unix.LOCK_EX)
}

// runRenewing runs the command, and ends it if the lease is lost.
func (c *leaseRun) runRenewing(ctx context.Context, tool *cli.Tool, l *lease, s site, runner *os.File) (int, error) {
	ctx, end := context.WithCancelCause(ctx)
	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer end(nil)
	renewer.Go(func() {
		for backoff.Sleep(ctx, c.TTL/3) == nil {
			// Any other failure, such as a full disk, leaves the lease held by the runner's lock.
			if _, err := l.renew(ctx, tool.Home, c.TTL); errors.Is(err, notHolder) {
				end(notHolder.Errorf("the command was ended, because it lost its lease: %w", err))
			}
		}
	})
	cmd := newChild(c.Args.Command)
	cmd.Dir = s.cwd
	// ExtraFiles would take descriptor 3, which may be the caller's, such as make's job server.
	if _, err := unix.FcntlInt(runner.Fd(), unix.F_SETFD, 0); err != nil {
		return 0, err
	}
	return runChild(ctx, cmd)
}

// leaseHolder names a lease that one holds.
type leaseHolder struct {
	siteFlags
	Token string       `long:"token" required:"yes" value-name:"TOKEN" description:"The token that acquire printed"`
	Args  nameArgument `positional-args:"yes"`
}

func (h *leaseHolder) act(ctx context.Context, tool *cli.Tool, act func(*lease) (*lease, error)) error {
	s, siteErr := h.site(ctx, tool)
	l, err := newLease(s.host, h.Args.Name, "")
	if err := cmp.Or(siteErr, err); err != nil {
		return err
	}
	l.Token = gate.Normal(h.Token)
	if l, err = act(l); err != nil {
		return err
	}
	return tool.Out.Write(l)
}

type leaseRenew struct {
	leaseHolder
	ttlFlag
}

func (c *leaseRenew) Run(ctx context.Context, tool *cli.Tool) error {
	if err := c.check(); err != nil {
		return err
	}
	return c.act(ctx, tool, func(l *lease) (*lease, error) { return l.renew(ctx, tool.Home, c.TTL) })
}

type leaseRelease struct{ leaseHolder }

func (c *leaseRelease) Run(ctx context.Context, tool *cli.Tool) error {
	return c.act(ctx, tool, func(l *lease) (*lease, error) { return l.release(ctx, tool.Home) })
}

type leaseList struct{ listing }

func (c *leaseList) Run(ctx context.Context, tool *cli.Tool) error {
	rows, err := firstPage(tool, c.page, rowsOf(ctx, c.listing, leases(tool.Home), func(l *lease) (bool, error) {
		l.settle(tool.Home)
		return !l.taken(), nil
	}))
	if err != nil {
		return err
	}
	for _, l := range rows {
		l.settle(tool.Home)
	}
	return writeAll(tool, rows)
}
