package harness

import (
	"regexp"
	"slices"
	"strings"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/cmd/cx-pty/internal/vt"
)

type view = *vt.View

// A Sight is what a screen means. With neither a composer nor a dialog, the
// harness is starting, or shows something that cx does not know.
type Sight struct {
	Composer bool   // what is typed goes into the prompt
	Draft    string // what it shows of a prompt that has not been submitted
	Busy     bool
	Dialog   *Dialog
}

// A Dialog is a question that blocks the harness.
type Dialog struct {
	Kind    DialogKind
	Text    string // the same whichever line is highlighted
	Command string

	known dialog
}

// Answerable reports whether cx knows how to say yes to the dialog.
func (d *Dialog) Answerable() bool { return d.known.choice != nil || d.known.key != "" }

// See reads a screen. That of a harness that has ended means nothing.
func See(h Harness, screen *terminal.Screen) (sight Sight) {
	if screen.Life != terminal.Running {
		return sight
	}
	s := screensOf[h.Traits().Name]()
	lines := compact(screen.Lines)
	const footerLines = 4
	sight.Busy = s.busy.MatchString(screen.Title + "\n" + strings.Join(lines[max(0, len(lines)-footerLines):], "\n"))
	sight.Draft, sight.Composer = s.composer(&screen.View)
	// The words of a dialog may also stand in the conversation, above a composer.
	if !sight.Composer {
		sight.Dialog = s.dialogIn(lines)
	}
	sight.Composer = sight.Composer && screen.Raw && screen.BracketedPaste && (s.starting == nil || !s.starting.MatchString(screen.Title))
	return sight
}

func (s *screens) dialogIn(lines []string) *Dialog {
	const mostUnknownLines = 24
	if s.top != nil {
		lines = lines[lastIndex(lines, s.top)+1:]
	}
	for i, line := range lines {
		if s.highlight != nil && s.highlight.MatchString(line) {
			line = strings.TrimLeft(line, " ›❯")
		}
		lines[i] = strings.TrimSpace(strings.ReplaceAll(line, "╌╌", ""))
		if strings.HasPrefix(line, "╌") {
			lines[i] = "╌"
		}
	}
	text := strings.Join(lines, "\n")
	for _, known := range s.dialogs {
		// The first match counts, so that no command can hide its start by quoting the question.
		at := known.pattern.FindStringIndex(text)
		if at == nil {
			continue
		}
		found := &Dialog{Kind: known.kind, Text: text, known: known}
		if s.top == nil {
			found.Text = text[at[0]:]
		}
		if last := lines[len(lines)-1]; keyHint().MatchString(last) { // it changes as keys are pressed
			found.Text = strings.TrimSuffix(found.Text, "\n"+last)
		}
		if known.command != nil {
			if match := known.command.FindStringSubmatch(found.Text); match != nil {
				found.Command = match[1]
			}
		}
		return found
	}
	if len(lines) > 0 && keyHint().MatchString(lines[len(lines)-1]) {
		return &Dialog{Kind: Other, Text: strings.Join(lines[max(0, len(lines)-mostUnknownLines):], "\n")}
	}
	return nil
}

// underCursor finds a composer by the cursor in it, which no text on the screen can fake.
func underCursor(mark string) func(view) (string, bool) {
	const indent = 2
	option := re(`^` + mark + ` \d+\. `)
	return func(v view) (string, bool) {
		if v.Y >= len(v.Lines) {
			return "", false
		}
		top := v.Y
		for top > 0 && (v.Lines[top] == "" || strings.HasPrefix(v.Lines[top], "  ")) {
			top--
		}
		ruled := top > 0 && isRule(v.Lines[top-1])
		if isRule(v.Lines[top]) && top < v.Y && v.Y+1 < len(v.Lines) && isRule(v.Lines[v.Y+1]) { // a long draft has scrolled
			return strings.Join(v.Lines[top+1:v.Y+1], "\n"), true
		}
		if !strings.HasPrefix(v.Lines[top], mark) || !ruled && (v.HiddenCursor || option.MatchString(v.Lines[top]) || mark != "›") {
			return "", false
		}
		if top == v.Y && v.X == indent { // any text here is a placeholder
			return "", true
		}
		return strings.TrimPrefix(strings.Join(v.Lines[top:v.Y+1], "\n"), mark), true
	}
}

func isRule(line string) bool { return strings.HasPrefix(line, "───") }

// lastLine finds a composer by its first line, for harnesses whose cursor tells nothing.
func lastLine(line, placeholder *regexp.Regexp) func(view) (string, bool) {
	return func(v view) (string, bool) {
		const mostBelow = 12
		lines := compact(v.Lines)
		i := lastIndex(lines, line)
		if i < 0 || len(lines)-i > mostBelow || slices.ContainsFunc(lines[i+1:], keyHint().MatchString) {
			return "", false
		}
		draft := strings.TrimSpace(line.FindStringSubmatch(lines[i])[1])
		if placeholder.MatchString(draft) {
			draft = ""
		}
		return draft, true
	}
}

func lastIndex(lines []string, pattern *regexp.Regexp) int {
	for i, line := range slices.Backward(lines) {
		if pattern.MatchString(line) {
			return i
		}
	}
	return -1
}

// compact returns a copy of lines without the blank ones.
func compact(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" })
}
