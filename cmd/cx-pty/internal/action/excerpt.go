package action

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cx/cmd/cx-pty/internal/reduce"
	"cx/cmd/cx-pty/internal/shell"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/cmd/cx-pty/internal/vt"
	"cx/lib/display"
	"cx/lib/fault"
)

// Excerpt is some of a terminal's output, as text.
type Excerpt struct {
	Text      string `json:"output"`
	Since     string `json:"since" jsonschema:"the cursor at which the output begins"`
	Cursor    string `json:"cursor" jsonschema:"the cursor at which it ends; read from here for what follows"`
	Lines     int    `json:"lines" jsonschema:"how many lines lie between the two"`
	Truncated bool   `json:"truncated,omitempty"`
	Omitted   int    `json:"omitted,omitempty" jsonschema:"lines that were left out"`
	Reducer   string `json:"reducer,omitempty" jsonschema:"the tool whose output was recognised"`
	More      string `json:"more,omitempty" jsonschema:"how to get what was left out"`
	Lost      int64  `json:"lost,omitempty" jsonschema:"bytes at the start that are no longer stored"`
	Warning   string `json:"warning,omitempty"`
}

func (e *Excerpt) show(p *display.Printer) {
	p.Block("", display.Plain, e.Text)
	if e.More != "" {
		p.Line(display.Dim.Of("for all of it: " + e.More))
	}
	if e.Warning != "" {
		p.Line(display.Yellow.Of(e.Warning))
	}
}

// Selection says which lines of a stretch to show.
type Selection struct {
	Full        bool // do not shorten
	first, last int  // from 1; 0 is no bound
	Tail        int  // only so many lines of the end
}

// ParseRange reads "A-B", "A:B" or "A". Either end may be missing.
func (s *Selection) ParseRange(text string) error {
	first, last, found := strings.Cut(strings.ReplaceAll(text, ":", "-"), "-")
	if !found {
		last = first
	}
	bound := func(text string) int {
		text = strings.TrimSpace(text)
		if text == "" {
			return 0
		} else if n, err := strconv.Atoi(text); err == nil && n >= 0 {
			return n
		}
		return -1
	}
	s.first, s.last = bound(first), bound(last)
	if s.first < 0 || s.last < 0 || 0 < s.last && s.last < s.first {
		return fault.Usage.Errorf("%q is not a range of lines; write it as 31-180", text)
	}
	s.Full = s.Full || text != ""
	return nil
}

// of returns the selected lines. As in a transcript, the last is the unended one.
func (s Selection) of(lines []string) []string {
	if 0 < s.last && s.last < len(lines) {
		lines = append(lines[:s.last], "")
	}
	lines = lines[min(max(s.first-1, 0), len(lines)-1):]
	if s.Tail > 0 {
		lines = lines[max(countLines(lines)-s.Tail, 0):]
	}
	return lines
}

func countLines(lines []string) int {
	if lines[len(lines)-1] == "" {
		return len(lines) - 1
	}
	return len(lines)
}

// Stretch is the output between two offsets.
type Stretch struct {
	t        *terminal.Terminal
	stream   string
	From, To int64
	noLog    bool
	logError string
}

// upToNow returns the output from an offset to the end that state knows.
func upToNow(t *terminal.Terminal, state *terminal.State, from int64) Stretch {
	return Stretch{t: t, stream: state.ID, From: from, To: state.Offset, noLog: state.NoLog, logError: state.LogError}
}

// transcript returns one that is ready for the stretch. It has seen what came just
// before, since output may begin in the middle of a line or of a sequence.
func (s Stretch) transcript(state *terminal.State) (*vt.Transcript, error) {
	const contextBytes = 2048
	before, _, err := s.t.Log().Read(max(s.From-contextBytes, 0), s.From)
	transcript := vt.NewTranscript(state.Cols, state.Rows)
	transcript.Feed(before)
	transcript.Forget()
	return transcript, err
}

func (s Stretch) excerpt(transcript *vt.Transcript, pick Selection) (Excerpt, error) {
	e := Excerpt{Since: terminal.Cursor(s.stream, s.From), Cursor: terminal.Cursor(s.stream, s.To)}
	if s.noLog {
		e.Warning = "this terminal stores no output; look at its screen"
		return e, nil
	}
	data, lost, err := s.t.Log().Read(s.From, s.To)
	if err != nil {
		return e, err
	}
	lines := transcribe(transcript, shell.TrimPromptMark(data))
	e.Lines, e.Lost, e.Warning = countLines(lines), lost, s.warning(lost)
	lines = pick.of(lines)
	if pick.Full || pick.Tail > 0 {
		e.Text = strings.Join(lines, "\n")
	} else if short := reduce.Lines(lines); short.Omitted > 0 || short.Clipped {
		e.Text, e.Omitted, e.Reducer, e.Truncated = short.Text, short.Omitted, short.Format, true
		e.More = fmt.Sprintf("cx-pty read %s --since %s --to %s --full (or --lines A-B)", s.t.Name, e.Since, e.Cursor)
	} else {
		e.Text = short.Text
	}
	e.Truncated = e.Truncated || lost > 0
	return e, nil
}

// transcribe returns the lines of some output. It gathers them in one string, piece
// by piece, since there may be millions.
func transcribe(transcript *vt.Transcript, data []byte) []string {
	const pieceBytes = 16 << 10
	var text strings.Builder
	text.Grow(len(data))
	add := func(lines []vt.Line) {
		for _, line := range lines {
			text.WriteString(shell.Untyped(line.Text))
			text.WriteByte('\n')
		}
	}
	for piece := range slices.Chunk(data, pieceBytes) {
		transcript.Feed(piece)
		add(transcript.Settled())
	}
	add(transcript.Current())
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

func (s Stretch) warning(lost int64) string {
	switch {
	case s.logError != "":
		return "some output of this terminal could not be stored: " + s.logError
	case lost > 0:
		return fmt.Sprintf("the first %d bytes are no longer stored; send large output to a file", lost)
	}
	return ""
}
