package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cx/cmd/cx-pty/internal/terminal"
)

// What the terminal tools take and give when a terminal holds an agent.
type (
	agentSendParams struct{}
	agentSendResult struct{}
	agentReadParams struct{}
	agentReadResult struct{}
	agentFacts      struct{}
)

func addAgentTools(*mcpServer) {}

// sendToAgent returns nil, nil if the text is to be typed as into any terminal.
func sendToAgent(context.Context, *mcpServer, *mcp.CallToolRequest, *terminal.Terminal, *sendParams) (*sendResult, error) {
	return nil, nil
}

// readFromAgent returns nil, nil if the terminal's output is to be read.
func readFromAgent(context.Context, *mcpServer, *terminal.Terminal, *readParams) (*readResult, error) {
	return nil, nil
}

func observeAgent(context.Context, *mcpServer, *terminal.Terminal, *observation) error { return nil }

func describeAgent(context.Context, *mcpServer, *terminal.Terminal) agentFacts { return agentFacts{} }
