// Package reduce shortens a terminal's output for a model. It keeps the start,
// the end and the errors between, knows which lines matter in the output of
// common tools, and says where it left lines out.
//
// A tool is known by its output and not by the command, which may be a script,
// a make target or an alias.
package reduce

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	headLines, tailLines = 30, 20
	shortOutput          = 60 // lines, which are all kept
	maxErrorLines        = 100
	maxVitalLines        = 2000

	longLine, roomyBytes = 2000, 40_000 // past the latter in all, lines are cut shorter
	crowdedLine          = 400
)

// Result is output, shortened.
type Result struct {
	Text    string
	Omitted int    // lines that the text does not show
	Clipped bool   // the middle of a long line is missing
	Format  string // the tool whose output was recognised
}

type worth int

const (
	ordinary worth = iota // kept near either end, or as an error
	noise                 // left out, with no mark in the text
	vital                 // kept wherever it is
)

type line struct {
	text        string
	first, last int // the numbers, from 1, of the lines that it stands for
	worth       worth
}

// A format rates the lines that it knows. It returns a remark on what it took
// for noise, or nothing if the output is not its tool's.
type format struct {
	name string
	rate func([]line) (remark string)
}

var formats = []format{
	{"go test", rateGoTest}, {"pytest", ratePytest},
	{"git status", rateGitStatus}, {"git log", rateGitLog}, {"grep", rateGrep},
}

// Lines shortens the lines of a text.
func Lines(texts []string) Result {
	ended := len(texts) > 0 && texts[len(texts)-1] == ""
	if ended {
		texts = texts[:len(texts)-1]
	}
	lines := foldRepeats(texts)
	var result Result
	var remarks []string
	for _, f := range formats {
		if remark := f.rate(lines); remark != "" {
			result.Format, remarks = f.name, append(remarks, remark)
		}
	}
	if missed := choose(lines); missed > 0 {
		remarks = append(remarks, fmt.Sprintf("%d more lines that look like errors are left out", missed))
	}
	kept := result.render(lines)
	if result.Omitted > 0 && len(remarks) > 0 {
		kept = append(kept, "["+strings.Join(remarks, "; ")+"]")
	}
	result.Text = strings.Join(kept, "\n")
	if ended && len(kept) > 0 {
		result.Text += "\n"
	}
	return result
}

// choose makes vital the ordinary lines that are to be kept, and returns the
// number of error lines for which there was no room.
func choose(lines []line) (missed int) {
	candidates := make([]*line, 0, len(lines))
	vitals := 0
	for i := range lines {
		l := &lines[i]
		if l.worth == vital {
			vitals++
			if vitals > maxVitalLines {
				l.worth = ordinary
			}
		}
		if l.worth == ordinary {
			candidates = append(candidates, l)
		}
	}
	if len(candidates) > shortOutput {
		missed = keepErrors(candidates[headLines : len(candidates)-tailLines])
		candidates = append(candidates[:headLines], candidates[len(candidates)-tailLines:]...)
	}
	for _, l := range candidates {
		l.worth = vital
	}
	return missed
}

func (r *Result) render(lines []line) (kept []string) {
	width, size := longLine, 0
	for _, l := range lines {
		if l.worth == vital {
			size += min(len(l.text), longLine)
		}
	}
	if size > roomyBytes {
		width = crowdedLine
	}
	for i := 0; i < len(lines); {
		if l := lines[i]; l.worth == vital {
			kept = append(kept, r.clip(l.text, width))
			r.Omitted += l.last - l.first
			i++
			continue
		}
		first, marked := lines[i].first, false
		for ; i < len(lines) && lines[i].worth != vital; i++ {
			marked = marked || lines[i].worth == ordinary
		}
		r.Omitted += lines[i-1].last - first + 1
		if marked {
			kept = append(kept, fmt.Sprintf("[… lines %d-%d left out]", first, lines[i-1].last))
		}
	}
	return kept
}

func (r *Result) clip(text string, width int) string {
	if len(text) <= width {
		return text
	}
	head, tail := width*6/10, len(text)-width*3/10
	for !utf8.RuneStart(text[head]) {
		head--
	}
	for !utf8.RuneStart(text[tail]) {
		tail--
	}
	r.Clipped = true
	return fmt.Sprintf("%s[… %d bytes left out]%s", text[:head], tail-head, text[tail:])
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
