package vt

import (
	"slices"
	"strings"
)

// A cell is 32 bytes and holds no pointer, so filling a row is plain stores.
type cell struct {
	text  [21]byte // a character and the marks that combine with it
	size  uint8
	width uint8 // 0 in the right half of a wide character
	style style
}

func blank(background colour) cell {
	return cell{text: [21]byte{' '}, size: 1, width: 1, style: style{background: background}}
}

// A row holds its cells up to the last one written. The rest are blank.
type row struct {
	cells   []cell
	wrapped bool // its line goes on in the next row
	edited  bool // it was written while a line editor was reading
}

func newRows(n int) []*row {
	rows, backing := make([]*row, n), make([]row, n)
	for i := range rows {
		rows[i] = &backing[i]
	}
	return rows
}

// span returns the cells from one column up to another, to be overwritten.
func (r *row) span(from, to int) []cell {
	r.extend(from)
	r.separate(from)
	r.separate(to)
	if to > len(r.cells) {
		r.cells = slices.Grow(r.cells, to-len(r.cells))[:to]
	}
	return r.cells[from:to]
}

func (r *row) extend(to int) {
	for len(r.cells) < to {
		r.cells = append(r.cells, blank(colour{}))
	}
}

// separate blanks a wide character that straddles the left edge of column x.
func (r *row) separate(x int) {
	if 0 < x && x < len(r.cells) && r.cells[x].width == 0 {
		r.cells[x-1], r.cells[x] = blank(colour{}), blank(colour{})
	}
}

func (r *row) cut(at int) {
	r.separate(at)
	r.cells = r.cells[:min(at, len(r.cells))]
}

func (r *row) erase(from, to int, background colour) {
	if to >= len(r.cells) && background == (colour{}) {
		r.cut(from)
		return
	}
	cells := r.span(from, to)
	for i := range cells {
		cells[i] = blank(background)
	}
}

func (r *row) clear(cols int, background colour) {
	r.cells, r.wrapped, r.edited = r.cells[:0], false, false
	r.erase(0, cols, background)
}

// open moves the cells from column x on to the right by n.
func (r *row) open(x, n, cols int, background colour) {
	if x < len(r.cells) {
		r.separate(x)
		r.cells = slices.Insert(r.cells, x, slices.Repeat([]cell{blank(background)}, min(n, cols-x))...)
		r.cut(cols)
	}
}

// remove takes out n cells from column x on.
func (r *row) remove(x, n int) {
	if x < len(r.cells) {
		r.separate(x)
		r.separate(x + n)
		r.cells = slices.Delete(r.cells, x, min(x+n, len(r.cells)))
	}
}

func appendText(text []byte, cells []cell) []byte {
	for i := range cells {
		if c := &cells[i]; c.size == 1 {
			text = append(text, c.text[0])
		} else {
			text = append(text, c.text[:c.size]...)
		}
	}
	return text
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
