package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"cx/cmd/cx-repair/internal/setup"
	"cx/lib/appserver"
	"cx/lib/cli"
	"cx/lib/delivery"
	"cx/lib/home"
)

// An agentPart is one place where cx-pty is registered.
type agentPart struct {
	agent, part string
	folder      string // exists if the agent has ever run
	path        string
	edit        func(path string) (changed bool, err error)
}

// setUpAgents registers cx-pty's MCP server and hooks with each agent that the user has run.
func setUpAgents(ctx context.Context, tool *cli.Tool, remove bool) (results []setupResult, err error) {
	program, err := home.Sibling("cx-pty")
	if err != nil && !remove {
		return nil, err
	}
	ctx, cancel := delivery.WithPatience(ctx)
	defer cancel()
	var failures []error
	for _, p := range agentParts(ctx, setup.Registration{Dir: tool.Home, Program: program, Remove: remove}) {
		result := setupResult{Agent: p.agent, Part: p.part, State: setupSkipped, Detail: p.folder + " does not exist"}
		if _, err := os.Stat(p.folder); err == nil {
			changed, err := p.edit(p.path)
			if err != nil {
				failures = append(failures, err)
				continue
			}
			result.State, result.Path, result.Detail = setupState(remove, changed), p.path, ""
			if changed {
				result.Detail = "takes effect in new sessions"
			}
		}
		results = append(results, result)
	}
	return results, errors.Join(failures...)
}

func agentParts(ctx context.Context, r setup.Registration) []agentPart {
	user, claudeDir := os.Getenv("HOME"), os.Getenv("CLAUDE_CONFIG_DIR")
	claude, cursor := cmp.Or(claudeDir, filepath.Join(user, ".claude")), filepath.Join(user, ".cursor")
	grok := cmp.Or(os.Getenv("GROK_HOME"), filepath.Join(user, ".grok"))
	return []agentPart{
		{"codex", "mcp", string(r.Dir), r.Dir.Path("config.toml"), func(string) (bool, error) {
			client, err := appserver.StartPrivate(ctx, r.Dir)
			if err != nil {
				return false, err
			}
			defer client.Close()
			return r.CodexServer(ctx, client)
		}},
		{"claude", "mcp", claude, filepath.Join(cmp.Or(claudeDir, user), ".claude.json"), func(path string) (bool, error) { return r.ClaudeServer(ctx, path) }},
		{"claude", "hooks", claude, filepath.Join(claude, "settings.json"), r.ClaudeHooks},
		{"cursor", "mcp", cursor, filepath.Join(cursor, "mcp.json"), r.Server},
		{"cursor", "hooks", cursor, filepath.Join(cursor, "hooks.json"), r.CursorHooks},
		{"grok", "mcp", grok, filepath.Join(grok, "config.toml"), func(path string) (bool, error) { return r.GrokServer(ctx, path) }},
	}
}
