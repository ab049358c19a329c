package vt

import "slices"

// maxLineBytes bounds the memory that a stream without newlines takes.
const maxLineBytes = 32 << 20

// Line is a line of a transcript, however many rows it took.
type Line struct {
	Text   string
	Edited bool // a line editor drew it, so it holds a prompt and what was typed
}

// A Transcript turns output into the lines that a person would find on
// scrolling back: no escapes, and of a progress bar only its last state.
type Transcript struct {
	screen  *Emulator
	settled joinedRows
}

// NewTranscript returns an empty transcript of a terminal of this size.
func NewTranscript(cols, rows int) *Transcript {
	t := &Transcript{screen: New(cols, rows)}
	t.screen.retire = t.settled.add
	return t
}

// Feed takes the next bytes of output.
func (t *Transcript) Feed(data []byte) { t.screen.Feed(data) }

// Forget drops the text so far, but not the cursor's column or the modes, which
// later output depends on.
func (t *Transcript) Forget() {
	e := t.screen
	t.settled = joinedRows{}
	for _, r := range slices.Concat(e.rows, e.hidden) {
		r.clear(0, colour{})
	}
	cells := e.rows[0].span(0, e.x)
	for i := range cells {
		cells[i] = cell{width: 1}
	}
	e.y, e.beforeAlt.y = 0, 0
}

// Settled returns the lines that have left the screen since the last call, and
// so cannot change any more.
func (t *Transcript) Settled() []Line {
	lines := t.settled.lines
	t.settled.lines = nil
	return lines
}

// Current returns the lines that follow the settled ones. The last is the one
// that no newline has ended, and may be empty. What a full-screen program draws
// is among them only while it shows.
func (t *Transcript) Current() []Line {
	e := t.screen
	current := joinedRows{text: slices.Clone(t.settled.text), edited: t.settled.edited}
	for _, r := range slices.Concat(e.hidden[:used(e.hidden)], e.rows[:max(used(e.rows), e.y+1)]) {
		current.add(r)
	}
	if len(current.text) > 0 {
		current.add(&row{})
	}
	return current.lines
}

// joinedRows makes lines of rows.
type joinedRows struct {
	lines  []Line
	text   []byte // of the line that has not ended
	edited bool
}

func (j *joinedRows) add(r *row) {
	j.text, j.edited = appendText(j.text, r.cells), j.edited || r.edited
	if !r.wrapped || len(j.text) > maxLineBytes {
		j.lines = append(j.lines, Line{string(j.text), j.edited})
		j.text, j.edited = j.text[:0], false
	}
}
