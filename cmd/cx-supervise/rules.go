package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cx/cmd/cx-supervise/internal/rules"
	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/hosts"
	"cx/lib/journal"
	"cx/lib/record"
	"cx/lib/source"
)

type rulesCommand struct {
	Name string `long:"name" value-name:"NAME" description:"The supervisor's name, by default that of the file"`
	Args struct {
		File string `positional-arg-name:"FILE" required:"yes"`
	} `positional-args:"yes"`
}

// rulesSupervisor returns the registration for a rules file.
func rulesSupervisor(path, name string) (gate.Supervisor, error) {
	file := gate.Normal(filepath.Base(path))
	fit := func(r rune) rune {
		if gate.CheckName(string(r)) != nil {
			return '-'
		}
		return r
	}
	name = cmp.Or(gate.Normal(name), strings.Map(fit, strings.TrimSuffix(file, ".toml")))
	if parent := gate.Self(); parent != "" {
		name = parent + "." + name // an agent's rules are not the user's
	}
	absolute, err := filepath.Abs(path)
	return gate.Supervisor{Name: name, Role: gate.Rules, About: absolute, Parent: gate.Self()}, cmp.Or(err, gate.CheckName(name))
}

func (c *rulesCommand) Run(ctx context.Context, tool *cli.Tool) error {
	supervisor, err := rulesSupervisor(c.Args.File, c.Name)
	if err != nil {
		return err
	}
	file, err := os.Open(c.Args.File)
	if err != nil {
		return fault.BadInput.Errorf("read the rules: %w; cx-rules(5) describes the file", err)
	}
	defer file.Close()
	set, err := rules.Read(c.Args.File, file)
	if err != nil {
		return err
	}
	p := &pipeline{tool: tool, supervisor: supervisor, inputs: tool.Inputs(ctx)}
	p.engine = rules.New(supervisor.Name, set, p, now())
	ready, err := p.run(ctx, true)
	if !ready {
		return err
	}
	return p.runLive(ctx)
}

// now returns the time by the wall clock, which goes on while a laptop sleeps.
func now() time.Time { return time.Now().UTC().Round(0) }

// pipeline feeds the engine, and is its [rules.World].
type pipeline struct {
	tool       *cli.Tool
	supervisor gate.Supervisor
	engine     *rules.Engine
	inputs     <-chan cli.Input
}

// runLive goes on as a registered supervisor. A dry run never gets here, and so writes nothing.
func (p *pipeline) runLive(ctx context.Context) (err error) {
	name := p.supervisor.Name
	leave, err := attachLauncher(ctx, p.tool.Home, p.supervisor)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, leave()) }()
	if p.Paused() {
		if err := p.Print(&record.Notice{Text: "These rules are paused, and send nothing until: cx-supervise resume " + name}); err != nil {
			return err
		}
	}
	ctx, cancel := gate.UntilStopped(ctx, p.tool.Home, name)
	defer cancel()
	_, err = p.run(ctx, false)
	if errors.Is(err, gate.WasStopped) {
		// This is no failure, or a service manager would start the rules again.
		return p.Print(&record.Notice{Text: "The rules " + name + " were stopped."})
	}
	return err
}

// run feeds the engine to the end of the input or, if asked, until a watcher is ready.
func (p *pipeline) run(ctx context.Context, untilReady bool) (ready bool, err error) {
	for {
		var alarm <-chan time.Time
		if len(p.inputs) == 0 {
			if err := p.tool.Out.Flush(); err != nil {
				return false, err
			}
			alarm = p.alarm()
		}
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-alarm:
			err = p.engine.Tick(ctx, now())
		case input, open := <-p.inputs:
			if !open {
				return false, p.engine.Finish(ctx, now())
			} else if input.Err != nil {
				p.tool.Fail("", input.Err)
				continue
			}
			err = p.engine.Take(ctx, input.Record, now())
			ready = untilReady && input.Record.Kind == record.TypeReady
		}
		if ready || err != nil {
			return ready, err
		}
	}
}

func (p *pipeline) alarm() <-chan time.Time {
	const longestNap = 5 * time.Second // timers stand still while a laptop sleeps
	next := p.engine.Next()
	if next.IsZero() {
		return nil
	}
	return time.After(min(next.Sub(now()), longestNap))
}

func (p *pipeline) Sent(label string, since time.Time) ([]rules.Spending, error) {
	entries, err := journal.Open(p.tool.Home).Labelled(label, since)
	spent := make([]rules.Spending, len(entries))
	for i, e := range entries {
		spent[i] = rules.Spending{
			Key: e.Key, Time: e.Sent,
			Open:     e.Resendable() || e.State == record.Unproven && !e.Unprovable,
			Underway: e.State == record.Accepted || e.State == record.Queued && e.Route != journal.Inbox,
		}
	}
	return spent, err
}

func (p *pipeline) Heard(ctx context.Context, address string) (heard time.Time, err error) {
	const furthest = 2000 // messages back; more than any budget
	query := source.Query{Detail: source.Detail{Types: record.Types{record.TypeUser}}, Last: furthest}
	err = withThread(ctx, p.tool, address, func(thread hosts.Thread) error {
		for event, err := range thread.Source.Events(ctx, thread.Address.Name, query) {
			if err != nil {
				return err
			} else if user, ok := event.(*record.User); ok && !gate.FromSupervisor(user.Text) {
				heard = user.Time
			}
		}
		return nil
	})
	return heard, err
}

func (p *pipeline) Paused() bool {
	s, err := gate.Load(p.tool.Home, p.supervisor.Name)
	return err == nil && s.State == gate.Paused
}

func (p *pipeline) Print(r record.Record) error { return p.tool.Out.Write(r) }

func (p *pipeline) Warn(thread string, err error) { p.tool.Fail(thread, err) }
