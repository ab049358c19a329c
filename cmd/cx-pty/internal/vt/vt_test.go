package vt

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func fed(stream string) *Emulator {
	e := New(testCols, testRows)
	e.Feed([]byte(stream))
	return e
}

// transcribed returns the lines of a stream that arrives in pieces of a size, after one that is skipped.
func transcribed(skipped, stream string, size int) string {
	var texts []string
	keep := func(line Line) { texts = append(texts, string(line.Text)) }
	transcript := NewTranscript(testCols, testRows)
	transcript.Skip([]byte(skipped))
	for piece := range slices.Chunk([]byte(stream), max(size, 1)) {
		transcript.Feed(piece, keep)
	}
	for _, line := range transcript.Current() {
		keep(line)
	}
	return strings.Join(texts, "\n")
}

// Byte by byte, no line is skimmed.
func TestSkimmingChangesNothing(t *testing.T) {
	random, streams := rand.New(rand.NewPCG(1, 2)), allStreams()
	for _, stream := range streams {
		for range 3 {
			for range random.IntN(4 * testRows) {
				stream += strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN(3)*testCols/2+random.IntN(2)) + "\r\n"
			}
			stream += "\x1b[2b" + streams[random.IntN(len(streams))]
			if whole, bytewise := transcribed("", stream, len(stream)), transcribed("", stream, 1); whole != bytewise {
				t.Fatalf("%q gives\n%q, and byte by byte\n%q", stream, whole, bytewise)
			}
		}
	}
}

func FuzzFeed(f *testing.F) {
	for _, stream := range allStreams() {
		f.Add(stream, uint8(len(stream)))
	}
	f.Add("\xe9\x1b[1;99999999999999999999H\x1b[38;2m\x1b[99999@語\x1b[99999b", uint8(3))
	f.Add(strings.Repeat("a plain line, and one that wraps\r\n\r\n", 2*testRows)+"\x1b[b", uint8(0))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		whole, bytewise := fed(stream), New(testCols, testRows)
		for i := range len(stream) {
			bytewise.Feed([]byte{stream[i]})
		}
		if a, b := whole.View(true), bytewise.View(true); !reflect.DeepEqual(a, b) {
			t.Errorf("whole: %+v\nbyte by byte: %+v", a, b)
		}
		whole.Resize(2+int(size%30), 2+int(size/30))
		whole.Feed([]byte(stream))
		shown := transcribed(stream, stream, len(stream))
		if bytewise := transcribed(stream, stream, 1); shown != bytewise {
			t.Errorf("whole: %q\nbyte by byte: %q", shown, bytewise)
		}
		shown += strings.Join(whole.View(false).Lines, "")
		if strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("a control character got through: %q", shown)
		}
	})
}

func TestStyledLinesDrawTheSameScreen(t *testing.T) {
	want := fed("\x1b[1;31mbold red\x1b[22;44m blue\r\n\x1b[0;38;5;200;48:2::1:2:3m語\x1b[0;9;97mx\x1b[m plain").View(true).Lines
	if got := fed(strings.Join(want, "\r\n")).View(true).Lines; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if line := "\x1b[0;38;5;200;48;2;1;2;3m語\x1b[0;9;97mx\x1b[0m plain"; want[1] != line {
		t.Errorf("got %q, want %q", want[1], line)
	}
}

func TestModesTitleAndAnswers(t *testing.T) {
	e, answers := New(testCols, testRows), ""
	e.Answer = func(reply string) { answers += reply }
	e.Feed([]byte("\x1b[?1;2004h\x1b]2;✳ title\x1b\\\x1b(0lqk\x1b(B\x1b[6n\x1b[c"))
	view := e.View(false)
	if view.Title != "✳ title" || view.Modes != (Modes{AppCursor: true, BracketedPaste: true}) || view.Lines[0] != "┌─┐" {
		t.Errorf("got %+v", view)
	}
	if answers != "\x1b[1;4R\x1b[?1;2c" {
		t.Errorf("answered %q", answers)
	}
}

func TestShrinkingKeepsTheCursorsRow(t *testing.T) {
	e := fed("1\r\n2\r\n3\r\nabc語")
	e.Resize(4, 2)
	if got := e.View(false).Lines; !slices.Equal(got, []string{"3", "abc"}) {
		t.Errorf("got %q", got)
	}
}

func TestTranscript(t *testing.T) {
	long := strings.Repeat("long line ", 50)
	for _, c := range []struct{ skipped, stream, want string }{
		{"", "", ""},
		{"", "no end", "no end"},
		{"", "\x1b[31mred\x1b[m\r\n\r\n", "red\n\n"},
		{"", "all:\r\n\tcc\r\n", "all:\n\tcc\n"},
		{"", long + "\r\n", long + "\n"},
		{"", strings.Repeat("line\r\n", 30), strings.Repeat("line\n", 30)},
		{"", " 1%\r50%\r100%\r\n", "100%\n"},
		{"", "a 1%\r\nb 1%\r\n\x1b[2Aa ok\r\nb ok\r\n", "a ok\nb ok\n"},
		{"", "before\r\n\x1b[H\x1b[2Jafter", "before\nafter"},
		{"", "$ vi\r\n\x1b[?1049hfile\x1b[?1049l$ ", "$ vi\n$ "},
		{"", "kept\r\n" + long + "\r\n\x1b[99A\x1b[Jnext", "kept\nnext"},
		{"old\r\n$ ", "new", "new"},
		{"\x1b[3", "1mred \xe8", "red "},
		{"\xe8\xaa", "\x9e", "語"},
		{"0123456789$ ", "abcdefgh \rijk", "abcdefghijk"}, // how readline wraps
	} {
		if got := transcribed(c.skipped, c.stream, len(c.stream)); got != c.want {
			t.Errorf("%q after %q gives %q, want %q", c.stream, c.skipped, got, c.want)
		}
	}
}

func BenchmarkFeed(b *testing.B) {
	for name, line := range map[string]string{
		"plain":   strings.Repeat("0123456789", 8)[2:] + "\r\n",
		"colours": strings.Repeat("\x1b[31mcoloured\x1b[0m ", 8) + "\r\n",
		"wide":    strings.Repeat("日本語のテキスト", 4) + "\r\n",
	} {
		b.Run(name, func(b *testing.B) {
			e, data := New(120, 40), []byte(strings.Repeat(line, 50))
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				e.Feed(data)
			}
		})
	}
}
