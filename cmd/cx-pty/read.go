package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/record"
	"cx/lib/store"
)

type readCommand struct {
	Since      string `long:"since" value-name:"CURSOR" description:"Begin here, not at the start"`
	To         string `long:"to" value-name:"CURSOR" description:"End here"`
	CursorFile string `long:"cursor-file" value-name:"FILE" description:"Begin at the cursor in this file, and save the next one there"`
	Full       bool   `long:"full" description:"Print every line"`
	Lines      string `long:"lines" value-name:"A-B" description:"Print these lines, in full"`
	Last       *int   `long:"last" value-name:"N" description:"Print the last N lines, in full; 0 for the cursor alone"`
	Raw        bool   `long:"raw" description:"Write the bytes as they came, and no record"`
	nameOnly
}

func (c *readCommand) Run(ctx context.Context, tool *cli.Tool) error {
	pick := selection{full: c.Full}
	if err := pick.parseRange(c.Lines); err != nil {
		return err
	}
	if c.Raw && (c.Lines != "" || c.Last != nil) {
		return fault.Usage.Errorf("--raw has bytes, not lines; choose them with --since and --to")
	}
	if c.Since != "" && c.CursorFile != "" {
		return fault.Usage.Errorf("give either --since or --cursor-file")
	}
	t, err := c.terminal(tool)
	if err != nil {
		return err
	}
	saved, err := c.savedCursor()
	if err != nil {
		return err
	}
	s, state, err := locate(ctx, t, cmp.Or(c.Since, saved), c.To)
	if err != nil {
		return err
	}
	if c.Last != nil {
		pick.tail = *c.Last
		if pick.tail == 0 {
			s.from = s.to
		}
	}
	if c.Raw {
		err = writeRaw(tool, s)
	} else {
		err = writeOutput(tool, s, state, pick)
	}
	err = errors.Join(err, tool.Out.Flush())
	if err != nil || c.CursorFile == "" {
		return err
	}
	return store.WriteFile(c.CursorFile, []byte(terminal.Cursor(s.stream, s.to)+"\n"))
}

func (c *readCommand) savedCursor() (string, error) {
	file, err := os.Open(c.CursorFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	const plenty = 1024
	saved, err := cli.ReadText(file, plenty)
	return strings.TrimSpace(string(saved)), err
}

// locate returns the output between two cursors, either of which may be empty.
func locate(ctx context.Context, t *terminal.Terminal, since, to string) (stretch, *terminal.State, error) {
	state, err := t.State(ctx)
	if err != nil {
		return stretch{}, nil, err
	}
	s := upToNow(t, state, 0)
	if state.NoLog {
		return s, nil, fault.Unsupported.Errorf("terminal %s stores no output; look at its screen", t.Name)
	}
	if since != "" {
		s.from, err = state.Seek(since)
	}
	if to != "" && err == nil {
		s.to, err = state.Seek(to)
	}
	if s.to < s.from && err == nil {
		err = fault.Usage.Errorf("cursor %s lies before cursor %s", to, since)
	}
	return s, state, err
}

func writeRaw(tool *cli.Tool, s stretch) error {
	data, lost, err := s.t.Log().Read(s.from, s.to)
	if err != nil {
		return err
	}
	if warning := s.warning(lost); warning != "" {
		_, _ = os.Stderr.WriteString(tool.Name + ": " + warning + "\n") // stdout is for the bytes alone
	}
	_, err = tool.Out.Raw().Write(data)
	return err
}

func writeOutput(tool *cli.Tool, s stretch, state *terminal.State, pick selection) error {
	output, err := readOutput(s, state, pick)
	if err != nil {
		return err
	}
	return tool.Out.Write(output)
}

type outputRecord struct {
	Thread string        `json:"thread"`
	State  terminal.Life `json:"state" jsonschema:"of the terminal: running, exited or lost"`
	Exit   *int          `json:"exit,omitempty" jsonschema:"of the terminal's own program"`
	excerpt
}

func readOutput(s stretch, state *terminal.State, pick selection) (*outputRecord, error) {
	transcript, err := s.transcript(state)
	if err != nil {
		return nil, err
	}
	output := &outputRecord{Thread: s.t.Address(), State: state.Life, Exit: state.Exit}
	output.excerpt, err = s.excerpt(transcript, pick)
	if state.Keyboard.AltScreen && output.Warning == "" {
		output.Warning = "a full-screen program is showing; look at the screen"
	}
	return output, err
}

func (*outputRecord) Type() record.Type { return "output" }

func (r *outputRecord) Show(p *display.Printer) { r.show(p) }
