package main

import (
	"context"
	"io"
	"strings"
	"time"

	"cx/cmd/cx-pty/internal/shell"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/cmd/cx-pty/internal/vt"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/record"
)

type runCommand struct {
	Timeout time.Duration `long:"timeout" value-name:"DURATION" description:"Stop waiting after this long; the command goes on"`
	Full    bool          `long:"full" description:"Print every line of the output"`
	Check   bool          `long:"check" description:"Exit with 1 unless the command exits with 0"`
	Force   bool          `long:"force" description:"Type even if no shell's prompt is recognised"`
	Args    struct {
		Name string `positional-arg-name:"NAME" required:"yes"`
		Line string `positional-arg-name:"LINE" required:"yes"`
	} `positional-args:"yes"`
}

func (c *runCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := terminal.Named(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	line, err := textArgument(tool, c.Args.Line, false)
	if err != nil {
		return err
	}
	ctx, cancel := cli.WithTimeout(ctx, c.Timeout)
	defer cancel()
	command, err := runLine(ctx, t, line, terminal.RunOptions{Force: c.Force})
	if err != nil {
		return err
	}
	return printCommand(tool, t, command, c.Full, c.Check)
}

// textArgument returns an argument or, for "-", what is on stdin.
func textArgument(tool *cli.Tool, argument string, raw bool) (string, error) {
	if argument != "-" {
		return argument, nil
	}
	in := tool.Stdin
	if !raw {
		in = cli.Text(in)
	}
	text, err := io.ReadAll(io.LimitReader(in, terminal.MaxWriteBytes+1))
	return string(text), err
}

func runLine(ctx context.Context, t *terminal.Terminal, line string, options terminal.RunOptions) (*terminal.Command, error) {
	line = strings.TrimRight(strings.ReplaceAll(line, "\r\n", "\n"), "\n")
	switch {
	case strings.TrimSpace(line) == "":
		return nil, fault.Usage.Errorf("there is no command to run")
	case len(line) > shell.MaxLineBytes:
		return nil, fault.BadInput.Errorf("the command is longer than %d KiB; put it in a file", shell.MaxLineBytes>>10)
	case strings.Contains(line, "\x00"):
		return nil, fault.BadInput.Errorf("the command holds a NUL byte, which no shell can take")
	}
	return t.Run(ctx, line, options)
}

// printCommand prints a command, and returns the error that its state calls for.
func printCommand(tool *cli.Tool, t *terminal.Terminal, command *terminal.Command, full, check bool) error {
	result, err := describeCommand(t, command, full)
	if err != nil {
		return err
	}
	switch err := tool.Out.Write(result); {
	case err != nil:
		return err
	case !command.Done:
		return fault.Timeout.Errorf("the command is still running; go on with cx-pty wait %s, or stop it with cx-pty key %[1]s C-c", t.Name)
	case command.Exit == nil:
		return fault.Unknown.Errorf("%s", result.Reason)
	case check && *command.Exit != 0:
		return fault.Failed.Errorf("the command exited with %d", *command.Exit)
	}
	return nil
}

// commandRecord has the fields of a thread's command record, and those of an excerpt.
type commandRecord struct {
	Thread  string              `json:"thread"`
	Time    time.Time           `json:"time"`
	ID      string              `json:"id"`
	Command string              `json:"command"`
	State   record.CommandState `json:"state" jsonschema:"done, or running if the time ran out"`
	Exit    *int                `json:"exit,omitempty"`
	Reason  string              `json:"reason,omitempty" jsonschema:"why a command that is done has no exit status"`
	excerpt
}

func describeCommand(t *terminal.Terminal, c *terminal.Command, full bool) (*commandRecord, error) {
	result := &commandRecord{
		Thread: t.Address(), Time: time.Now().UTC(), ID: c.ID, Command: c.Line, State: record.CommandRunning, Exit: c.Exit,
	}
	if c.Done {
		result.State = record.CommandDone
	}
	if c.Done && c.Exit == nil {
		result.Reason = "the shell went away or gave up the line before it reported an exit status"
	}
	// No line editor draws here, so nothing depends on where lines wrap. In a wide
	// terminal, even a long progress bar overwrites itself.
	const wide, high = 4096, 100
	s := stretch{t: t, stream: c.Stream, from: c.Start, to: c.End, noLog: c.NoLog, logError: c.LogError}
	var err error
	result.excerpt, err = s.excerpt(vt.NewTranscript(wide, high), selection{full: full})
	return result, err
}

func (*commandRecord) Type() record.Type { return record.TypeCommand }

func (r *commandRecord) Show(p *display.Printer) {
	r.show(p)
	if r.Exit != nil && *r.Exit != 0 {
		p.Line(display.Red.Sprintf("exit %d", *r.Exit))
	}
}
