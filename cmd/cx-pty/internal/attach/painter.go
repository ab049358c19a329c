package attach

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"cx/cmd/cx-pty/internal/vt"
)

// A painter shows views on a real terminal, on its alternate screen.
type painter struct {
	out        io.Writer
	cols, rows int
	shown      []string // nil if every row must be drawn
	modes      vt.Modes
}

// newPainter takes over the terminal that out leads to.
func newPainter(out io.Writer) *painter {
	fmt.Fprint(out, ansi.SetModeAltScreenSaveCursor)
	return &painter{out: out, cols: 80, rows: 24}
}

// resize tells the painter the size of the real terminal.
func (p *painter) resize(cols, rows int) { p.cols, p.rows, p.shown = cols, rows, nil }

// paint draws the rows that have changed. Of a view that is too large it shows
// the part with the cursor's row and the left edge.
func (p *painter) paint(view vt.View) error {
	var frame strings.Builder
	frame.WriteString(ansi.HideCursor)
	top := max(view.Y-p.rows+1, 0)
	lines := make([]string, p.rows)
	copy(lines, view.Lines[top:])
	for y, line := range lines {
		if p.shown == nil || p.shown[y] != line {
			fmt.Fprint(&frame, ansi.CursorPosition(1, y+1), ansi.EraseEntireLine, ansi.TruncateWc(line, p.cols, ""))
		}
	}
	p.shown = lines
	frame.WriteString(p.switchModes(view.Modes) + ansi.CursorPosition(view.X+1, view.Y-top+1))
	if !view.HiddenCursor {
		frame.WriteString(ansi.ShowCursor)
	}
	_, err := io.WriteString(p.out, frame.String())
	return err
}

// close gives the terminal back as it was.
func (p *painter) close() {
	fmt.Fprint(p.out, p.switchModes(vt.Modes{}), ansi.ShowCursor, ansi.ResetModeAltScreenSaveCursor)
}

// switchModes returns the sequences that make the real keyboard and mouse send
// what the program expects.
func (p *painter) switchModes(next vt.Modes) (sequences string) {
	change := func(mode ansi.DECMode, from, to bool) {
		if to && !from {
			sequences += ansi.SetMode(mode)
		} else if from && !to {
			sequences += ansi.ResetMode(mode)
		}
	}
	change(ansi.ModeCursorKeys, p.modes.AppCursor, next.AppCursor)
	change(ansi.ModeNumericKeypad, p.modes.AppKeypad, next.AppKeypad)
	change(ansi.ModeBracketedPaste, p.modes.BracketedPaste, next.BracketedPaste)
	change(ansi.ModeMouseExtSgr, p.modes.MouseSGR, next.MouseSGR)
	if next.Mouse != p.modes.Mouse {
		change(ansi.DECMode(p.modes.Mouse), p.modes.Mouse != 0, false)
		change(ansi.DECMode(next.Mouse), false, next.Mouse != 0)
	}
	p.modes = next
	return sequences
}
