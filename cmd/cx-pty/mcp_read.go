package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/fault"
)

const (
	readPatience = 10 * time.Second
	readQuiet    = 500 * time.Millisecond
	maxRawBytes  = 1 << 20 // in one result
)

type readParams struct {
	sessionParams
	Wait       bool     `json:"wait,omitempty" jsonschema:"first wait for a prompt, the end of a marked command, or quiet"`
	Until      string   `json:"until,omitempty" jsonschema:"first wait for this text; the echo of what was typed does not count"`
	UntilRegex bool     `json:"until_regex,omitempty" jsonschema:"until is a regular expression"`
	Timeout    *float64 `json:"timeout,omitempty" jsonschema:"seconds to wait; 10 by default"`
	Screen     bool     `json:"screen,omitempty" jsonschema:"return the screen as a person sees it, for full-screen programs"`
	Full       bool     `json:"full,omitempty" jsonschema:"read from the start, not from the last read"`
	Lines      int      `json:"lines,omitempty" jsonschema:"only the last so many lines, not shortened"`
	LineRange  string   `json:"line_range,omitempty" jsonschema:"A:B, lines from 1 counted from cursor or else the start, not shortened"`
	Raw        bool     `json:"raw,omitempty" jsonschema:"the output as it came, with escapes"`
	RTK        bool     `json:"rtk,omitempty" jsonschema:"has no effect: output is always reduced"`
	Cursor     string   `json:"cursor,omitempty" jsonschema:"read from here, not from the last read"`
	agentReadParams
}

type readResult struct {
	verdict
	outputRecord
	agentReadResult
}

func (s *mcpServer) read(ctx context.Context, _ *mcp.CallToolRequest, in readParams) (*readResult, error) {
	session, err := s.session(in.SessionID)
	if err != nil {
		return nil, err
	}
	if result, err := readFromAgent(ctx, s, session.t, &in); result != nil || err != nil {
		return result, err
	}
	pick := selection{tail: in.Lines}
	if err := pick.parseRange(in.LineRange); err != nil {
		return nil, err
	}
	state, err := session.t.State(ctx)
	if err != nil {
		return nil, err
	}
	unread := s.cursor(session)
	if _, err := state.Seek(unread); err != nil {
		unread = terminal.Cursor(state.ID, 0) // the first read, or the name has a new terminal
	}
	result := &readResult{}
	if in.Wait || in.Until != "" {
		if result.verdict, err = in.wait(ctx, session.t, state, cmp.Or(in.Cursor, unread)); err != nil {
			return nil, err
		}
	}
	if in.Full || in.LineRange != "" {
		unread = ""
	}
	output, err := in.fetch(ctx, session.t, cmp.Or(in.Cursor, unread), pick)
	if err != nil {
		return nil, err
	}
	if !in.Screen && in.LineRange == "" {
		s.setCursor(session, output.Cursor)
	}
	result.outputRecord = *output
	result.phraseForTool()
	return result, nil
}

func (in *readParams) wait(ctx context.Context, t *terminal.Terminal, state *terminal.State, since string) (verdict, error) {
	pattern, err := compileUntil(in.Until, !in.UntilRegex)
	if err != nil {
		return verdict{}, err
	}
	g := goal{pattern: pattern, screen: in.Screen, prompt: pattern == nil}
	if pattern == nil && !state.Pending {
		g.quiet = readQuiet
	}
	ctx, cancel := cli.WithTimeout(ctx, seconds(in.Timeout, readPatience))
	defer cancel()
	outcome, err := waitFor(ctx, t, g, since)
	if err != nil {
		return verdict{}, err
	}
	return outcome.verdict, nil
}

func (in *readParams) fetch(ctx context.Context, t *terminal.Terminal, since string, pick selection) (*outputRecord, error) {
	s, state, err := locate(ctx, t, since, "")
	if in.Screen || errors.Is(err, fault.Unsupported) {
		screen, err := readScreen(ctx, t)
		if err != nil {
			return nil, err
		}
		shown := excerpt{Output: screen.Text, Since: screen.Cursor, Cursor: screen.Cursor, Lines: screen.Rows}
		return &outputRecord{Thread: screen.Thread, State: screen.State, Exit: screen.Exit, excerpt: shown}, nil
	}
	if err != nil {
		return nil, err
	}
	if !in.Raw {
		return readOutput(s, state, pick)
	}
	data, lost, err := t.Log().Read(s.from, s.to)
	raw := excerpt{Lost: lost, Warning: s.warning(lost), Truncated: lost > 0 || len(data) > maxRawBytes}
	data, s.from = data[:min(len(data), maxRawBytes)], s.from+lost
	raw.Output, raw.Since, raw.Cursor = string(data), terminal.Cursor(s.stream, s.from), terminal.Cursor(s.stream, s.from+int64(len(data)))
	return &outputRecord{Thread: t.Address(), State: state.Life, Exit: state.Exit, excerpt: raw}, err
}
