package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"

	"cx/cmd/cx-repair/internal/setup"
	"cx/lib/address"
	"cx/lib/checkup"
	"cx/lib/cli"
	"cx/lib/delivery"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/hosts"
	"cx/lib/record"
)

type setupCommand struct {
	Remove bool `long:"remove" description:"Take out all that setup put in"`
}

// A setupStep puts cx into one program's settings and reads the result back, or
// takes it out. It returns what it did even if it then fails.
type setupStep func(ctx context.Context, tool *cli.Tool, remove bool) ([]setupResult, error)

// setupSteps are run in this order. One that fails does not stop the rest.
var setupSteps = []setupStep{
	setUpCodexHooks,
	setUpAgents,
}

func (c *setupCommand) Run(ctx context.Context, tool *cli.Tool) error {
	for _, step := range setupSteps {
		results, err := step(ctx, tool, c.Remove)
		for _, result := range results {
			if err := tool.Out.Emit(&result); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			tool.Fail("", err)
		}
	}
	return nil
}

// A setupResult tells what became of one part of one program's settings.
type setupResult struct {
	Agent  string `json:"agent"`
	Part   string `json:"part"`
	State  string `json:"state"`
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// setupSkipped is the state for a program that is not installed.
const setupSkipped = "skipped"

// setupState returns the state of a step that succeeded.
func setupState(remove, changed bool) string {
	switch {
	case !changed:
		return "unchanged"
	case remove:
		return "removed"
	}
	return "installed"
}

func (*setupResult) Type() record.Type { return "setup" }

func (r *setupResult) Show(p *display.Printer) {
	p.Line(display.Bold.Sprintf("%-9s", r.State), display.Plain.Of(r.Agent), display.Plain.Of(r.Part), display.Dim.Of(r.Path), display.Plain.Of(r.Detail))
}

func setUpCodexHooks(ctx context.Context, tool *cli.Tool, remove bool) ([]setupResult, error) {
	result := setupResult{Agent: "codex", Part: "hooks", Path: setup.CodexHooks{Dir: tool.Home}.Path()}
	if _, err := os.Stat(string(tool.Home)); errors.Is(err, fs.ErrNotExist) {
		result.State, result.Path, result.Detail = setupSkipped, "", string(tool.Home)+" does not exist; run Codex once"
		return []setupResult{result}, nil
	}
	var changed bool
	err := withCodexHooks(ctx, tool, func(ctx context.Context, hooks setup.CodexHooks) (err error) {
		if remove {
			changed, err = hooks.Remove(ctx)
		} else if changed, err = hooks.Install(ctx); changed {
			result.Detail = "restart Desktop and IDEs that are running"
		}
		return err
	})
	if remove && errors.Is(err, exec.ErrNotFound) { // Codex is gone, and its trust is moot
		changed, err = setup.RemoveHooks(tool.Home)
	}
	if err != nil {
		return nil, err
	}
	result.State = setupState(remove, changed)
	return []setupResult{result}, nil
}

func withCodexHooks(ctx context.Context, tool *cli.Tool, use func(context.Context, setup.CodexHooks) error) error {
	program, err := home.Sibling("cx-send")
	if err != nil {
		return err
	}
	ctx, cancel := delivery.WithPatience(ctx)
	defer cancel()
	servers := delivery.New(tool.Home, hosts.New(tool.Home)).Servers
	defer servers.Close()
	client, done, err := servers.Any(ctx, address.Local)
	if err != nil {
		return err
	}
	defer done()
	return use(ctx, setup.CodexHooks{Dir: tool.Home, Client: client, Program: program})
}

// examineHooks finds nothing wrong with having no hooks, which are optional.
func examineHooks(ctx context.Context, tool *cli.Tool) []checkup.Check {
	const name, remedy = "hooks", "run cx-repair setup"
	_, err := os.Stat(setup.CodexHooks{Dir: tool.Home}.Path())
	if err == nil {
		err = withCodexHooks(ctx, tool, func(ctx context.Context, hooks setup.CodexHooks) error { return hooks.Check(ctx) })
	}
	switch {
	case err == nil:
		return []checkup.Check{checkup.Passed(name, "installed and trusted")}
	case errors.Is(err, setup.ErrNotInstalled) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.Unsupported):
		return []checkup.Check{checkup.Passed(name, "not installed: a turn in Desktop or an IDE gets a message only after it ends; cx-repair setup changes that")}
	case errors.Is(err, fault.Refused):
		return []checkup.Check{checkup.Failed(name, err.Error(), remedy)}
	}
	return []checkup.Check{checkup.CouldNotLook(name, err, "make sure that codex runs")}
}
