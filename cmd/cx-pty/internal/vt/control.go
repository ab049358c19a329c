package vt

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

func (e *Emulator) control(b byte) {
	switch b {
	case ansi.CR:
		e.x = 0
	case ansi.LF, ansi.VT, ansi.FF:
		e.lineFeed()
	case ansi.HT:
		e.tab()
	case ansi.BS:
		if e.x > 0 {
			e.x--
		} else if e.y > 0 && e.rows[e.y-1].wrapped {
			e.x, e.y = e.cols-1, e.y-1
		}
	case ansi.SO:
		e.shift = 1
	case ansi.SI:
		e.shift = 0
	}
}

func (e *Emulator) escape(cmd ansi.Cmd) {
	switch cmd.Intermediate() {
	case '(', ')':
		e.drawing[cmd.Intermediate()-'('] = cmd.Final() == '0'
	case 0:
		e.plainEscape(cmd.Final())
	}
}

func (e *Emulator) plainEscape(final byte) {
	switch final {
	case '7':
		e.saved = e.cursor
	case '8':
		e.restore(e.saved)
	case 'D':
		e.lineFeed()
	case 'E':
		e.x = 0
		e.lineFeed()
	case 'H':
		e.setTabStop(true)
	case 'M':
		if e.y == e.top {
			e.scrollDown(e.top, e.bottom, 1)
		} else {
			e.y = max(e.y-1, 0)
		}
	case '=', '>':
		e.modes.AppKeypad = final == '='
	case 'c':
		e.switchScreen(false)
		e.softReset()
		e.modes, e.tabs = Modes{}, nil
		e.eraseScreen(whole)
		e.x, e.y = 0, 0
	}
}

// command acts on an operating system command.
func (e *Emulator) command(number int, data []byte) {
	_, argument, _ := bytes.Cut(data, []byte{';'})
	if number == 0 || number == 2 {
		e.title = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return -1
			}
			return r
		}, string(argument))
	}
}

func (e *Emulator) lineFeed() {
	if e.y == e.bottom {
		e.scrollOff(1)
	} else {
		e.y = min(e.y+1, len(e.rows)-1)
	}
}

// scrollOff scrolls the region up, as more output does.
func (e *Emulator) scrollOff(n int) {
	if e.top == 0 {
		e.retireRows(min(n, e.bottom+1))
	}
	e.scrollUp(e.top, e.bottom, n)
}

func (e *Emulator) retireRows(n int) {
	if e.history != nil && !e.modes.AltScreen {
		for _, r := range e.rows[:n] {
			e.history.add(r)
		}
	}
}

func (e *Emulator) scrollUp(top, bottom, n int) {
	region := e.rows[top : bottom+1]
	for range min(n, len(region)) {
		gone := region[0]
		gone.clear(e.cols, e.pen.background)
		region[copy(region, region[1:])] = gone
	}
}

func (e *Emulator) scrollDown(top, bottom, n int) {
	region := e.rows[top : bottom+1]
	for range min(n, len(region)) {
		gone := region[len(region)-1]
		gone.clear(e.cols, e.pen.background)
		copy(region[1:], region)
		region[0] = gone
	}
}

func (e *Emulator) restore(c cursor) {
	e.cursor = c
	e.x, e.y = min(e.x, e.cols-1), min(e.y, len(e.rows)-1)
}

func (e *Emulator) softReset() {
	e.cursor, e.saved = cursor{x: e.x, y: e.y}, cursor{}
	e.top, e.bottom = 0, len(e.rows)-1
	e.noWrap, e.insert = false, false
	e.modes.AppCursor, e.modes.AppKeypad, e.modes.HiddenCursor = false, false, false
}

func (e *Emulator) switchScreen(alternate bool) {
	switch {
	case alternate == e.modes.AltScreen:
	case alternate:
		e.rows, e.hidden, e.beforeAlt = newRows(len(e.rows)), e.rows, e.cursor
	default:
		e.rows, e.hidden = e.hidden, nil
	}
	e.modes.AltScreen = alternate
}
