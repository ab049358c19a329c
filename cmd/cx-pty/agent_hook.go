package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"cx/cmd/cx-pty/internal/agent"
	"cx/cmd/cx-pty/internal/agent/errand"
	"cx/lib/cli"
	"cx/lib/fault"
)

// agentHookCommand is what the hooks of other programs run.
type agentHookCommand struct {
	Args struct {
		Role string `positional-arg-name:"ROLE" required:"yes"` // child, claude, claude-listen or cursor
		Name string `positional-arg-name:"NAME"`                // of a child
	} `positional-args:"yes"`
}

// wakeClaude is the exit status at which Claude Code gives a hook's stderr to its model.
const wakeClaude = cli.Exit(2)

type hookInput struct {
	Event string `json:"hook_event_name"`

	// From Claude Code.
	Session  string `json:"session_id"`
	Call     string `json:"tool_use_id"`
	Subagent string `json:"agent_id"`

	// From Cursor.
	Conversation string          `json:"conversation_id"`
	ToolOutput   json.RawMessage `json:"tool_output"`
	ResultJSON   json.RawMessage `json:"result_json"`
}

func (c *agentHookCommand) Run(ctx context.Context, tool *cli.Tool) error {
	err := c.run(ctx, tool)
	if err != nil && !errors.Is(err, wakeClaude) {
		return fault.Failed.Errorf("%w", err) // no failure may exit as a wake does
	}
	return err
}

func (c *agentHookCommand) run(ctx context.Context, tool *cli.Tool) error {
	data, err := cli.ReadText(tool.Stdin, cli.MaxRecordBytes)
	if err != nil {
		return err
	}
	if c.Args.Role == "child" {
		a, err := agent.Find(tool.Home, c.Args.Name)
		if err != nil {
			return err
		}
		return a.Hook(ctx, data)
	}
	var input hookInput
	if err := json.Unmarshal(data, &input); err != nil {
		return fault.BadInput.Errorf("the hook's input: %w", err)
	}
	parent := errand.Claude{Home: tool.Home, Session: input.Session}
	switch c.Args.Role {
	case "claude":
		if input.Event == "SessionEnd" {
			return parent.Hush()
		} else if input.Call == "" || input.Subagent != "" { // a wake would reach the main agent instead
			return nil
		}
		return parent.Announce(input.Call)
	case "claude-listen":
		woken, err := parent.Listen(ctx, os.Stderr)
		if woken {
			return wakeClaude
		}
		return err
	case "cursor":
		return cursorHook(ctx, tool, input)
	}
	return fault.Usage.Errorf("unknown hook %q", c.Args.Role)
}

func cursorHook(ctx context.Context, tool *cli.Tool, input hookInput) error {
	var reply struct {
		Context string `json:"additional_context,omitempty"`
	}
	err := errand.BindCursor(ctx, tool.Home, input.Conversation, string(input.ToolOutput)+string(input.ResultJSON))
	if err == nil && input.Event == "postToolUse" {
		reply.Context, err = errand.TakeForCursor(ctx, tool.Home, input.Conversation)
	}
	if reply.Context == "" && err != nil {
		return err
	}
	return json.NewEncoder(tool.Out.Raw()).Encode(reply)
}
