package vt

import (
	"bytes"
	"encoding/binary"

	"github.com/charmbracelet/x/ansi"
)

// scrolling reports whether the cursor is at the start of a blank last row, with no
// mode in force that would change what plain lines do from there.
func (e *Emulator) scrolling() bool {
	r := e.rows[e.y]
	return e.x == 0 && e.top == 0 && e.y == e.bottom && e.bottom == len(e.rows)-1 && len(r.cells) == 0 && !r.wrapped && !r.edited &&
		!e.insert && !e.noWrap && !e.drawing[e.shift] && !e.modes.AltScreen && !e.modes.BracketedPaste && e.pen.background == colour{}
}

// skim spares the drawing of plain lines that others in data would scroll off the screen,
// which in a flood is nearly all. It returns how many bytes it has dealt with, and how many
// it has looked at.
func (e *Emulator) skim(data []byte) (taken, seen int) {
	lines := 0
	for n := plainLine(data); n > 0; n = plainLine(data[seen:]) {
		lines, seen = lines+1, seen+n
	}
	if lines <= e.bottom {
		return 0, seen
	}
	e.scrollOff(e.bottom)
	e.y = 0
	for range lines - e.bottom {
		text := data[taken : taken+bytes.IndexByte(data[taken:], '\r')]
		if len(text) > 0 {
			e.last = rune(text[len(text)-1])
		}
		if e.history != nil {
			e.history.addLine(text)
		}
		taken += len(text) + len(lineEnd)
	}
	return taken, seen
}

const lineEnd = "\r\n"

// plainLine returns the length of the line that data begins with, if that is printable ASCII.
func plainLine(data []byte) int {
	if n := printable(data); bytes.HasPrefix(data[n:], []byte(lineEnd)) {
		return n + len(lineEnd)
	}
	return 0
}

// printable returns how many bytes at the start of data are printable ASCII.
func printable(data []byte) (n int) {
	const ones = 0x0101010101010101
	for ; n+8 <= len(data); n += 8 {
		// Of eight bytes at once: one below a space borrows, and one from DEL up carries, into its top bit.
		if word := binary.LittleEndian.Uint64(data[n:]); (word|(word-' '*ones)|(word+ones))&(0x80*ones) != 0 {
			break
		}
	}
	for n < len(data) && ' ' <= data[n] && data[n] < ansi.DEL {
		n++
	}
	return n
}
