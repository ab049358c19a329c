package vt

import "bytes"

// View is a picture of the screen.
type View struct {
	Lines []string `json:"lines"` // one for each row, without the blanks at its end
	Title string   `json:"title,omitempty"`
	X     int      `json:"x"` // the cursor, from 0
	Y     int      `json:"y"`
	Modes
}

// View returns the screen. If styled, its lines hold the sequences that colour
// them, and no others.
func (e *Emulator) View(styled bool) View {
	view := View{Lines: make([]string, len(e.rows)), Title: e.title, X: min(e.x, e.cols-1), Y: e.y, Modes: e.modes}
	var text []byte
	for y, r := range e.rows {
		if styled {
			text = appendStyled(text[:0], r.cells)
		} else {
			text = appendText(text[:0], r.cells)
		}
		view.Lines[y] = string(bytes.TrimRight(text, " "))
	}
	return view
}

func appendStyled(text []byte, cells []cell) []byte {
	var pen style
	for i, c := range cells {
		if c.width > 0 && c.style != pen {
			pen = c.style
			text = pen.appendSGR(text)
		}
		text = appendText(text, cells[i:i+1])
	}
	if pen != (style{}) {
		text = style{}.appendSGR(text)
	}
	return text
}

// used returns the number of rows up to the last one that holds anything.
func used(rows []*row) int {
	n := len(rows)
	for n > 0 && len(rows[n-1].cells) == 0 {
		n--
	}
	return n
}
