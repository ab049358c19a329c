package wrapper

import (
	"slices"
	"strings"
)

// takesValue lists the flags of codex and of its app-server that are followed by a value.
var takesValue = []string{
	"-c", "--config", "--enable", "--disable", "--listen", "--code-mode-host", "--startup-client-info", "--cloud-skills-snapshot",
	"--ws-auth", "--ws-token-file", "--ws-token-sha256", "--ws-shared-secret-file", "--ws-issuer", "--ws-audience",
	"--ws-max-clock-skew-seconds",
}

// servesNoThreads lists the flags with which app-server does some other job.
var servesNoThreads = []string{"-h", "--help", "-V", "--version", "--print-startup-config", "--startup-oauth", "--startup-sign-out"}

// listening returns the arguments that start the same server on the shared socket, or nil unless
// args start one on stdio. The value of an unknown flag passes for a subcommand, which is the safe mistake.
func listening(args []string) []string {
	var kept []string
	server := false
	for len(args) > 0 {
		words := args[:1]
		flag, value, joined := strings.Cut(args[0], "=")
		if !joined && len(args) > 1 && slices.Contains(takesValue, flag) {
			words, value = args[:2], args[1]
		}
		args = args[len(words):]
		switch {
		case words[0] == "--stdio", flag == "--listen" && value == "stdio://":
			continue
		case words[0] == "app-server" && !server:
			server = true
		case !strings.HasPrefix(flag, "-"), flag == "--", flag == "--listen", slices.Contains(servesNoThreads, flag):
			return nil
		}
		kept = append(kept, words...)
	}
	if !server {
		return nil
	}
	return append(kept, "--listen", "unix://")
}
