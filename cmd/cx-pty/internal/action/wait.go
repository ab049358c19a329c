package action

import (
	"context"
	"errors"
	"regexp"
	"time"

	"cx/cmd/cx-pty/internal/expect"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/record"
)

// Goal is an agent's goal.
type Goal struct {
	Pattern *regexp.Regexp
	Screen  bool // match the pattern there, not in the output
	Quiet   time.Duration
	Prompt  bool
}

// Evidence is what ended a wait.
type Evidence string

// The kinds of evidence.
const (
	Matched    Evidence = "match"
	AtPrompt   Evidence = "prompt"
	WentQuiet  Evidence = "quiet"
	Exited     Evidence = "exit"
	HolderLost Evidence = "lost"
	TimedOut   Evidence = "timeout"
)

// Verdict says how a wait ended.
type Verdict struct {
	Evidence    Evidence `json:"evidence,omitempty" jsonschema:"what ended the wait: match, prompt, quiet, exit, lost or timeout"`
	Complete    *bool    `json:"complete,omitempty" jsonschema:"false if the evidence does not show that the work has ended"`
	Match       string   `json:"match,omitempty"`
	Line        string   `json:"line,omitempty" jsonschema:"the line that holds the match"`
	Foreground  string   `json:"foreground,omitempty"`
	CommandExit *int     `json:"command_exit,omitempty" jsonschema:"of the latest line that was run or marked, once it has ended"`
}

// A Waiter is one wait, and in the end its outcome.
type Waiter struct {
	Goal
	Verdict
	t     *terminal.Terminal
	state *terminal.State
	from  int64

	search *expect.Search
	fed    int64 // the offset that the search has reached
	told   int   // the number of the latest input that the search knows
}

// Wait waits for a goal in the output after a cursor or, by default, after the
// latest input. The deadline of ctx is an outcome, not an error.
func Wait(ctx context.Context, t *terminal.Terminal, g Goal, since string) (*Waiter, error) {
	first, cancel := context.WithTimeout(context.WithoutCancel(ctx), HolderPatience) // even the shortest wait looks once
	defer cancel()
	inputs, state, err := t.Inputs(first, 0, 0)
	if err != nil {
		return nil, err
	}
	w := &Waiter{Goal: g, t: t, state: state}
	if err := w.begin(since, inputs); err != nil {
		return nil, err
	}
	for look := first; ; look = ctx {
		err = w.judge(look, inputs)
		if err == nil && w.Evidence == "" {
			inputs, err = w.next(ctx)
		}
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			w.Evidence = TimedOut
		} else if err != nil {
			return nil, err
		}
		if w.Evidence != "" {
			w.conclude()
			return w, nil
		}
	}
}

// Record returns the outcome with the output that it took.
func (w *Waiter) Record(full bool) (*Waited, error) {
	output, err := Read(upToNow(w.t, w.state, w.from), w.state, Selection{Full: full})
	if err != nil {
		return nil, err
	}
	return &Waited{w.Verdict, *output}, nil
}

func (w *Waiter) begin(since string, inputs []terminal.Input) (err error) {
	if since != "" {
		w.from, err = w.state.Seek(since)
	} else if len(inputs) > 0 {
		w.from = inputs[len(inputs)-1].Offset
	}
	w.Screen = w.Screen || w.state.NoLog
	if err != nil || w.Pattern == nil || w.Screen {
		return err
	}
	transcript, err := upToNow(w.t, w.state, w.from).transcript(w.state)
	w.search, w.fed = expect.New(w.Pattern, transcript), w.from
	return err
}

// next waits for the terminal to change, or to have been quiet for long enough.
func (w *Waiter) next(ctx context.Context) ([]terminal.Input, error) {
	until := ctx
	if w.Quiet > 0 {
		var cancel func()
		until, cancel = context.WithDeadline(ctx, w.state.Changed.Add(w.Quiet))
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

func (w *Waiter) judge(ctx context.Context, inputs []terminal.Input) error {
	match, err := w.find(ctx, inputs)
	switch {
	case err != nil:
		return err
	case match != nil:
		w.Evidence, w.Match, w.Line = Matched, match.Text, match.Line
	case w.state.Life == terminal.Exited:
		w.Evidence = Exited
	case w.state.Life == terminal.Lost:
		w.Evidence = HolderLost
	case w.Prompt && w.state.AtPrompt:
		w.Evidence = AtPrompt
	case w.Quiet > 0 && w.state.Now.Sub(w.state.Changed) >= w.Quiet:
		w.Evidence = WentQuiet
	}
	if len(inputs) > 0 {
		w.told = inputs[len(inputs)-1].Number
	}
	return nil
}

func (w *Waiter) find(ctx context.Context, inputs []terminal.Input) (*expect.Match, error) {
	if w.Pattern == nil {
		return nil, nil
	}
	if w.Screen {
		screen, err := w.t.Screen(ctx)
		if err != nil {
			return nil, err
		}
		return expect.Find(w.Pattern, []byte(screen.Text())), nil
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

func (w *Waiter) feed(to int64) error {
	from := w.fed
	w.fed = max(from, to)
	return w.t.Log().Scan(from, to, func(_ int64, piece []byte) { w.search.Feed(piece) })
}

func (w *Waiter) conclude() {
	complete := w.Evidence == Matched || w.Evidence == Exited || w.Evidence != TimedOut && w.state.AtPrompt
	w.Complete, w.Foreground, w.CommandExit = &complete, w.state.Foreground.Name, w.state.CommandExit
}

// Compile returns nil for an empty pattern.
func Compile(pattern string, fixed bool) (*regexp.Regexp, error) {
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

// Waited is the record of a wait.
type Waited struct {
	Verdict
	Output
}

// Type implements [record.Record].
func (*Waited) Type() record.Type { return "wait" }

// Show prints the record for a person.
func (r *Waited) Show(p *display.Printer) {
	r.show(p)
	detail := display.Plain.Of(r.Line)
	if r.Exit != nil && r.Evidence == Exited {
		detail = display.Plain.Sprintf("%d", *r.Exit)
	}
	p.Line(display.Dim.Sprintf("[%s]", r.Evidence), detail)
}
