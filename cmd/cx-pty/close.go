package main

import (
	"context"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/record"
)

type closeCommand struct{ nameOnly }

func (c *closeCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := c.terminal(tool)
	if err != nil {
		return err
	}
	closed, err := closeTerminal(ctx, t)
	if err != nil {
		return err
	}
	return tool.Out.Write(closed)
}

type closedRecord struct {
	Thread string `json:"thread"`
	State  string `json:"state" jsonschema:"closed, or already_closed"`
}

func (*closedRecord) Type() record.Type { return "closed" }

func (r *closedRecord) Show(p *display.Printer) {
	p.Line(display.Cyan.Of(r.Thread), display.Plain.Of(r.State))
}

func closeTerminal(ctx context.Context, t *terminal.Terminal) (*closedRecord, error) {
	existed, err := t.Close(ctx)
	if existed {
		return &closedRecord{t.Address(), "closed"}, err
	}
	return &closedRecord{t.Address(), "already_closed"}, err
}
