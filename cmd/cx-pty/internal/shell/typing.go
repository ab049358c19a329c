// Package shell runs commands in an interactive shell by typing at it, which
// works through ssh and containers as well as at hand.
//
// A shell is first taught one function, _cx. Called with a nonce, it prints a
// start marker; called bare, an end marker with that nonce and the last exit
// status. Each command is typed between the two calls. The shell also makes the
// bare call before every prompt, since Ctrl-C and syntax errors skip the rest of
// a line. Markers are escape sequences that show nothing, and a new nonce for
// each command keeps output from imitating them.
package shell

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// MaxLineBytes is the most that a command may have.
const MaxLineBytes = 256 << 10

// typedLineBytes stays well below what a terminal holds of one line: 4,096 bytes
// on Linux and 1,024 on macOS.
const typedLineBytes = 800

// The definitions hold no single quote and no doubled backslash, which are all
// that the two dialects quote differently. The hook is put back before each
// command, since an earlier one may have replaced the prompt. What we type is
// kept out of the user's history.
const (
	posixSetup = `_cx(){ { set -- "$?" "$@";case $# in 1)printf "\033]7770;%s;%s\7" "$_cxn" "$1";;` +
		`*)_cxn=$2;_cxh;printf "\033]7770;%s\7" "$2";;esac;return "$1";} >&0 2>/dev/null;};` +
		`_cxh(){ case ${BASH_VERSION+b}${ZSH_VERSION+z} in ` +
		`b)case ${PROMPT_COMMAND-} in *_cx*);;*)PROMPT_COMMAND="\${_cxn:+_cx};${PROMPT_COMMAND-}";` +
		`HISTCONTROL=ignorespace:${HISTCONTROL-};case $(history 1) in *_cx*)history -d -1;esac;;esac;;` +
		`z)setopt histignorespace;eval "precmd_functions=(_cx \${precmd_functions:#_cx})";;` +
		`*)case $PS1 in *_cx*);;*)PS1=$(printf "\033]7770;\${_cxn-};\$?\7")$PS1;;esac;;esac;}`
	fishSetup = `function _cx -e fish_prompt;set -l s $status;if set -q argv[1];set -g _cxn $argv;` +
		`printf "\033]7770;%s\7" $_cxn;else;` +
		`printf "\033]7770;%s;%s%s\7" $_cxn $s (jobs|string match -q "*stopped*";and echo z);end;return $s;end`

	// inFish succeeds only there: in single quotes, fish alone halves backslashes.
	inFish = ` test '\\' = \\`
)

// Setup returns the line that teaches any shell _cx and has it print a start
// marker. The line then erases itself from the screen, for which it needs the
// cursor's column and the terminal's width.
func Setup(nonce string, column, cols int) string {
	line := fmt.Sprintf(`%s&&eval '%s'||eval '%s';_cx %s;`, inFish, fishSetup, posixSetup, nonce)
	const erase = `printf '\033[%03dA\r\033[J'`
	rows := (column+len(line)+len(fmt.Sprintf(erase, 0))-1)/cols + 1
	return line + fmt.Sprintf(erase, rows) + "\n"
}

// Typed returns what to type so that the shell runs command between markers. It
// is printable ASCII on short lines, whatever the command holds, so no line
// editor takes any of it for a key.
func Typed(nonce, command string) string {
	if strings.HasPrefix(command, "-") {
		command = " " + command // or it would be an option of eval
	}
	word := quoted(command, plain)
	if strings.ContainsFunc(command, needsEscape) {
		word = `"$(printf ` + quoted(command, escaped) + `)"`
	}
	return " _cx " + nonce + ";eval " + word + ";_cx\n"
}

// needsEscape includes '!', which bash may take for a reference to its history.
func needsEscape(r rune) bool { return r < ' ' || r > '~' || r == '\\' || r == '!' }

func plain(b byte) string {
	if b == '\'' {
		return `'\''`
	}
	return string(rune(b))
}

func escaped(b byte) string {
	if needsEscape(rune(b)) || b == '\'' || b == '%' {
		return fmt.Sprintf(`\%03o`, b)
	}
	return string(rune(b))
}

// quoted returns text as one word in single quotes, continued over short lines.
func quoted(text string, spell func(byte) string) string {
	word, lineStart := []byte{'\''}, 0
	for i := range len(text) {
		if len(word)-lineStart > typedLineBytes {
			word = append(word, "'\\\n'"...)
			lineStart = len(word)
		}
		word = append(word, spell(text[i])...)
	}
	return string(word) + "'"
}

// Untyped returns a line of a transcript with the command in place of what was
// typed to run it. A command that took several lines is left as it is.
func Untyped(line []byte) []byte {
	text, ended := bytes.CutSuffix(bytes.TrimRight(line, " "), []byte(";_cx"))
	if !ended {
		return line
	}
	prompt, call, _ := strings.Cut(string(text), " _cx ")
	_, word, wrapped := strings.Cut(call, ";eval ")
	command, err := unquoted(word)
	if !wrapped || err != nil {
		return line
	}
	return []byte(prompt + command)
}

func unquoted(word string) (string, error) {
	if format, ok := strings.CutPrefix(word, `"$(printf '`); ok {
		return strconv.Unquote(`"` + strings.ReplaceAll(strings.TrimSuffix(format, `')"`), `"`, `\"`) + `"`)
	}
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(word, "'"), "'"), `'\''`, "'"), nil
}
