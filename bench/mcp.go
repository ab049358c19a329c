package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// mcpClient calls the tools of cx-pty's MCP server. It writes the protocol by hand,
// so that the time is the server's and not that of a client library.
type mcpClient struct {
	requests io.Writer
	replies  *bufio.Reader
	id       int
}

// mcp starts a server, which ends with the benchmark.
func (b *bench) mcp() (*mcpClient, error) {
	server := b.Command("cx-pty", "mcp")
	in, errIn := server.StdinPipe()
	out, errOut := server.StdoutPipe()
	if _, err := b.Start(server); err != nil {
		return nil, errors.Join(err, errIn, errOut)
	}
	c := &mcpClient{requests: in, replies: bufio.NewReader(out)}
	const greeting = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`
	if err := c.request("initialize", greeting, "serverInfo"); err != nil {
		return nil, err
	}
	_, err := fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return c, err
}

// tool is a contender that calls a tool, whose result must be no error and hold want.
func (c *mcpClient) tool(name, arguments, want string) contender {
	params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments)
	return contender{name: name, run: func() (sample, error) {
		return timed(func() error { return c.request("tools/call", params, want) })
	}}
}

func (c *mcpClient) request(method, params, want string) error {
	c.id++
	_, errWrite := fmt.Fprintf(c.requests, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.id, method, params)
	reply, err := c.replies.ReadString('\n')
	if !strings.Contains(reply, want) || !strings.Contains(reply, `"result":`) || strings.Contains(reply, `"isError":true`) {
		return errors.Join(errWrite, err, fmt.Errorf("to %.200s, the MCP server said %.500s", params, reply))
	}
	return nil
}
