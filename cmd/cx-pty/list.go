package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/record"
)

// holderPatience bounds a look at one terminal, so that a stopped holder does
// not hang a listing.
const holderPatience = 5 * time.Second

type listCommand struct{}

func (*listCommand) Run(ctx context.Context, tool *cli.Tool) error {
	return eachTerminal(ctx, tool.Home, func(t *terminal.Terminal, state *terminal.State, err error) error {
		if err != nil {
			tool.Fail(t.Address(), err)
			return nil
		}
		return tool.Out.Write(describe(t, state))
	})
}

// eachTerminal calls visit with each terminal's state, or with why it has none.
func eachTerminal(ctx context.Context, dir home.Dir, visit func(*terminal.Terminal, *terminal.State, error) error) error {
	terminals, err := terminal.List(dir)
	if err != nil {
		return err
	}
	for _, t := range terminals {
		state, err := lookAt(ctx, t)
		if errors.Is(err, fault.NotFound) {
			continue // closed meanwhile
		}
		if err := errors.Join(ctx.Err(), visit(t, state, err)); err != nil {
			return err
		}
	}
	return nil
}

func lookAt(ctx context.Context, t *terminal.Terminal) (*terminal.State, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, holderPatience, fault.Unreachable.Errorf("the holder of terminal %s does not answer", t.Name))
	defer cancel()
	return t.State(ctx)
}

// terminalRecord holds no screen text, argument or variable: any may be a secret.
type terminalRecord struct {
	Thread     string        `json:"thread"`
	Name       string        `json:"name"`
	State      terminal.Life `json:"state" jsonschema:"running, exited, or lost if its holder died"`
	Exit       *int          `json:"exit,omitempty"`
	Signal     string        `json:"signal,omitempty"`
	Program    string        `json:"program"`
	Foreground string        `json:"foreground,omitempty"`
	AtPrompt   bool          `json:"at_prompt"`
	PID        int           `json:"pid"`
	HolderPID  int           `json:"holder_pid"`
	Cwd        string        `json:"cwd"`
	Cols       int           `json:"cols"`
	Rows       int           `json:"rows"`
	Attached   int           `json:"attached"`
	Opened     time.Time     `json:"opened,omitzero"`
	Updated    time.Time     `json:"updated,omitzero"`
	Cursor     string        `json:"cursor"`
}

func describe(t *terminal.Terminal, s *terminal.State) *terminalRecord {
	return &terminalRecord{
		Thread: t.Address(), Name: t.Name, State: s.Life, Exit: s.Exit, Signal: s.Signal,
		Program: s.Program, Foreground: s.Foreground.Name, AtPrompt: s.AtPrompt, PID: s.PID, HolderPID: s.HolderPID, Cwd: s.Cwd,
		Cols: s.Cols, Rows: s.Rows, Attached: s.Attached, Opened: s.Opened.UTC(), Updated: s.Changed.UTC(), Cursor: s.Cursor(),
	}
}

func (*terminalRecord) Type() record.Type { return "terminal" }

func (r *terminalRecord) Show(p *display.Printer) {
	state := display.Green.Of(string(r.State))
	if r.Exit != nil {
		state = display.Dim.Sprintf("exited %d", *r.Exit)
	} else if r.State == terminal.Lost {
		state.Style = display.Red
	}
	plain := display.Plain.Of
	p.Row([]string{"NAME", "STATE", "PROGRAM", "FOREGROUND", "SIZE", "ATTACHED", "UPDATED", "FOLDER"},
		display.Cyan.Of(r.Name), state, plain(r.Program), plain(r.Foreground), display.Plain.Sprintf("%dx%d", r.Cols, r.Rows),
		plain(strconv.Itoa(r.Attached)), plain(display.Ago(r.Updated)), plain(r.Cwd))
}
