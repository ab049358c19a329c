package vt

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"
)

// colour is how a program chose a colour: the form, then its numbers. The zero
// colour is the terminal's default.
type colour [4]uint8

// The forms of a colour. All but the first are named by their numbers in SGR.
const (
	basicColour   = 1 // an offset from 30 or 40
	rgbColour     = 2
	indexedColour = 5
)

type style struct {
	foreground, background colour
	attributes             uint8 // bit n-1 stands for SGR n, up to 7; the last bit for 9
}

const (
	sgrUnderline = 4
	sgrStrike    = 9
	strikeBit    = 1 << 7
)

func attributeBit(code int) uint8 {
	if code == sgrStrike {
		return strikeBit
	}
	return 1 << (code - 1) &^ strikeBit
}

// apply acts on the parameters of "select graphic rendition".
func (s *style) apply(params ansi.Params) {
	for i := 0; i < max(len(params), 1); i++ {
		group := 1 // a code and what follows it after colons
		for i+group <= len(params) && params[i+group-1].HasMore() {
			group++
		}
		switch code := param(params, i); {
		case code == 38, code == 48, code == 58:
			var c colour
			c, group = extendedColour(params, i, group)
			switch code {
			case 38:
				s.foreground = c
			case 48:
				s.background = c
			}
		case code == sgrUnderline && group > 1 && param(params, i+1) == 0:
			s.attributes &^= attributeBit(sgrUnderline)
		default:
			s.set(code)
		}
		i += group - 1
	}
}

func (s *style) set(code int) {
	switch {
	case code == 0:
		*s = style{}
	case code <= sgrStrike:
		s.attributes |= attributeBit(code)
	case code == 22:
		s.attributes &^= attributeBit(1) | attributeBit(2)
	case 23 <= code && code <= 29:
		s.attributes &^= attributeBit(code - 20)
	case code == 39:
		s.foreground = colour{}
	case code == 49:
		s.background = colour{}
	case 30 <= code && code <= 37, 90 <= code && code <= 97:
		s.foreground = colour{basicColour, uint8(code - 30)}
	case 40 <= code && code <= 47, 100 <= code && code <= 107:
		s.background = colour{basicColour, uint8(code - 40)}
	}
}

// extendedColour reads the colour whose code is at i, and returns how many
// parameters it takes up.
func extendedColour(params ansi.Params, i, group int) (colour, int) {
	at := func(j int) uint8 { return uint8(param(params, i+j)) }
	switch at(1) {
	case indexedColour:
		return colour{indexedColour, at(2)}, max(group, 3)
	case rgbColour:
		end := max(group, 5) // with colons, a colour space may come first
		return colour{rgbColour, at(end - 3), at(end - 2), at(end - 1)}, end
	}
	return colour{}, group
}

// appendSGR appends the sequence that selects the style.
func (s style) appendSGR(text []byte) []byte {
	text = append(text, "\x1b[0"...)
	for code := 1; code <= sgrStrike; code++ {
		if s.attributes&attributeBit(code) != 0 {
			text = fmt.Appendf(text, ";%d", code)
		}
	}
	return append(s.background.appendSGR(s.foreground.appendSGR(text, 30), 40), 'm')
}

func (c colour) appendSGR(text []byte, base int) []byte {
	switch c[0] {
	case basicColour:
		return fmt.Appendf(text, ";%d", base+int(c[1]))
	case indexedColour:
		return fmt.Appendf(text, ";%d;5;%d", base+8, c[1])
	case rgbColour:
		return fmt.Appendf(text, ";%d;2;%d;%d;%d", base+8, c[1], c[2], c[3])
	}
	return text
}
