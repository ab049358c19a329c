package main

import (
	"context"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/record"
)

type screenCommand struct{ nameOnly }

func (c *screenCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := c.terminal(tool)
	if err != nil {
		return err
	}
	screen, err := readScreen(ctx, t)
	if err != nil {
		return err
	}
	return tool.Out.Write(screen)
}

type screenRecord struct {
	Thread    string        `json:"thread"`
	Text      string        `json:"text"`
	Title     string        `json:"title,omitempty"`
	Cols      int           `json:"cols"`
	Rows      int           `json:"rows"`
	X         int           `json:"x"`
	Y         int           `json:"y"`
	Alternate bool          `json:"alternate"`
	State     terminal.Life `json:"state"`
	Exit      *int          `json:"exit,omitempty"`
	Cursor    string        `json:"cursor"`
}

func readScreen(ctx context.Context, t *terminal.Terminal) (*screenRecord, error) {
	s, err := t.Screen(ctx)
	if err != nil {
		return nil, err
	}
	if s.Lines == nil {
		return nil, fault.NotFound.Errorf("the screen of terminal %s was lost with its holder; read its output instead", t.Name)
	}
	return &screenRecord{
		Thread: t.Address(), Text: s.Text(), Title: s.Title, Cols: s.Cols, Rows: s.Rows, X: s.X, Y: s.Y,
		Alternate: s.AltScreen, State: s.Life, Exit: s.Exit, Cursor: s.Cursor(),
	}, nil
}

func (*screenRecord) Type() record.Type { return "screen" }

func (r *screenRecord) Show(p *display.Printer) { p.Block("", display.Plain, r.Text) }
