package reduce

import (
	"fmt"
	"slices"
	"strings"
)

// keptOfFailure is how many lines are kept from each end of a failed test's log.
const keptOfFailure = 8

// goTests follows which test each line of go test's output belongs to.
type goTests struct {
	logs            map[string][]*line // of the tests of this package that have not passed
	current         string
	passed, skipped int
	failed          int
}

func rateGoTest(lines []line) string {
	if len(lines) <= shortOutput || !slices.ContainsFunc(lines, func(l line) bool {
		return hasAnyPrefix(l.text, "=== RUN ", "--- FAIL: ", "ok  \t", "FAIL\t")
	}) {
		return ""
	}
	tests := goTests{logs: map[string][]*line{}}
	for i := range lines {
		tests.rate(&lines[i])
	}
	tests.endPackage()
	if tests.passed+tests.skipped == 0 {
		return fmt.Sprintf("go test: %d failed", tests.failed)
	}
	return fmt.Sprintf("go test: %d failed; %d passed and %d skipped are left out", tests.failed, tests.passed, tests.skipped)
}

func (t *goTests) rate(l *line) {
	text := strings.TrimLeft(l.text, " ")
	var name string
	if words := strings.Fields(text); len(words) > 2 {
		name = words[2]
	}
	switch {
	case hasAnyPrefix(text, "=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME "):
		l.worth, t.current = noise, name
	case hasAnyPrefix(text, "--- PASS: ", "--- SKIP: "):
		if strings.HasPrefix(text, "--- PASS") {
			t.passed++
		} else {
			t.skipped++
		}
		for _, logged := range append(t.logs[name], l) {
			logged.worth = noise
		}
		delete(t.logs, name)
		t.current = ""
	case strings.HasPrefix(text, "--- FAIL: "):
		l.worth, t.current = vital, name
		t.failed++
	case hasAnyPrefix(l.text, "panic: ", "fatal error: "):
		l.worth, t.current = vital, l.text // the stack that follows is its log
	case l.text == "PASS", l.text == "FAIL", hasAnyPrefix(l.text, "FAIL\t", "ok  \t", "?   \t"):
		if strings.HasPrefix(l.text, "FAIL") {
			l.worth = vital
		}
		t.endPackage()
	case t.current != "":
		t.logs[t.current] = append(t.logs[t.current], l)
	}
}

// endPackage keeps the logs of the tests that failed or never ended.
func (t *goTests) endPackage() {
	for _, log := range t.logs {
		for i, l := range log {
			if i < keptOfFailure || i >= len(log)-keptOfFailure {
				l.worth = vital
			}
		}
	}
	clear(t.logs)
	t.current = ""
}
