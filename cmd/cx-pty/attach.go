package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/cmd/cx-pty/internal/vt"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
)

const (
	detachKey = 0x1d // Ctrl-]
	interrupt = 0x03 // Ctrl-C
	frameTime = time.Second / 60
)

var errDetached = errors.New("detached")

type attachCommand struct {
	ReadOnly bool `long:"read-only" description:"Only watch: type nothing, and keep the terminal's size"`
	nameOnly
}

func (c *attachCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := c.terminal(tool)
	if err != nil {
		return err
	}
	state, err := t.State(ctx)
	switch {
	case err != nil:
		return err
	case !term.IsTerminal(syscall.Stdin) || !term.IsTerminal(syscall.Stdout):
		return fault.Usage.Errorf("attach needs a terminal; from a script, use cx-pty screen %s", t.Name)
	case os.Getenv("CX_PTY") == t.Name:
		return fault.Refused.Errorf("this is terminal %s, which cannot show itself", t.Name)
	case state.Life != terminal.Running:
		return terminal.ErrEnded.Errorf("the program of terminal %s has ended; see cx-pty screen %[1]s", t.Name)
	}
	err = t.Attached(ctx, func() error { return c.show(ctx, t) })
	if !c.ReadOnly {
		// Whoever works here counts on the size that it chose. This fails if the program has ended.
		_, _ = t.Resize(context.WithoutCancel(ctx), state.Cols, state.Rows)
	}
	if errors.Is(err, errDetached) || errors.Is(err, terminal.ErrEnded) {
		tool.Out.Printer().Line(display.Dim.Sprintf("[%s: %v]", t.Name, err))
		return nil
	}
	return err
}

// show draws the screen, and never passes the program's bytes on. So the person's
// terminal may be of any size, and is asked no question that the holder answers too.
func (c *attachCommand) show(ctx context.Context, t *terminal.Terminal) error {
	saved, err := term.MakeRaw(syscall.Stdin)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(syscall.Stdin, saved) }() // fails only if the person has hung up
	painter := vt.NewPainter(os.Stdout)
	defer painter.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	screens := make(chan *terminal.Screen)
	go func() { stop(c.forwardKeys(ctx, t)) }()
	go func() { stop(followScreen(ctx, t, screens)) }()
	signals := make(chan os.Signal, 2)
	signals <- syscall.SIGWINCH
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGHUP)
	defer signal.Stop(signals)

	for screen := new(terminal.Screen); err == nil; err = painter.Paint(screen.View) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case screen = <-screens:
		case received := <-signals:
			if received == syscall.SIGHUP {
				return errDetached
			}
			c.fit(ctx, t, painter)
		}
	}
	return err
}

func (c *attachCommand) fit(ctx context.Context, t *terminal.Terminal, painter *vt.Painter) {
	cols, rows, err := term.GetSize(syscall.Stdout)
	if err != nil || rows == 0 {
		return
	}
	painter.Resize(cols, rows)
	if !c.ReadOnly {
		_, _ = t.Resize(ctx, min(cols, terminal.MaxSide), min(rows, terminal.MaxSide)) // followScreen tells of an end
	}
}

func followScreen(ctx context.Context, t *terminal.Terminal, screens chan<- *terminal.Screen) error {
	for version := uint64(0); ; time.Sleep(frameTime) {
		screen, err := t.NextStyledScreen(ctx, version)
		if err != nil {
			return err
		}
		if screen.Life != terminal.Running {
			return terminal.ErrEnded.Errorf("%s", screen.Life)
		}
		select {
		case screens <- screen:
			version = screen.Version
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *attachCommand) forwardKeys(ctx context.Context, t *terminal.Terminal) error {
	buf := make([]byte, 1000) // a paste comes in pieces that no terminal finds too long
	for {
		n, err := os.Stdin.Read(buf)
		keys, _, detach := bytes.Cut(buf[:n], []byte{detachKey})
		if c.ReadOnly {
			detach = detach || bytes.IndexByte(keys, interrupt) >= 0
		} else if len(keys) > 0 {
			if _, err := t.Write(ctx, keys); err != nil {
				return err
			}
		}
		if detach || errors.Is(err, io.EOF) {
			return errDetached
		} else if err != nil {
			return err
		}
	}
}
