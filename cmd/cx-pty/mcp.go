package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/record"
)

const instructions = "Terminals that stay open between calls and restarts: for ssh, containers, REPLs and servers. " +
	"Open one with pty_open. Give shell commands to pty_run, which returns output and exit code at once. " +
	"For anything interactive, use pty_send and pty_key, then pty_read with wait, until or screen."

type mcpCommand struct {
	Host      string `long:"host" value-name:"[USER@]HOST" description:"Serve the terminals of another machine, over ssh"`
	SSHConfig string `long:"ssh-config" value-name:"FILE" description:"With --host, the configuration file for ssh"`
	Program   string `long:"program" value-name:"PATH" default:"cx-pty" description:"With --host, where cx-pty is on that machine"`
}

func (c *mcpCommand) Run(ctx context.Context, tool *cli.Tool) error {
	if c.Host != "" {
		return c.becomeSSH()
	}
	s := &mcpServer{
		tool:   tool,
		server: mcp.NewServer(&mcp.Implementation{Name: tool.Name, Version: cli.Version}, &mcp.ServerOptions{Instructions: instructions}),
	}
	addTerminalTools(s)
	addAgentTools(s)
	if err := s.server.Run(ctx, &mcp.StdioTransport{}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// becomeSSH hands stdio to the server on the other machine.
func (c *mcpCommand) becomeSSH() error {
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return fault.NotFound.Errorf("--host needs ssh: %w", err)
	}
	// An MCP client can answer no prompt, and a link that died must end the server.
	argv := []string{"ssh", "-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=30"}
	if c.SSHConfig != "" {
		argv = append(argv, "-F", c.SSHConfig)
	}
	program := record.ShellPath(c.Program)
	return syscall.Exec(ssh, append(argv, "--", strings.TrimSpace(c.Host), program+" mcp"), os.Environ())
}

type mcpServer struct {
	tool   *cli.Tool
	server *mcp.Server

	mu       sync.Mutex
	sessions map[string]*mcpSession
}

// mcpSession is what the server remembers of a terminal for its one client.
type mcpSession struct {
	t      *terminal.Terminal // keeps its connection from call to call
	cursor string             // how far the client has read; guarded by the server's mu
}

func (s *mcpServer) session(id string) (*mcpSession, error) {
	t, err := terminal.Named(s.tool.Home, id)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions == nil {
		s.sessions = map[string]*mcpSession{}
	}
	if s.sessions[t.Name] == nil {
		s.sessions[t.Name] = &mcpSession{t: t}
	}
	return s.sessions[t.Name], nil
}

func (s *mcpServer) cursor(session *mcpSession) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return session.cursor
}

func (s *mcpServer) setCursor(session *mcpSession, cursor string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session.cursor = cursor
}

func (s *mcpServer) forget(session *mcpSession) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, session.t.Name)
}

// addTool adds a tool whose schemas are those of In and Out. An error reaches the
// model as text that begins with the error's code.
func addTool[In, Out any](s *mcpServer, name, description string, call func(context.Context, *mcp.CallToolRequest, In) (*Out, error)) {
	schema, err := jsonschema.For[Out](nil)
	if err != nil {
		panic(err) // Out has a field that JSON cannot hold
	}
	mcp.AddTool(s.server, &mcp.Tool{Name: name, Description: description, OutputSchema: schema},
		func(ctx context.Context, request *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			out, err := call(ctx, request, in)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", fault.KindOf(err).Code, err)
			}
			result, err := toolResult(out)
			return result, nil, err
		})
}

// toolResult encodes a result once. The SDK would decode it again to check it
// against a schema that came from its own type, and spell each '<' in six characters.
func toolResult(out any) (*mcp.CallToolResult, error) {
	object, err := record.AppendJSON(nil, out)
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{StructuredContent: json.RawMessage(object), Content: []mcp.Content{&mcp.TextContent{Text: string(object)}}}, nil
}
