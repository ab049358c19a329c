package reduce

import (
	"slices"
	"strings"
)

var errorWords = []string{
	"error", "err!", "fail", "fatal", "panic", "exception", "traceback", "critical", "assert", "abort", "killed",
	"denied", "refused", "not found", "no such", "cannot", "can't", "could not", "unable to", "undefined",
	"timed out", "segmentation", "out of memory", "no space", "not ok", "✗", "✘", "✕",
}

func looksLikeError(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(errorWords, func(word string) bool { return strings.Contains(text, word) })
}

// keepErrors makes vital the lines that look like errors, with the indented lines
// that explain them. It returns the number for which there was no room.
func keepErrors(lines []*line) (missed int) {
	var found []int
	for i, l := range lines {
		if looksLikeError(l.text) {
			found = append(found, i)
		}
	}
	kept := found
	if len(kept) > maxErrorLines {
		kept = firstOfEachKind(lines, found)
	}
	if len(kept) > maxErrorLines {
		kept = slices.Concat(kept[:maxErrorLines/2], kept[len(kept)-maxErrorLines/2:])
	}
	const details = 4
	for _, i := range kept {
		lines[i].worth = vital
		for _, l := range lines[i+1 : min(i+1+details, len(lines))] {
			if indent(l.text) <= indent(lines[i].text) {
				break
			}
			l.worth = vital
		}
	}
	for _, i := range found {
		if lines[i].worth != vital {
			missed++
		}
	}
	return missed
}

// firstOfEachKind keeps a frequent error from crowding out a rare one.
func firstOfEachKind(lines []*line, found []int) (kept []int) {
	const examples = 3
	seen := map[string]int{}
	for _, i := range found {
		kind := shape(lines[i].text)
		seen[kind]++
		if seen[kind] <= examples {
			kept = append(kept, i)
		}
	}
	return kept
}

func indent(text string) int { return len(text) - len(strings.TrimLeft(text, " \t")) }
