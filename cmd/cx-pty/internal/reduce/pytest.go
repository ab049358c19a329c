package reduce

import (
	"slices"
	"strings"
)

// keptOfAssertion is how many lines of one failure's explanation are kept.
const keptOfAssertion = 8

// pytestRun follows the sections of pytest's output.
type pytestRun struct {
	section   string
	explained int // lines of the current failure
}

func ratePytest(lines []line) string {
	if len(lines) <= shortOutput || !slices.ContainsFunc(lines, func(l line) bool {
		title := banner(l.text, '=')
		return title == "test session starts" || title == "FAILURES" || title == "short test summary info"
	}) {
		return ""
	}
	var run pytestRun
	for i := range lines {
		lines[i].worth = max(lines[i].worth, run.rate(lines[i].text))
	}
	return "pytest: passing tests, source listings and captured output are left out"
}

func (r *pytestRun) rate(text string) worth {
	title := banner(text, '=')
	if title == "" && r.section != "" && isPytestTotal(text) {
		title = text // with -q, the totals have no banner
	}
	switch {
	case isPytestTotal(title):
		r.section = ""
		return vital
	case title != "":
		r.section = title
		return noise
	}
	switch r.section {
	case "test session starts":
		if hasAnyPrefix(text, "platform ", "cachedir: ", "rootdir: ", "plugins: ", "configfile: ") || text == "" ||
			strings.Contains(text, " PASSED") || strings.Contains(text, " SKIPPED") ||
			strings.HasSuffix(text, "%]") && !strings.Contains(text, " FAILED") && !strings.Contains(text, " ERROR") {
			return noise
		}
	case "FAILURES", "ERRORS":
		return r.rateFailure(text)
	case "short test summary info":
		if hasAnyPrefix(text, "FAILED ", "ERROR ") {
			return vital
		}
	}
	return ordinary
}

func (r *pytestRun) rateFailure(text string) worth {
	switch {
	case banner(text, '_') != "":
		r.explained = 0
		return vital
	case strings.HasPrefix(text, "E "):
		if r.explained++; r.explained > keptOfAssertion {
			return noise
		}
		return vital
	case strings.HasPrefix(text, "> "), indent(text) == 0 && strings.Contains(text, ".py:"):
		return vital
	case indent(text) == 0 && looksLikeError(text):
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
