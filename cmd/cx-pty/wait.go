package main

import (
	"context"
	"errors"
	"regexp"
	"time"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/record"
)

type waitCommand struct {
	Until   string        `long:"until" value-name:"RE" unquote:"false" description:"Wait for output that matches, other than an echo"`
	Fixed   bool          `long:"fixed" description:"Take --until as plain text"`
	Screen  bool          `long:"screen" description:"Match --until against the screen as it is"`
	Quiet   time.Duration `long:"quiet" value-name:"DURATION" description:"Wait until nothing is printed or typed for this long"`
	Prompt  bool          `long:"prompt" description:"Wait until a shell waits for a command"`
	Exit    bool          `long:"exit" description:"Wait until the terminal's program ends"`
	Since   string        `long:"since" value-name:"CURSOR" description:"Begin here, not at the latest input"`
	Timeout time.Duration `long:"timeout" value-name:"DURATION" description:"Give up after this long"`
	Full    bool          `long:"full" description:"Print every line of the output"`
	nameOnly
}

func (c *waitCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := c.terminal(tool)
	if err != nil {
		return err
	}
	goal := goal{screen: c.Screen, quiet: c.Quiet, prompt: c.Prompt}
	if goal.pattern, err = compileUntil(c.Until, c.Fixed); err != nil {
		return err
	}
	if c.Quiet < 0 || (c.Screen || c.Fixed) && c.Until == "" {
		return fault.Usage.Errorf("--screen and --fixed need --until, and --quiet a positive time")
	}
	ctx, cancel := cli.WithTimeout(ctx, c.Timeout)
	defer cancel()
	if c.Until == "" && c.Quiet == 0 && !c.Prompt && !c.Exit {
		command, err := t.Await(ctx)
		if err == nil {
			return printCommand(tool, t, command, c.Full, false)
		} else if !errors.Is(err, fault.NotFound) && !errors.Is(err, terminal.ErrEnded) {
			return err
		}
		goal.prompt = true
	}
	outcome, err := waitFor(ctx, t, goal, c.Since)
	if err != nil {
		return err
	}
	output, err := readOutput(upToNow(t, outcome.state, outcome.from), outcome.state, selection{full: c.Full})
	if err != nil {
		return err
	}
	if err := tool.Out.Write(&waitRecord{outcome.verdict, *output}); err != nil {
		return err
	}
	return c.failure(ctx, t, outcome.Evidence)
}

// failure returns the error of a wait that did not end as it was asked to.
func (c *waitCommand) failure(ctx context.Context, t *terminal.Terminal, found evidence) error {
	switch {
	case found == timedOut:
		return context.Cause(ctx)
	case found == holderLost:
		return fault.Unknown.Errorf("the holder of terminal %s has died, so how its program ended is unknown", t.Name)
	case found == exited && c.Until != "" && !c.Exit:
		return terminal.ErrEnded.Errorf("the terminal's program ended, and nothing matched")
	}
	return nil
}

// compileUntil returns nil for an empty pattern.
func compileUntil(pattern string, fixed bool) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	if fixed {
		pattern = regexp.QuoteMeta(pattern)
	}
	if _, err := regexp.Compile(pattern); err != nil { // as it was typed, since the error quotes it
		return nil, fault.Usage.Errorf("%w; the syntax is that of RE2", err)
	}
	return regexp.Compile("(?m)" + pattern)
}

type waitRecord struct {
	verdict
	outputRecord
}

func (*waitRecord) Type() record.Type { return "wait" }

func (r *waitRecord) Show(p *display.Printer) {
	r.show(p)
	detail := display.Plain.Of(r.Line)
	if r.Exit != nil && r.Evidence == exited {
		detail = display.Plain.Sprintf("%d", *r.Exit)
	}
	p.Line(display.Dim.Sprintf("[%s]", r.Evidence), detail)
}
