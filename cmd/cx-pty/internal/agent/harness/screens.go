package harness

import (
	"regexp"
	"sync"
)

// A DialogKind says what a dialog asks for.
type DialogKind string

// The kinds of dialog.
const (
	Approval    DialogKind = "approval"    // to run a command, edit a file or call a tool
	Trust       DialogKind = "trust"       // of a folder, with its hooks and MCP servers
	Permissions DialogKind = "permissions" // to go on without approvals
	Notice      DialogKind = "notice"      // an offer, which cx declines
	SignIn      DialogKind = "sign_in"
	Limit       DialogKind = "usage_limit"
	Other       DialogKind = "unknown"
)

// screens holds all that cx knows of how a harness looks.
type screens struct {
	composer  func(view) (draft string, shown bool)
	busy      *regexp.Regexp // in the title or the last lines
	starting  *regexp.Regexp // matches the title until the harness can take a prompt
	highlight *regexp.Regexp // the chosen line of a menu
	top       *regexp.Regexp // the line above each dialog, if there is one
	dialogs   []dialog
}

type dialog struct {
	kind    DialogKind
	pattern *regexp.Regexp
	choice  *regexp.Regexp // the line of the menu that says yes, or that declines a notice
	key     string         // or the key that does
	command *regexp.Regexp // finds the command that it asks about
}

// screensOf is the one table of screen patterns. They are those of Codex 0.177 and Claude Code 2.1.358.
// Each is compiled when first needed, since most calls of cx-pty need none.
var screensOf = map[string]func() *screens{
	"codex": sync.OnceValue(func() *screens {
		return &screens{
			composer:  underCursor("›"),
			busy:      re(`\A[^\n]*\| (Working|Thinking|Waiting|Starting)`),
			starting:  re(`^([^|]*|.*\| Starting.*)$`),
			highlight: re(`› \d+\. `),
			dialogs: []dialog{
				{kind: Approval, pattern: re(`(?s)Would you like to (run|make|grant|send) .*esc to cancel`), choice: re(`1\. Yes, (proceed|grant)`), command: re(`(?ms)^\$ (.*?)\n1\. Yes`)},
				{kind: Approval, pattern: re(`(?s)Allow the .* MCP server to run tool.*esc`), choice: re(`1\. Allow\b`)},
				{kind: Trust, pattern: re(`(?s)(Trust this folder\?|Do you trust the contents of this directory).*\d\. `), choice: re(`\d\. (Trust and continue|Yes, continue)`)},
				{kind: Trust, pattern: re(`(?s)Hooks need review.*\d\. `), choice: re(`\d\. Trust all and continue`)},
				{kind: Notice, pattern: re(`(?s)Update available.*\d\. Skip`), choice: re(`\d\. Skip$`)},
				{kind: Notice, pattern: re(`(?s)Approaching rate limits.*\d\. Keep`), choice: re(`\d\. Keep current model$`)},
				{kind: SignIn, pattern: re(`Sign in with ChatGPT`)},
			},
		}
	}),
	"claude": sync.OnceValue(func() *screens {
		return &screens{
			composer:  underCursor("❯"),
			busy:      re(`\A[◐◑◒◓]|esc to interrupt`),
			highlight: re(`^ +❯ `),
			top:       re(`^[─▔]{20}`),
			dialogs: []dialog{
				{kind: Approval, pattern: re(`(?s)Do you want to .*1\. Yes\n.*(?i:esc) to cancel`), choice: re(`1\. Yes$`), command: re(`(?s)\ABash command\n.*?╌\n(.*)\n╌`)},
				{kind: Trust, pattern: re(`(?s)(Trust this folder\?|Is this a project you created or one you trust).*Yes, `), choice: re(`Yes, I trust this folder`)},
				{kind: Trust, pattern: re(`(?s)New MCP server found.*Use this`), choice: re(`Use this MCP server$`)},
				{kind: Permissions, pattern: re(`(?s)running in Bypass Permissions mode.*Yes, `), choice: re(`Yes, I accept`)},
				{kind: Notice, pattern: re(`(?s)set auto mode as my default.*No, keep`), key: escape},
				{kind: SignIn, pattern: re(`Select login method`)},
				{kind: Other, pattern: re(`Choose the text style`)},
			},
		}
	}),
	"cursor": sync.OnceValue(func() *screens {
		return &screens{
			composer: lastLine(re(`^[\s│]*→(.*?)(?:ctrl\+c to stop)?[\s│]*$`), re(`^(Add a follow-up|Plan, search, build anything)`)),
			busy:     re(`ctrl\+c to stop`),
			dialogs: []dialog{
				{kind: Trust, pattern: re(`Workspace Trust Required`)},
				{kind: Other, pattern: re(`Run this command\?`)},
				{kind: Limit, pattern: re(`You've hit your usage limit`)},
			},
		}
	}),
	"grok": sync.OnceValue(func() *screens {
		return &screens{
			composer: lastLine(re(`^[\s│]*[❯>]((?: .*?)?)[\s│]*$`), re(`^Build anything`)),
			busy:     re(`Waiting for response|Responding(…|\.\.\.)|\[stop\]`),
			dialogs: []dialog{
				{kind: Trust, pattern: re(`Do you trust the contents of this directory\?`), key: "y"},
				{kind: SignIn, pattern: re(`Approve in your browser to finish signing in`)},
				{kind: Limit, pattern: re(`You hit your weekly limit\.`)},
				{kind: Other, pattern: re(`Help improve Grok|Connection failed`)},
			},
		}
	}),
}

// keyHint matches the last line of any menu, such as "enter to confirm · esc to cancel".
var keyHint = sync.OnceValue(func() *regexp.Regexp {
	return re(`(?i)\b(enter|esc) (to )?(confirm|continue|select|submit|cancel|close|back|skip|decline)\b`)
})

func re(pattern string) *regexp.Regexp { return regexp.MustCompile(pattern) }
