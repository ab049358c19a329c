package reduce

import (
	"fmt"
	"strings"
)

const keptMatches, keptMatchesOfFile = 200, 25

// rateGrep keeps matches from every file, rather than all from the first few.
func rateGrep(lines []line) string {
	if len(lines) <= shortOutput {
		return ""
	}
	perFile, matches := map[string]int{}, 0
	for _, l := range lines {
		if file := matchedFile(l.text); file != "" && l.worth == ordinary {
			perFile[file]++
			matches++
		}
	}
	if matches < len(lines)*8/10 {
		return ""
	}
	files, share := len(perFile), matches
	if matches > keptMatches {
		share = min(max(keptMatches/files, 1), keptMatchesOfFile)
	}
	clear(perFile)
	kept := 0
	for i := range lines {
		l := &lines[i]
		file := matchedFile(l.text)
		perFile[file]++
		switch {
		case file == "" || l.worth != ordinary:
		case perFile[file] <= share && kept < keptMatches:
			l.worth = vital
			kept++
		case i < len(lines)-tailLines && !looksLikeError(l.text): // compilers and loggers write such lines too
			l.worth = noise
		}
	}
	return fmt.Sprintf("grep: %d matches in %d files, shown up to %d of each", matches, files, share)
}

// matchedFile returns the path in a line such as "dir/a.go:12:text", or nothing.
func matchedFile(text string) string {
	path, rest, found := strings.Cut(text, ":")
	if !found || strings.ContainsAny(path, " \t[\"") || !strings.ContainsAny(path, "./") || shape(path) == "" || strings.HasPrefix(rest, ":") {
		return ""
	}
	return path
}
