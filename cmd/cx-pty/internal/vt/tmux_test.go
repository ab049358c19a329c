package vt

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const testCols, testRows = 20, 8

var streams = []string{
	"plain\r\ntext",
	strings.Repeat("wrapped ", 30),
	strings.Repeat("x", testCols) + "\r\nafter a full row",
	"日本語のテキスト、wide at the margin",
	strings.Repeat("x", testCols-1) + "語!",
	"語語語\x1b[1Gx\x1b[5Gy",
	"e\u0301 a\u0308\u0304 🙂 ⚠️ end",
	"\x1b]0;✳ Claude Code\x07after the title",
	"a\tb\tc\td",
	"\x1b[3g\x1b[5G\x1bH\r\tx\x1b[Zy",
	"main\x1b[?1049halternate",
	"main\x1b[?1049halternate\x1b[?1049l back",
	"main\x1b[?47halternate\x1b[?47l",
	"1\r\n2\r\n3\r\n4\r\n5\x1b[2;4r\x1b[4;1H\nnew\nnewer",
	"1\r\n2\r\n3\r\n4\r\n5\x1b[2;4r\x1b[2;1H\x1bMabove",
	"1\r\n2\r\n3\r\n4\r\n5\x1b[2;4r\x1b[3;1H\x1b[Lin\x1b[2;1H\x1b[Mout",
	"1\r\n2\r\n3\r\n4\r\n5\x1b[2;4r\x1b[?6h\x1b[1;1Horigin\x1b[9;1Hlast",
	"abcdef\r\x1b[4hXY\x1b[4lZ",
	"abcdef\x1b[3G\x1b[2@\x1b[6G\x1b[P\x1b[G\x1b[X",
	"abcdef\x1b[3G\x1b[1K\r\nabcdef\x1b[3G\x1b[K",
	"\x1b[?7l" + strings.Repeat("0123456789", 3),
	"x\x1b[5b\x1b7\x1b[4;4Hy\x1b8z",
	"\x1b[38;2;1;2;3mrgb\x1b[38:5:9;4:3m curly\x1b[m",
	"\x1bP+q544e\x1b\\after a string",
	"gone\x1bcreset",
}

// randomStream mixes text with the sequences that editors and pagers use.
func randomStream(random *rand.Rand) string {
	var stream strings.Builder
	for range 60 {
		switch n := random.IntN(4); random.IntN(9) {
		case 0, 1, 2:
			stream.WriteString("the quick brown fox jumps"[n : n+random.IntN(20)])
		case 3:
			stream.WriteString([]string{"\r\n", "\n", "\r", "\x1bM"}[n])
		case 4:
			fmt.Fprintf(&stream, "\x1b[%d;%dH", random.IntN(testRows+2), random.IntN(testCols+2))
		case 5:
			fmt.Fprintf(&stream, "\x1b[%d%c", n, "ABCDEFGd"[random.IntN(8)])
		case 6:
			fmt.Fprintf(&stream, "\x1b[%d%c", n%3, "KKKJPXST"[random.IntN(8)])
		case 7:
			fmt.Fprintf(&stream, "\x1b[%d;%dr\x1b[%dH\x1b[%d%c", n+1, n+2+random.IntN(4), n+1+random.IntN(2), n, "LM"[random.IntN(2)])
		case 8:
			stream.WriteString([]string{"\x1b[r", "\x1b[44m", "\x1b[m", "\t"}[n])
		}
	}
	return stream.String()
}

func allStreams() []string {
	all, random := streams, rand.New(rand.NewPCG(1, 2))
	for range 40 {
		all = append(all, randomStream(random))
	}
	return all
}

func TestScreenEqualsTmux(t *testing.T) {
	dir, err := os.MkdirTemp("", "vt") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	tmux := func(args ...string) *exec.Cmd {
		cmd := exec.Command("tmux", append([]string{"-u", "-S", "socket", "-f", os.DevNull}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "SHELL=/bin/sh"}
		return cmd
	}
	defer func() { _ = tmux("kill-server").Run() }()

	for i, stream := range allStreams() {
		// The answer to the query at the end shows that tmux has taken in the rest.
		name := fmt.Sprint("s", i)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(stream+"\x1b[5n"), 0o600); err != nil {
			t.Fatal(err)
		}
		script := fmt.Sprintf("stty raw -echo; cat %s; head -c1 >/dev/null; tmux -S socket wait-for -S %[1]s; exec cat >/dev/null", name)
		want, err := tmux("new-session", "-d", "-s", name, "-x", fmt.Sprint(testCols), "-y", fmt.Sprint(testRows), script,
			";", "wait-for", name, ";", "capture-pane", "-p", "-t", name).CombinedOutput()
		if err != nil {
			t.Fatalf("tmux: %v: %s", err, want)
		}
		e := New(testCols, testRows)
		e.Feed([]byte(stream))
		if got := strings.Join(e.View(false).Lines, "\n") + "\n"; got != string(want) {
			t.Errorf("%q gives\n%sand in tmux\n%s", stream, got, want)
		}
	}
}
