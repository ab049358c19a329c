package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/home"
	"cx/lib/hosts"
	"cx/lib/record"
)

type listCommand struct {
	All bool `long:"all" description:"Also list those that have stopped or ended"`
}

func (c *listCommand) Run(_ context.Context, tool *cli.Tool) error {
	supervisors, err := gate.List(tool.Home, c.All)
	if err != nil {
		return err
	}
	var records []*supervisorRecord
	for _, s := range supervisors {
		if r := describeSupervisor(tool.Home, s); c.All || r.State != ended {
			records = append(records, r)
		}
	}
	return writeAll(tool, records)
}

// targets are the supervisors that a command acts on.
type targets struct {
	All  bool `long:"all" description:"Every supervisor"`
	Args struct {
		Names []string `positional-arg-name:"SUPERVISOR" description:"Its name, its thread or its rules file"`
	} `positional-args:"yes"`
}

// each acts on every target, and goes on after a failure: an off switch must
// reach all that it can.
func (t *targets) each(ctx context.Context, tool *cli.Tool, act func(name string) error) error {
	args := t.Args.Names
	if t.All == (len(args) > 0) {
		return fault.Usage.Errorf("name a supervisor, its thread or its rules file, or give --all; cx-supervise list shows them")
	}
	current, err := gate.List(tool.Home, false)
	if err != nil && t.All {
		return err
	}
	for _, s := range current {
		if t.All && s.Parent == gate.Self() {
			args = append(args, s.Name)
		}
	}
	for arg := range tool.Threads(ctx, args) {
		name, err := findSupervisor(ctx, tool, arg, current)
		if err == nil {
			err = mayControl(tool.Home, name)
		}
		if err == nil {
			err = act(name)
		}
		if err != nil {
			tool.Fail("", err)
		}
	}
	return nil
}

func findSupervisor(ctx context.Context, tool *cli.Tool, arg string, current []*gate.Supervisor) (string, error) {
	name := gate.Normal(arg)
	if _, err := gate.Load(tool.Home, name); !errors.Is(err, gate.Unregistered) {
		return name, err
	}
	if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() && strings.HasSuffix(name, ".toml") {
		return findRules(ctx, tool.Home, arg, current)
	}
	thread, err := resolve(ctx, tool, arg)
	if err != nil && !errors.Is(err, fault.NotFound) {
		return "", err
	}
	for _, s := range current {
		if err == nil && s.Thread == thread.String() {
			return s.Name, nil
		}
	}
	return "", fault.NotFound.Errorf("%q is no supervisor, no rules file, and no thread that has an agent; cx-supervise list shows the supervisors", arg)
}

// findRules returns the name under which a file runs. It registers one that is
// not known, since rules that cron runs need an off switch too.
func findRules(ctx context.Context, dir home.Dir, path string, current []*gate.Supervisor) (string, error) {
	wanted, err := rulesSupervisor(path, "")
	if err != nil {
		return "", err
	}
	var names []string
	for _, s := range current {
		if s.Role == gate.Rules && s.About == wanted.About && s.Parent == wanted.Parent && (len(s.Launchers) > 0 || s.State != gate.Active) {
			names = append(names, s.Name)
		}
	}
	if len(names) > 1 {
		return "", fault.Ambiguous.Errorf("%s runs under several names; choose %s", path, fault.Or(names))
	} else if len(names) == 1 {
		return names[0], nil
	}
	_, err = gate.Load(dir, wanted.Name)
	if errors.Is(err, gate.Unregistered) {
		_, err = register(ctx, dir, wanted)
	}
	return wanted.Name, err
}

// mayControl lets a supervisor control only those that it started.
func mayControl(dir home.Dir, name string) error {
	s, err := gate.Load(dir, name)
	if err == nil && gate.Self() != "" && s.Parent != gate.Self() {
		return fault.Refused.Errorf("supervisor %s did not start %s, so only the user may control that", gate.Self(), name)
	}
	return err
}

func printSupervisor(tool *cli.Tool, name string) error {
	s, err := gate.Load(tool.Home, name)
	if err != nil {
		return err
	}
	return tool.Out.Write(describeSupervisor(tool.Home, s))
}

type pauseCommand struct{ targets }

func (c *pauseCommand) Run(ctx context.Context, tool *cli.Tool) error {
	var paused []string
	err := c.each(ctx, tool, func(name string) error {
		paused = append(paused, name)
		_, err := gate.Change(ctx, tool.Home, name, func(s *gate.Supervisor) error {
			if s.State == gate.Active || s.Role == gate.Rules { // stopped rules could start again
				s.State = gate.Paused
			}
			return nil
		})
		return err
	})
	// Only now wait, so that one slow dispatch delays the pause of no other supervisor.
	for _, name := range paused {
		if err := gate.Drain(ctx, tool.Home, name); err != nil {
			return err
		}
		err = errors.Join(err, printSupervisor(tool, name))
	}
	return errors.Join(err, withdrawQueued(ctx, tool, paused))
}

type resumeCommand struct{ targets }

func (c *resumeCommand) Run(ctx context.Context, tool *cli.Tool) error {
	if gate.Self() != "" {
		return fault.Refused.Errorf("only the user may resume a supervisor")
	}
	return c.each(ctx, tool, func(name string) error {
		_, err := gate.Change(ctx, tool.Home, name, func(s *gate.Supervisor) error {
			if s.Role == gate.Rules {
				s.Launchers = livingLaunchers(tool.Home, s)
			} else if s.State == gate.Stopped {
				return gate.WasStopped.Errorf("supervisor %s was stopped for good; start a new one", name)
			}
			s.State = gate.Active
			return nil
		})
		if err != nil {
			return err
		}
		return printSupervisor(tool, name)
	})
}

type stopCommand struct {
	KeepThreads bool `long:"keep-threads" description:"Do not interrupt the threads that a lead made"`
	targets
}

func (c *stopCommand) Run(ctx context.Context, tool *cli.Tool) error {
	var stopped, made []string
	err := c.each(ctx, tool, func(name string) error {
		family, err := stopFamily(ctx, tool.Home, name)
		for _, s := range family {
			stopped, made = append(stopped, s.Name), append(made, s.Made...)
			err = errors.Join(err, tool.Out.Write(describeSupervisor(tool.Home, s)))
		}
		return err
	})
	err = errors.Join(err, withdrawQueued(ctx, tool, stopped))
	if c.KeepThreads {
		return err
	}
	for _, thread := range slices.Compact(slices.Sorted(slices.Values(made))) {
		if err := interrupt(ctx, tool, thread); err != nil {
			tool.Fail(thread, fault.KindOf(err).Errorf("the supervisor is stopped, but its thread %s may still be running: %w", thread, err))
		}
	}
	return err
}

func turnRunning(ctx context.Context, tool *cli.Tool, address string) (running bool, err error) {
	err = withThread(ctx, tool, address, func(thread hosts.Thread) error {
		status, err := thread.Source.Status(ctx, thread.Address.Name)
		running = err == nil && status.Status.Busy()
		return err
	})
	return running, err
}

// interrupt ends a thread's turn, if one is running.
func interrupt(ctx context.Context, tool *cli.Tool, address string) error {
	if running, err := turnRunning(ctx, tool, address); errors.Is(err, fault.NotFound) {
		return nil
	} else if !running {
		return err
	}
	_, failure := send(ctx, tool, &record.Message{Thread: address, Interrupt: true})
	if failure == nil {
		return nil
	}
	if running, err := turnRunning(ctx, tool, address); err == nil && !running {
		return nil // the turn ended by itself
	}
	return failure
}
