package terminal

import (
	"strings"

	"cx/cmd/cx-pty/internal/vt"
)

// Screen is what a person would see, with the terminal's state at that moment.
type Screen struct {
	State `json:"-"`
	vt.View
}

// Text returns the rows joined by newlines, without the blank ones at the bottom.
func (s *Screen) Text() string { return strings.TrimRight(strings.Join(s.Lines, "\n"), "\n") }
