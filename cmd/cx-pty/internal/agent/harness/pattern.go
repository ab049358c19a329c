package harness

import (
	"regexp"
	"slices"
	"sync"
)

// A pattern is a regular expression that is compiled when it is first used.
// Most calls of cx-pty need none, and the others only a few.
type pattern string

var compiled sync.Map // of *regexp.Regexp, by pattern

func (p pattern) regexp() *regexp.Regexp {
	re, known := compiled.Load(p)
	if !known {
		re, _ = compiled.LoadOrStore(p, regexp.MustCompile(string(p)))
	}
	return re.(*regexp.Regexp)
}

// matches reports whether text holds a match. The empty pattern has none.
func (p pattern) matches(text string) bool { return p != "" && p.regexp().MatchString(text) }

// lastIn returns the index of the last line that matches, or -1.
func (p pattern) lastIn(lines []string) int {
	for i, line := range slices.Backward(lines) {
		if p.matches(line) {
			return i
		}
	}
	return -1
}

// literal returns the pattern that matches text.
func literal(text string) pattern { return pattern(regexp.QuoteMeta(text)) }
