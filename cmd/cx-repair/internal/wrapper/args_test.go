package wrapper

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyAServerOnStdioIsMoved(t *testing.T) {
	for args, want := range map[string]string{
		"app-server":                               "app-server --listen unix://",
		"-c a=b app-server --stdio --new-flag":     "-c a=b app-server --new-flag --listen unix://",
		"app-server --listen=stdio:// --enable=x":  "app-server --enable=x --listen unix://",
		"app-server -c --listen --listen stdio://": "app-server -c --listen --listen unix://",
		"":                                     "",
		"exec app-server":                      "",
		"-c app-server":                        "",
		"app-server daemon stop":               "",
		"app-server --help":                    "",
		"app-server --print-startup-config":    "",
		"app-server --listen ws://127.0.0.1:1": "",
		"app-server --flag-of-a-later-release its-word": "",
	} {
		if got := strings.Join(listening(strings.Fields(args)), " "); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}

func FuzzListening(f *testing.F) {
	f.Add("-c a=b app-server --listen stdio://")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		if got := listening(args); got != nil && (!slices.Contains(args, "app-server") || got[len(got)-1] != "unix://") {
			t.Errorf("%q became %q", args, got)
		}
	})
}
