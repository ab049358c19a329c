package reduce

import (
	"slices"
	"strings"
)

// keptOfAssertion is how many lines of one failure's explanation are kept.
const keptOfAssertion = 6

// pytestRun follows the sections of pytest's output.
type pytestRun struct {
	section   string
	detailed  bool // a section explains each failure, so others need only name it
	explained int  // lines of the current failure
}

func ratePytest(lines []line) string {
	has := func(titles ...string) bool {
		return slices.ContainsFunc(lines, func(l line) bool { return slices.Contains(titles, banner(l.text, '=')) })
	}
	if len(lines) <= shortOutput || !has("test session starts", "FAILURES", "ERRORS", "short test summary info") {
		return ""
	}
	run := pytestRun{detailed: has("FAILURES", "ERRORS")}
	for i := range lines {
		l := &lines[i]
		l.worth = max(l.worth, run.rate(l))
	}
	return "pytest: passing tests, source and captured output are left out"
}

func (r *pytestRun) rate(l *line) worth {
	switch title := banner(l.text, '='); {
	case isPytestTotal(title):
		r.section, l.text = "", title
		return vital
	case title != "":
		r.section = title
		return noise
	case r.section != "" && isPytestTotal(l.text): // with -q, the totals have no banner
		r.section = ""
		return vital
	case r.section == "FAILURES", r.section == "ERRORS":
		return r.rateFailure(l)
	case r.section == "short test summary info" && hasAnyPrefix(l.text, "FAILED ", "ERROR "):
		if r.detailed {
			l.text, _, _ = strings.Cut(l.text, " - ")
		}
		return vital
	case r.isProgress(l.text):
		return noise
	}
	return ordinary
}

func (r *pytestRun) isProgress(text string) bool {
	if strings.Contains(text, " FAILED") || strings.Contains(text, " ERROR") {
		return r.detailed && strings.HasSuffix(text, "%]")
	}
	return strings.HasSuffix(text, "%]") || r.section == "test session starts" &&
		(text == "" || strings.Contains(text, "PASSED") || hasAnyPrefix(text, "platform ", "cachedir: ", "rootdir: ", "plugins: ", "configfile: "))
}

func (r *pytestRun) rateFailure(l *line) worth {
	switch name := banner(l.text, '_'); {
	case name != "":
		r.explained, l.text = 0, "___ "+name+" ___"
		return vital
	case strings.HasPrefix(l.text, "E "):
		detail := strings.TrimSpace(l.text[1:])
		if detail == "Full diff:" { // it repeats what came before
			r.explained = keptOfAssertion
		}
		if strings.HasPrefix(detail, "Omitting ") || r.explained >= keptOfAssertion {
			return noise
		}
		r.explained++
		return vital
	case strings.HasPrefix(l.text, "> "), indent(l.text) == 0 && strings.Contains(l.text, ".py:"):
		r.explained = 0 // a chained exception has an explanation of its own
		return vital
	case indent(l.text) == 0 && looksLikeError(l.text):
		return ordinary
	}
	return noise
}

// isPytestTotal matches a line such as "3 failed, 200 passed in 0.21s".
func isPytestTotal(text string) bool {
	return strings.IndexAny(text, "123456789") == 0 && strings.Contains(text, " in ") &&
		(strings.Contains(text, " passed") || strings.Contains(text, " failed") || strings.Contains(text, " error"))
}

// banner returns the title of a line such as "=== title ===", or nothing.
func banner(text string, rule byte) string {
	if len(text) < 2 || text[0] != rule || text[len(text)-1] != rule {
		return ""
	}
	return strings.Trim(text, string(rule)+" ")
}
