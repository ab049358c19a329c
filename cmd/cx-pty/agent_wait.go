package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"cx/cmd/cx-pty/internal/agent"
	"cx/cmd/cx-pty/internal/agent/errand"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/record"
)

type agentName struct {
	Name string `positional-arg-name:"NAME" required:"yes"`
}

// outcome is what became of a prompt.
type outcome struct{ *agent.Outcome }

func (outcome) Type() record.Type { return "outcome" }

func (o outcome) Show(p *display.Printer) {
	p.Line(display.Bold.Of(string(o.State)), display.Cyan.Of(o.Thread))
	p.Block("", display.Plain, o.Answer)
	if o.Approval != nil {
		p.Block("  ", display.Plain, o.Approval.Reason)
	}
}

type agentWaitCommand struct {
	Key     string        `long:"key" value-name:"KEY" unquote:"false" description:"Wait for this prompt, not for the latest"`
	Through bool          `long:"through-dialogs" description:"Keep waiting while a dialog blocks the agent"`
	Timeout time.Duration `long:"timeout" value-name:"DURATION" description:"Wait no longer than this"`
	Args    agentName     `positional-args:"yes"`
}

func (c *agentWaitCommand) Run(ctx context.Context, tool *cli.Tool) error {
	a, err := agent.Find(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	o, err := c.wait(ctx, a)
	if o == nil {
		return err
	}
	return cmp.Or(tool.Out.Emit(outcome{o}), err, o.Err())
}

// wait returns an outcome also with a timeout, however short that was.
func (c *agentWaitCommand) wait(ctx context.Context, a *agent.Agent) (*agent.Outcome, error) {
	key := strings.TrimSpace(c.Key)
	done := func(o *agent.Outcome) bool { return o.State == agent.Waiting && !c.Through }
	limited, cancel := cli.WithTimeout(ctx, c.Timeout)
	defer cancel()
	o, err := a.Wait(limited, key, done)
	if o != nil || !errors.Is(err, fault.Timeout) {
		return o, err
	}
	limited, cancel = cli.WithTimeout(ctx, holderPatience)
	defer cancel()
	o, lookErr := a.Outcome(limited, key)
	if lookErr == nil && (o.State == agent.Running || o.State == agent.Waiting && c.Through) {
		return o, err
	}
	return o, lookErr
}

type agentAnswerCommand struct {
	Key  string    `long:"key" value-name:"KEY" unquote:"false" description:"Print the answer to this prompt, not to the latest"`
	Args agentName `positional-args:"yes"`
}

func (c *agentAnswerCommand) Run(ctx context.Context, tool *cli.Tool) error {
	a, err := agent.Find(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	o, err := a.Outcome(ctx, strings.TrimSpace(c.Key))
	if err != nil {
		return err
	} else if err := o.Err(); err != nil {
		return err
	}
	if tool.Out.JSON() {
		return tool.Out.Write(&record.Agent{Place: record.Place{Thread: o.Thread, Turn: o.Turn}, Text: o.Answer, Phase: record.Final})
	}
	tool.Out.Printer().Block("", display.Plain, o.Answer)
	return nil
}

type agentObserveCommand struct {
	Args agentName `positional-args:"yes"`
}

// agentState is what an agent is doing. It holds no text of its screen or its conversation.
type agentState struct {
	Thread       string          `json:"thread"`
	Harness      string          `json:"harness"`
	Launch       string          `json:"launch"`
	Conversation string          `json:"conversation,omitempty"`
	Alive        bool            `json:"alive"`
	Status       record.Activity `json:"status"`
	Reason       string          `json:"reason,omitempty"`
	Turn         string          `json:"turn,omitempty"`
	Undelivered  int             `json:"undelivered"` // answers that it awaits from agents of its own
}

func (*agentState) Type() record.Type { return "agent_state" }

func (c *agentObserveCommand) Run(ctx context.Context, tool *cli.Tool) error {
	a, err := agent.Find(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	state, err := stateOfAgent(ctx, tool.Home, a)
	if err != nil {
		return err
	}
	return tool.Out.Write(state)
}

func stateOfAgent(ctx context.Context, dir home.Dir, a *agent.Agent) (*agentState, error) {
	s, err := a.Look(ctx)
	if err != nil {
		return nil, err
	}
	state := &agentState{
		Thread: a.Address(), Harness: a.Launch.Harness, Launch: a.Launch.ID, Conversation: s.Session.ID,
		Alive: s.Alive(), Status: s.Status(), Turn: s.LastTurn().ID,
	}
	switch {
	case !s.Alive():
		state.Reason = "the harness has ended"
	case s.Dialog != nil:
		state.Reason = fmt.Sprintf("a dialog of the kind %s", s.Dialog.Kind)
	case !s.Composer && state.Status == record.Idle:
		state.Status, state.Reason = record.Unknown, "the screen shows neither a composer nor a dialog"
	}
	open, err := errand.Open(dir)
	for _, e := range open {
		if e.Parent.Terminal == a.Terminal.Name && e.Parent.Route != errand.ByWait {
			state.Undelivered++
		}
	}
	return state, err
}

type agentApproveCommand struct {
	Deny bool `long:"deny" description:"Say no instead"`
	Args struct {
		Name string `positional-arg-name:"NAME" required:"yes"`
		ID   string `positional-arg-name:"ID" description:"The dialog to answer; without it, the dialog is only shown"`
	} `positional-args:"yes"`
}

// decision says that a dialog was answered.
type decision struct {
	Thread   string `json:"thread"`
	ID       string `json:"id"`
	Approved bool   `json:"approved"`
}

func (*decision) Type() record.Type { return "decision" }

func (c *agentApproveCommand) Run(ctx context.Context, tool *cli.Tool) error {
	a, err := agent.Find(tool.Home, c.Args.Name)
	switch {
	case err != nil:
		return err
	case c.Args.ID != "":
		if err := a.Answer(ctx, c.Args.ID, !c.Deny); err != nil {
			return err
		}
		return tool.Out.Write(&decision{a.Address(), c.Args.ID, !c.Deny})
	case c.Deny:
		return fault.Usage.Errorf("--deny needs the id that cx-pty agent approve %s shows", a.Terminal.Name)
	}
	s, err := a.Look(ctx)
	if err != nil {
		return err
	} else if s.Question == nil {
		return fault.NotFound.Errorf("%s shows no dialog", a.Address())
	}
	return tool.Out.Write(s.Question)
}

type agentReceiveCommand struct {
	Args struct {
		Task string `positional-arg-name:"TASK" required:"yes"`
	} `positional-args:"yes"`
}

func (c *agentReceiveCommand) Run(ctx context.Context, tool *cli.Tool) error {
	return errand.Receive(ctx, tool.Home, c.Args.Task, os.Stdout)
}

// agentCourierCommand is how an errand starts its courier.
type agentCourierCommand agentReceiveCommand

func (c *agentCourierCommand) Run(ctx context.Context, tool *cli.Tool) error {
	return errand.Carry(ctx, tool.Home, c.Args.Task)
}
