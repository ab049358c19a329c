package main

import (
	"context"
	"fmt"

	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/record"
)

type doctorCommand struct {
	Report bool `long:"report" description:"Print the counts of cx's own failures, to pass on"`
}

// An examination makes one or more checks. It changes nothing and sends nothing.
type examination func(ctx context.Context, tool *cli.Tool) []check

// examinations are run side by side, and printed in this order.
var examinations = []examination{
	examineFailures,
	examineHooks,
}

func (d *doctorCommand) Run(ctx context.Context, tool *cli.Tool) error {
	if d.Report {
		return reportFailures(tool)
	}
	results := make([]chan []check, len(examinations))
	for i, examine := range examinations {
		results[i] = make(chan []check, 1)
		go func() { results[i] <- examine(ctx, tool) }()
	}
	var status error
	for _, result := range results {
		for _, c := range <-result {
			if c.State != stateOK {
				status = cli.Exit(fault.ExitRefused)
			}
			if err := tool.Out.Emit(&c); err != nil {
				return err
			}
		}
	}
	return status
}

// The states of a check.
const (
	stateOK     = "ok"
	stateFailed = "failed"
	stateUnseen = "could not look"
)

// A check is one line of the doctor's report. It holds no thread text and no token.
type check struct {
	Check  string `json:"check"`
	State  string `json:"state"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func passed(name, format string, args ...any) check {
	return check{Check: name, State: stateOK, Detail: fmt.Sprintf(format, args...)}
}

func failed(name, detail, remedy string) check {
	return check{Check: name, State: stateFailed, Detail: detail, Remedy: remedy}
}

func couldNotLook(name string, err error, remedy string) check {
	return check{Check: name, State: stateUnseen, Detail: err.Error(), Remedy: remedy}
}

func (*check) Type() record.Type { return "check" }

func (c *check) Show(p *display.Printer) {
	style := map[string]display.Style{stateOK: display.Green, stateFailed: display.Red, stateUnseen: display.Yellow}[c.State]
	p.Line(style.Sprintf("%-*s", len(stateUnseen), c.State), display.Bold.Sprintf("%-10s", c.Check), display.Plain.Of(c.Detail))
	p.Block("    ", display.Dim, c.Remedy)
}
