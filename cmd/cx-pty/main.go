// Command cx-pty keeps terminals that outlive the call, for a shell or over MCP.
package main

import (
	"context"
	"os"

	"cx/cmd/cx-pty/internal/holder"
	"cx/lib/cli"
)

type options struct {
	Hold holdCommand `command:"hold" hidden:"yes"`
	agentCommands
}

func main() { cli.Main("cx-pty", &options{}) }

// holdCommand is how a new terminal starts its holder.
type holdCommand struct{}

func (*holdCommand) Run(ctx context.Context, tool *cli.Tool) error {
	return holder.Hold(ctx, string(tool.Home), tool.Stdin, os.Stdout)
}
