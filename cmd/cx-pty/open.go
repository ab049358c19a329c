package main

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"cx/cmd/cx-pty/internal/shell"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/home"
)

// firstPrompt is how long opening waits for a shell's prompt. Text that is typed
// earlier is echoed twice, and a start-up file may eat it.
const firstPrompt = 2 * time.Second

type openCommand struct {
	Cwd   string   `long:"cwd" value-name:"DIR" description:"Start in this folder"`
	Size  string   `long:"size" value-name:"COLSxROWS" default:"80x24" description:"The terminal's size"`
	Env   []string `long:"env" value-name:"NAME=VALUE" unquote:"false" description:"Set a variable; may be repeated"`
	NoLog bool     `long:"no-log" description:"Store no output; only the screen can be read"`
	Args  struct {
		Name    string   `positional-arg-name:"NAME" required:"yes"`
		Command []string `positional-arg-name:"CMD"`
	} `positional-args:"yes"`
}

func (c *openCommand) Run(ctx context.Context, tool *cli.Tool) (err error) {
	spec := terminal.Spec{Name: cmp.Or(c.Args.Name, " "), Argv: c.Args.Command, Cwd: c.Cwd, NoLog: c.NoLog}
	if spec.Cols, spec.Rows, err = parseSize(c.Size); err != nil {
		return err
	}
	for _, variable := range c.Env {
		if strings.Index(variable, "=") < 1 {
			return fault.Usage.Errorf("--env takes NAME=VALUE, not %q", variable)
		}
	}
	opened, err := openTerminal(ctx, tool.Home, spec, c.Env)
	if err != nil {
		return err
	}
	return tool.Out.Write(opened)
}

// openTerminal opens a terminal in our environment plus the variables given. With
// no program named, it runs the user's shell.
func openTerminal(ctx context.Context, dir home.Dir, spec terminal.Spec, variables []string) (*terminalRecord, error) {
	if len(spec.Argv) == 0 {
		spec.Argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	}
	isShell := shell.RoleOf(spec.Argv) == shell.Interactive
	if isShell {
		spec.Env = []string{"PAGER=cat", "GIT_PAGER=cat"} // a pager would keep "git log" from ever ending
	}
	spec.Env = append(append(spec.Env, os.Environ()...), variables...) // the last value of each counts
	t, err := terminal.Open(dir, spec)
	if err != nil {
		return nil, err
	}
	state, err := t.State(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, firstPrompt)
	defer cancel()
	for isShell && !state.AtPrompt && state.Life == terminal.Running {
		next, err := t.NextState(ctx, state.Version)
		if err != nil {
			break // the terminal is open all the same
		}
		state = next
	}
	return describe(t, state), nil
}

type resizeCommand struct {
	Args struct {
		Name string   `positional-arg-name:"NAME" required:"yes"`
		Size []string `positional-arg-name:"COLSxROWS" required:"1"`
	} `positional-args:"yes"`
}

func (c *resizeCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := terminal.Named(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	cols, rows, err := parseSize(strings.Join(c.Args.Size, "x"))
	if err != nil {
		return err
	}
	state, err := t.Resize(ctx, cols, rows)
	if err != nil {
		return err
	}
	return tool.Out.Write(describe(t, state))
}

func parseSize(size string) (cols, rows int, err error) {
	width, height, _ := strings.Cut(strings.ToLower(size), "x")
	cols, _ = strconv.Atoi(strings.TrimSpace(width))
	rows, _ = strconv.Atoi(strings.TrimSpace(height))
	if cols <= 0 || rows <= 0 {
		return 0, 0, fault.Usage.Errorf("%q is not a size; write columns and rows, as in 120x40", size)
	}
	return cols, rows, nil
}
