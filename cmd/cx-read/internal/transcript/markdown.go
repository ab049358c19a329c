package transcript

import (
	"fmt"
	"io"
	"strings"
)

type markdownLayout struct {
	io.Writer
	prose
}

func (markdownLayout) open(string) {}
func (markdownLayout) close()      {}

func (m markdownLayout) heading(title string, facts []string) {
	for i, fact := range facts {
		facts[i] = codeSpan(fact)
	}
	fmt.Fprintf(m, "# %s\n\n%s\n\n", m.defuse(title), strings.Join(facts, " · "))
}

// message quotes the text, since a quote ends whatever the text leaves open.
func (m markdownLayout) message(speaker, _, when, markdown string) {
	quoted := "> " + strings.ReplaceAll(strings.TrimSpace(markdown), "\n", "\n> ")
	fmt.Fprintf(m, "**%s** %s\n\n%s\n\n", speaker, when, m.defuse(quoted))
}

func (m markdownLayout) action(a action) {
	fmt.Fprint(m, codeSpan(a.label+" "+a.subject))
	if a.outcome != "" {
		fmt.Fprintf(m, " **%s**", a.outcome)
	}
	fmt.Fprint(m, "\n\n")
	if a.body == "" {
		return
	}
	fence := backticks(a.body, 3)
	block := fence + a.language + "\n" + a.body + "\n" + fence + "\n\n"
	if a.folded() {
		block = "<details><summary>" + lineCount(a.body) + "</summary>\n\n" + block + "</details>\n\n"
	}
	fmt.Fprint(m, block)
}

func (m markdownLayout) note(text string, _ bool) {
	fmt.Fprintf(m, "%s\n\n", m.defuse("— "+text))
}

func codeSpan(text string) string {
	ticks := backticks(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// backticks returns a run of at least so many, and longer than any in text.
func backticks(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
