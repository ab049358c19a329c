package vt

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"
)

// maxParam keeps arithmetic on parameters from overflowing.
const maxParam = 1 << 14

func param(params ansi.Params, i int) int {
	value, _, _ := params.Param(i, 0)
	return min(max(value, 0), maxParam)
}

// sequence acts on a control sequence.
func (e *Emulator) sequence(cmd ansi.Cmd, params ansi.Params) {
	switch final := cmd.Final(); {
	case cmd.Intermediate() == '!' && final == 'p':
		e.softReset()
	case cmd.Intermediate() != 0:
	case cmd.Prefix() == '?' && (final == 'h' || final == 'l'):
		for i := range params {
			e.setMode(param(params, i), final == 'h')
		}
	case cmd.Prefix() == '>' && final == 'c':
		e.answer("\x1b[>0;10;0c")
	case cmd.Prefix() != 0:
	case final == 'm':
		e.pen.apply(params)
	default:
		e.move(final, params)
		e.edit(final, param(params, 0))
		e.configure(final, params)
	}
}

func (e *Emulator) move(final byte, params ansi.Params) {
	n := max(param(params, 0), 1)
	switch final {
	case 'A':
		e.moveBy(-n)
	case 'B', 'e':
		e.moveBy(n)
	case 'C', 'a':
		e.x = min(e.x+n, e.cols-1)
	case 'D':
		e.x = max(e.x-n, 0)
	case 'E':
		e.moveBy(n)
		e.x = 0
	case 'F':
		e.moveBy(-n)
		e.x = 0
	case 'G', '`':
		e.x = min(n, e.cols) - 1
	case 'H', 'f':
		e.moveTo(n - 1)
		e.x = min(max(param(params, 1), 1), e.cols) - 1
	case 'd':
		e.moveTo(n - 1)
	case 'I':
		for range min(n, e.cols) {
			e.tab()
		}
	case 'Z':
		for e.x = min(e.x, e.cols-1); n > 0 && e.x > 0; {
			e.x--
			if e.isTabStop(e.x) {
				n--
			}
		}
	case 's':
		e.saved = e.cursor
	case 'u':
		e.restore(e.saved)
	}
}

// moveBy moves down, or up, and stops at the edges of the scroll region.
func (e *Emulator) moveBy(n int) {
	top, bottom := e.top, e.bottom
	if e.y < top {
		top = 0
	}
	if e.y > bottom {
		bottom = len(e.rows) - 1
	}
	e.x, e.y = min(e.x, e.cols-1), min(max(e.y+n, top), bottom)
}

func (e *Emulator) moveTo(y int) {
	e.y = min(y, len(e.rows)-1)
	if e.origin {
		e.y = min(e.top+y, e.bottom)
	}
}

func (e *Emulator) edit(final byte, first int) {
	n, r := max(first, 1), e.rows[e.y]
	bottom := e.bottom
	if e.y < e.top || e.y > e.bottom {
		bottom = len(e.rows) - 1
	}
	switch final {
	case '@':
		r.open(e.x, n, e.cols, e.pen.background)
	case 'P':
		r.remove(e.x, n)
	case 'X':
		r.erase(e.x, min(e.x+n, e.cols), e.pen.background)
	case 'K':
		e.eraseLine(first)
	case 'J':
		e.eraseScreen(first)
	case 'L':
		e.scrollDown(e.y, bottom, n)
	case 'M':
		e.scrollUp(e.y, bottom, n)
	case 'S':
		e.scrollOff(n)
	case 'T':
		e.scrollDown(e.top, e.bottom, n)
	case 'b':
		for i := min(n, e.cols-e.x); i > 0 && e.last != 0; i-- {
			e.print(e.last)
		}
	}
}

// The parts of a line or of the screen that can be erased.
const (
	afterCursor = iota
	beforeCursor
	whole
)

func (e *Emulator) eraseLine(part int) {
	switch r := e.rows[e.y]; {
	case part == whole, part == afterCursor && e.x == 0:
		r.clear(e.cols, e.pen.background)
	case part == afterCursor && e.x < e.cols:
		r.erase(e.x, e.cols, e.pen.background)
		r.wrapped = false
	case part == beforeCursor:
		r.erase(0, min(e.x+1, e.cols), e.pen.background)
	}
}

func (e *Emulator) eraseScreen(part int) {
	var rows []*row
	switch part {
	case afterCursor:
		rows = e.rows[e.y+1:]
		if e.x == 0 && e.y == 0 && e.history != nil && !e.modes.AltScreen {
			e.history.line = Line{} // a line that is erased began further up than the cursor can go
		}
	case beforeCursor:
		rows = e.rows[:e.y]
	case whole:
		rows = e.rows
		e.retireRows(used(rows))
	}
	e.eraseLine(part)
	for _, r := range rows {
		r.clear(e.cols, e.pen.background)
	}
}

func (e *Emulator) configure(final byte, params ansi.Params) {
	const insertMode, askStatus, askPosition, allTabs = 4, 5, 6, 3
	switch first := param(params, 0); {
	case final == 'r':
		top, bottom := max(first, 1), param(params, 1)
		if bottom == 0 || bottom > len(e.rows) {
			bottom = len(e.rows)
		}
		if top < bottom {
			e.top, e.bottom, e.x = top-1, bottom-1, 0
			e.moveTo(0)
		}
	case (final == 'h' || final == 'l') && first == insertMode:
		e.insert = final == 'h'
	case final == 'g' && first == 0:
		e.setTabStop(false)
	case final == 'g' && first == allTabs:
		e.tabs = map[int]bool{}
	case final == 'c' && first == 0:
		e.answer("\x1b[?1;2c")
	case final == 'n' && first == askStatus:
		e.answer("\x1b[0n")
	case final == 'n' && first == askPosition:
		e.answer(fmt.Sprintf("\x1b[%d;%dR", e.y+1, min(e.x+1, e.cols)))
	}
}

func (e *Emulator) setMode(number int, on bool) {
	switch ansi.DECMode(number) {
	case ansi.ModeCursorKeys:
		e.modes.AppCursor = on
	case ansi.ModeOrigin:
		e.origin, e.x = on, 0
		e.moveTo(0)
	case ansi.ModeAutoWrap:
		e.noWrap = !on
	case ansi.ModeTextCursorEnable:
		e.modes.HiddenCursor = !on
	case 47, ansi.ModeAltScreen:
		e.switchScreen(on)
	case ansi.ModeAltScreenSaveCursor:
		if !on && e.modes.AltScreen {
			e.restore(e.beforeAlt)
		}
		e.switchScreen(on)
	case ansi.ModeMouseNormal, ansi.ModeMouseButtonEvent, ansi.ModeMouseAnyEvent:
		e.modes.Mouse = 0
		if on {
			e.modes.Mouse = number
		}
	case ansi.ModeMouseExtSgr:
		e.modes.MouseSGR = on
	case ansi.ModeBracketedPaste:
		e.modes.BracketedPaste = on
	}
}

func (e *Emulator) answer(reply string) {
	if e.Answer != nil {
		e.Answer(reply)
	}
}
