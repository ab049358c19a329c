package record

import (
	"path"
	"strings"
)

// CommandLine returns what the agent asked the shell to run, without the shell
// that Codex wraps around it.
func CommandLine(argv []string) string {
	if len(argv) == 3 && (argv[1] == "-c" || argv[1] == "-lc") && strings.HasSuffix(path.Base(argv[0]), "sh") {
		return argv[2]
	}
	return ShellWords(argv)
}

// ShellWords returns the line that makes a POSIX shell run argv.
func ShellWords(argv []string) string {
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = ShellWord(arg)
	}
	return strings.Join(words, " ")
}

// ShellPath quotes a path for another host's shell, which is left to expand a leading "~/".
func ShellPath(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return "~/" + ShellWord(rest)
	}
	return ShellWord(path)
}

// ShellWord quotes a word for a POSIX shell, if it needs that.
func ShellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
