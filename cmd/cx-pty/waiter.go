package main

import (
	"context"
	"errors"
	"regexp"
	"time"

	"cx/cmd/cx-pty/internal/expect"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/cmd/cx-pty/internal/vt"
)

// goal is what to wait for. The first part that is met ends the wait, as does
// the end of the terminal's program.
type goal struct {
	pattern *regexp.Regexp
	screen  bool // match the pattern there, not in the output
	quiet   time.Duration
	prompt  bool
}

// evidence is what ended a wait.
type evidence string

const (
	matched    evidence = "match"
	atPrompt   evidence = "prompt"
	wentQuiet  evidence = "quiet"
	exited     evidence = "exit"
	holderLost evidence = "lost"
	timedOut   evidence = "timeout"
)

type verdict struct {
	Evidence    evidence `json:"evidence,omitempty" jsonschema:"what ended the wait: match, prompt, quiet, exit, lost or timeout"`
	Complete    *bool    `json:"complete,omitempty" jsonschema:"false if the evidence does not show that the work has ended"`
	Match       string   `json:"match,omitempty"`
	Line        string   `json:"line,omitempty" jsonschema:"the line that holds the match"`
	Foreground  string   `json:"foreground,omitempty"`
	CommandExit *int     `json:"command_exit,omitempty" jsonschema:"of the latest line that was run or marked, once it has ended"`
}

// waiter is one wait, and in the end its outcome.
type waiter struct {
	goal
	verdict
	t     *terminal.Terminal
	state *terminal.State
	from  int64

	transcript *vt.Transcript
	search     *expect.Search
	fed        int64 // the offset that the transcript has reached
	told       int   // the number of the latest input that the search knows
}

// waitFor waits for a goal in the output after a cursor or, by default, after the
// latest input. The deadline of ctx is an outcome, not an error.
func waitFor(ctx context.Context, t *terminal.Terminal, g goal, since string) (*waiter, error) {
	first, cancel := context.WithTimeout(context.WithoutCancel(ctx), holderPatience) // even the shortest wait looks once
	defer cancel()
	inputs, state, err := t.Inputs(first, 0, 0)
	if err != nil {
		return nil, err
	}
	w := &waiter{goal: g, t: t, state: state}
	if err := w.begin(since, inputs); err != nil {
		return nil, err
	}
	for look := first; ; look = ctx {
		err = w.judge(look, inputs)
		if err == nil && w.Evidence == "" {
			inputs, err = w.next(ctx)
		}
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			w.Evidence = timedOut
		} else if err != nil {
			return nil, err
		}
		if w.Evidence != "" {
			w.conclude()
			return w, nil
		}
	}
}

func (w *waiter) begin(since string, inputs []terminal.Input) (err error) {
	if since != "" {
		w.from, err = w.state.Seek(since)
	} else if len(inputs) > 0 {
		w.from = inputs[len(inputs)-1].Offset
	}
	w.screen = w.screen || w.state.NoLog
	if err != nil || w.pattern == nil || w.screen {
		return err
	}
	w.transcript, err = upToNow(w.t, w.state, w.from).transcript(w.state)
	w.search, w.fed = expect.New(w.pattern, w.transcript), w.from
	return err
}

// next waits for the terminal to change, or to have been quiet for long enough.
func (w *waiter) next(ctx context.Context) ([]terminal.Input, error) {
	until := ctx
	if w.quiet > 0 {
		var cancel func()
		until, cancel = context.WithDeadline(ctx, w.state.Changed.Add(w.quiet))
		defer cancel()
	}
	inputs, state, err := w.t.Inputs(until, w.state.Version, w.told)
	if err != nil && until.Err() != nil && ctx.Err() == nil {
		inputs, state, err = w.t.Inputs(ctx, 0, w.told)
	}
	if err == nil {
		w.state = state
	}
	return inputs, err
}

func (w *waiter) judge(ctx context.Context, inputs []terminal.Input) error {
	match, err := w.find(ctx, inputs)
	switch {
	case err != nil:
		return err
	case match != nil:
		w.Evidence, w.Match, w.Line = matched, match.Text, match.Line
	case w.state.Life == terminal.Exited:
		w.Evidence = exited
	case w.state.Life == terminal.Lost:
		w.Evidence = holderLost
	case w.prompt && w.state.AtPrompt:
		w.Evidence = atPrompt
	case w.quiet > 0 && w.state.Now.Sub(w.state.Changed) >= w.quiet:
		w.Evidence = wentQuiet
	}
	if len(inputs) > 0 {
		w.told = inputs[len(inputs)-1].Number
	}
	return nil
}

func (w *waiter) find(ctx context.Context, inputs []terminal.Input) (*expect.Match, error) {
	if w.pattern == nil {
		return nil, nil
	}
	if w.screen {
		screen, err := w.t.Screen(ctx)
		if err != nil {
			return nil, err
		}
		return expect.Find(w.pattern, screen.Text()), nil
	}
	for _, input := range inputs {
		if err := w.feed(input.Offset); err != nil {
			return nil, err
		}
		w.search.Typed(input.Text, input.Offset < w.from)
	}
	if err := w.feed(w.state.Offset); err != nil {
		return nil, err
	}
	return w.search.Look(), nil
}

func (w *waiter) feed(to int64) error {
	if to <= w.fed {
		return nil
	}
	data, _, err := w.t.Log().Read(w.fed, to)
	w.transcript.Feed(data)
	w.fed = to
	return err
}

func (w *waiter) conclude() {
	complete := w.Evidence == matched || w.Evidence == exited || w.Evidence != timedOut && w.state.AtPrompt
	w.Complete, w.Foreground, w.CommandExit = &complete, w.state.Foreground.Name, w.state.CommandExit
}
