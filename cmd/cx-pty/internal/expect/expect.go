// Package expect searches a terminal's output for a pattern, but not the echo of
// what was typed: a wait for "done" must not end at the command "echo done".
package expect

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cx/cmd/cx-pty/internal/vt"
)

// Match is where a pattern was found.
type Match struct {
	Text string
	Line string // the whole lines that hold it
}

// Find returns the first match of a pattern in text, or nil.
func Find(pattern *regexp.Regexp, text string) *Match {
	at := pattern.FindStringIndex(text)
	if at == nil {
		return nil
	}
	rest, _, _ := strings.Cut(text[at[1]:], "\n")
	return &Match{text[at[0]:at[1]], text[strings.LastIndexByte(text[:at[0]], '\n')+1:at[1]] + rest}
}

// A Search follows a transcript.
type Search struct {
	pattern    *regexp.Regexp
	transcript *vt.Transcript
	echoes     []echo
	settled    int // lines that have left the transcript
}

// New returns a search of what is yet to be fed to transcript.
func New(pattern *regexp.Regexp, transcript *vt.Transcript) *Search {
	return &Search{pattern: pattern, transcript: transcript}
}

// Typed notes input at this point of the transcript. If past, it lies before the
// transcript's start, and can recur only where a line editor picks it up late.
func (s *Search) Typed(input string, past bool) {
	current := s.transcript.Current()
	input = strings.NewReplacer("\x1b[200~", "", "\x1b[201~", "").Replace(input)
	for typed := range strings.FieldsFuncSeq(input, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		typed = strings.TrimSpace(typed)
		if typed != "" {
			s.echoes = append(s.echoes, echo{
				typed: typed, packed: pack(typed), seen: past,
				line: s.settled + len(current) - 1, before: strings.TrimSpace(current[len(current)-1].Text),
			})
		}
	}
}

// Look returns the first match in what has not been searched for good, or nil.
func (s *Search) Look() *Match {
	var text []string
	keep := func(echoes []echo, number int, line vt.Line, ended bool) {
		if !isEcho(echoes, number, line, ended) {
			text = append(text, line.Text)
		}
	}
	for _, line := range s.transcript.Settled() {
		keep(s.echoes, s.settled, line, true)
		s.settled++
	}
	// What is still on the screen may change, so it settles no echo.
	current, echoes := s.transcript.Current(), slices.Clone(s.echoes)
	for i, line := range current {
		keep(echoes, s.settled+i, line, i < len(current)-1)
	}
	return Find(s.pattern, strings.Join(text, "\n"))
}
