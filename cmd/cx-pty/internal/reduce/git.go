package reduce

import (
	"fmt"
	"slices"
	"strings"
)

const (
	keptPaths   = 200
	keptCommits = 50
)

// rateGitStatus keeps the paths and drops the advice.
func rateGitStatus(lines []line) string {
	start := slices.IndexFunc(lines, func(l line) bool { return hasAnyPrefix(l.text, "On branch ", "HEAD detached ") })
	if start < 0 {
		return ""
	}
	paths := 0
	for i := start; i < len(lines); i++ {
		switch l := &lines[i]; {
		case hasAnyPrefix(l.text, `  (use "git `, "  (commit or discard "):
			l.worth = noise
		case strings.HasPrefix(l.text, "\t"):
			paths++
			if paths <= keptPaths {
				l.worth = vital
			}
		case hasAnyPrefix(l.text, "Changes ", "Untracked files", "Unmerged paths"):
			l.worth = vital
		}
	}
	return "git status: hints are left out"
}

// rateGitLog puts each commit of a long log on one line.
func rateGitLog(lines []line) string {
	if len(lines) <= shortOutput || slices.ContainsFunc(lines, func(l line) bool { return strings.HasPrefix(l.text, "diff --git ") }) {
		return ""
	}
	commits := 0
	for i := 0; i < len(lines); i++ {
		if summary, n := summariseCommit(lines[i:]); n > 0 {
			for j := range n {
				lines[i+j].worth = noise
			}
			commits++
			if commits <= keptCommits {
				lines[i].text, lines[i].worth = summary, vital
			}
			i += n - 1
		}
	}
	if commits == 0 {
		return ""
	}
	return fmt.Sprintf("git log: the first %d of %d commits, without their bodies", min(commits, keptCommits), commits)
}

// summariseCommit returns one line for the commit that lines begins with, and the
// number of lines that it takes up.
func summariseCommit(lines []line) (summary string, n int) {
	const fullID, shortID = 40, 10
	header, ok := strings.CutPrefix(lines[0].text, "commit ")
	id, refs, _ := strings.Cut(header, " ")
	if !ok || len(id) < fullID || strings.Trim(id, "0123456789abcdef") != "" {
		return "", 0
	}
	var author, date, subject string
	for n = 1; n < len(lines); n++ {
		text := lines[n].text
		switch field, value, _ := strings.Cut(text, ":"); {
		case field == "Author":
			author, _, _ = strings.Cut(strings.TrimSpace(value), " <")
		case field == "Date":
			date = strings.TrimSpace(value)
		case strings.HasPrefix(text, "    ") && subject == "":
			subject = strings.TrimSpace(text)
		case text != "" && field != "Merge" && !strings.HasPrefix(text, "    "):
			return commitLine(id[:shortID], refs, subject, author, date), n
		}
	}
	return commitLine(id[:shortID], refs, subject, author, date), n
}

func commitLine(id, refs, subject, author, date string) string {
	return fmt.Sprintf("%s %s (%s, %s)", strings.TrimSpace(id+" "+refs), subject, author, date)
}
