package main

import (
	"bufio"
	"cmp"
	"context"
	"strings"

	"cx/cmd/cx-pty/internal/agent"
	"cx/cmd/cx-pty/internal/agent/harness"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/record"
)

type agentModelsCommand struct {
	Hidden bool `long:"hidden" description:"Also list the models that the harness does not show"`
	Args   struct {
		Harness string `positional-arg-name:"HARNESS" required:"yes"`
	} `positional-args:"yes"`
}

type agentModel struct {
	Harness string `json:"harness"`
	harness.Model
}

func (*agentModel) Type() record.Type { return "model" }

func (m *agentModel) Show(p *display.Printer) {
	name := m.Name
	if m.Default {
		name += " *"
	}
	p.Row([]string{"MODEL", "EFFORTS", "NAME"}, display.Cyan.Of(m.ID), display.Plain.Of(strings.Join(m.Efforts, ",")), display.Plain.Of(name))
}

func (c *agentModelsCommand) Run(ctx context.Context, tool *cli.Tool) error {
	models, err := modelsOf(ctx, harness.Place{Home: tool.Home}, c.Args.Harness, c.Hidden)
	for i := 0; i < len(models) && err == nil; i++ {
		err = tool.Out.Write(&models[i])
	}
	return err
}

func modelsOf(ctx context.Context, at harness.Place, name string, hidden bool) (listed []agentModel, err error) {
	h, err := harness.Named(name)
	if err != nil {
		return nil, err
	}
	models, err := h.Models(ctx, at)
	if err == nil && len(models) == 0 {
		return nil, fault.Failed.Errorf("%s listed no model in a form that cx knows", h.Traits().Name)
	}
	for _, model := range models {
		if hidden || !model.Hidden {
			listed = append(listed, agentModel{h.Traits().Name, model})
		}
	}
	return listed, err
}

type agentConfigureCommand struct {
	Model  string    `long:"model" value-name:"MODEL" description:"Use this model"`
	Effort string    `long:"effort" value-name:"LEVEL" description:"Reason this hard"`
	Args   agentName `positional-args:"yes"`
}

// configured says what the harness has confirmed.
type configured struct {
	Thread string `json:"thread"`
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
}

func (*configured) Type() record.Type { return "configured" }

func (c *agentConfigureCommand) Run(ctx context.Context, tool *cli.Tool) error {
	done, err := configureAgent(ctx, tool.Home, c.Args.Name, c.Model, c.Effort)
	if err != nil {
		return err
	}
	return tool.Out.Write(done)
}

func configureAgent(ctx context.Context, dir home.Dir, name, model, effort string) (*configured, error) {
	a, err := agent.Find(dir, name)
	if err != nil {
		return nil, err
	}
	effort = strings.ToLower(strings.TrimSpace(effort))
	chosen, err := a.Configure(ctx, strings.TrimSpace(model), effort)
	if err != nil {
		return nil, err
	}
	return &configured{a.Address(), chosen.ID, effort}, nil
}

type agentGoalCommand struct {
	Args struct {
		Name      string `positional-arg-name:"NAME" required:"yes"`
		Action    string `positional-arg-name:"ACTION" description:"inspect (the default), create, edit, pause, resume or clear"`
		Objective string `positional-arg-name:"OBJECTIVE" unquote:"false"`
	} `positional-args:"yes"`
}

type agentGoal struct {
	Thread string `json:"thread"`
	harness.Goal
}

func (*agentGoal) Type() record.Type { return "goal" }

func (c *agentGoalCommand) Run(ctx context.Context, tool *cli.Tool) error {
	a, err := agent.Find(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	goal, err := goalOf(ctx, a, c.Args.Action, c.Args.Objective)
	if err != nil {
		return err
	}
	return tool.Out.Write(goal)
}

func goalOf(ctx context.Context, a *agent.Agent, action, objective string) (*agentGoal, error) {
	goal, err := a.Goal(ctx, cmp.Or(strings.ToLower(strings.TrimSpace(action)), harness.GoalInspect), objective)
	if err != nil {
		return nil, err
	} else if goal == nil {
		goal = &harness.Goal{Status: "none"}
	}
	return &agentGoal{a.Address(), *goal}, nil
}

type agentAuthCommand struct {
	Again bool `long:"again" description:"Start a sign-in even if the harness has an account"`
	Args  struct {
		Harness string `positional-arg-name:"HARNESS" required:"yes"`
		Action  string `positional-arg-name:"ACTION" description:"status (the default), start, respond or cancel"`
	} `positional-args:"yes"`
}

type agentAuth struct{ *agent.Auth }

func (agentAuth) Type() record.Type { return "auth" }

func (c *agentAuthCommand) Run(ctx context.Context, tool *cli.Tool) error {
	request := authRequest{Harness: c.Args.Harness, Action: strings.ToLower(strings.TrimSpace(c.Args.Action)), Relogin: c.Again}
	if request.Action == "respond" { // on stdin, since other users can read a command line
		request.Response, _ = bufio.NewReader(cli.Text(tool.Stdin)).ReadString('\n') // an empty one is refused
	}
	auth, err := request.do(ctx, tool.Home)
	if err != nil {
		return err
	}
	if err := tool.Out.Write(agentAuth{auth}); err != nil || auth.State != agent.AuthFailed && (auth.State != agent.SignedOut || request.Action == "cancel") {
		return err
	}
	return cli.Exit(fault.ExitRefused)
}

type authRequest struct {
	Harness  string `json:"harness" jsonschema:"codex-cli, claude-code, cursor-cli or grok-cli"`
	Action   string `json:"action" jsonschema:"status, start, respond or cancel"`
	Session  string `json:"session_id,omitempty" jsonschema:"not needed: a harness has one sign-in at a time"`
	Relogin  bool   `json:"relogin,omitempty" jsonschema:"start even if signed in; Codex drops its account at once"`
	Response string `json:"response,omitempty" jsonschema:"the code that the sign-in asks for"`
	Binding  string `json:"expected_binding,omitempty" jsonschema:"respond only to the sign-in with this binding"`
}

func (r *authRequest) do(ctx context.Context, dir home.Dir) (*agent.Auth, error) {
	signIn, err := agent.NewSignIn(dir, r.Harness)
	if err != nil {
		return nil, err
	}
	switch r.Action {
	case "", "status":
		return signIn.Status(ctx)
	case "start":
		return signIn.Start(ctx, r.Relogin)
	case "respond":
		return signIn.Respond(ctx, r.Response, r.Binding)
	case "cancel":
		return signIn.Cancel(ctx)
	}
	return nil, fault.Usage.Errorf("unknown action %q; choose status, start, respond or cancel", r.Action)
}
