package reduce

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const fewestRepeats = 3

// foldRepeats makes one line of a run of equal lines, or of the steps of a
// progress report, wherever that is shorter.
func foldRepeats(texts []string) []line {
	lines := make([]line, 0, len(texts))
	for i := 0; i < len(texts); {
		n, folded, folds := repeatsAt(texts[i:])
		if size := n * (len(texts[i]) + 1); folds && len(folded) < size {
			lines = append(lines, line{text: folded, first: i + 1, last: i + n})
			i += n
			continue
		}
		for end := i + n; i < end; i++ {
			text := texts[i]
			if len(texts) > shortOutput {
				text = trimEnd(text)
			}
			lines = append(lines, line{text: text, first: i + 1, last: i + 1})
		}
	}
	return lines
}

// repeatsAt returns the length of the run that texts begins with, and what stands for it.
func repeatsAt(texts []string) (n int, folded string, folds bool) {
	first := trimEnd(texts[0])
	for n = 1; n < len(texts) && trimEnd(texts[n]) == first; {
		n++
	}
	switch {
	case n >= fewestRepeats && first == "":
		return n, "", true
	case n >= fewestRepeats:
		return n, fmt.Sprintf("%s [%d times]", first, n), true
	}
	if steps := progressSteps(texts); steps > 0 {
		last := trimEnd(texts[steps-1])
		return steps, fmt.Sprintf("%s [the last of %d steps]", last, steps), percentage(last) > percentage(first)
	}
	return n, "", false
}

// progressSteps counts the lines that differ only in their numbers and bars while
// a percentage does not fall. A table of percentages would seldom keep that up for long.
func progressSteps(texts []string) int {
	const fewestSteps = 10
	reached := percentage(texts[0])
	if reached < 0 || looksLikeError(texts[0]) {
		return 0
	}
	n, words := 1, shape(texts[0])
	for ; n < len(texts) && percentage(texts[n]) >= reached && shape(texts[n]) == words; n++ {
		reached = percentage(texts[n])
	}
	if n < fewestSteps {
		return 0
	}
	return n
}

// percentage returns the whole part of the first one in text, or -1.
func percentage(text string) int {
	before, _, found := strings.Cut(text, "%")
	if !found {
		return -1
	}
	whole, _, _ := strings.Cut(before[len(strings.TrimRight(before, "0123456789.")):], ".")
	if value, err := strconv.Atoi(whole); err == nil {
		return value
	}
	return -1
}

// shape returns the letters of a line, which lines of one kind share.
func shape(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, text)
}

func trimEnd(text string) string { return strings.TrimRight(text, " \t") }
