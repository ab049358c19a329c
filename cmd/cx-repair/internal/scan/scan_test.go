package scan

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"cx/lib/rollout"
	"cx/lib/rollout/rollouttest"
)

func record(text string) string {
	return `{"timestamp":"t","type":"event_msg","payload":{"text":"` + text + `"}}`
}

// mend returns the records of content as they are rewritten, and the damage on the way.
func mend(t testing.TB, path string, content []byte) (mended string, damage []string) {
	t.Helper()
	file := rollout.File{Path: path}
	_ = os.Remove(path) // ext4 would sync a file that is written over
	if err := rollouttest.Write(file, content); err != nil {
		t.Fatal(err)
	}
	reader, err := Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	var out bytes.Buffer
	var covered int64
	for piece, err := range Pieces(reader.Content, Everywhere) {
		if err == nil && piece.Record != nil {
			err = reader.CopyRecord(&out, piece, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		if piece.Damage != "" {
			damage = append(damage, piece.Damage)
		}
		if !piece.Salvaged {
			covered += piece.Len()
		}
	}
	if covered != int64(len(content)) {
		t.Fatalf("the lines cover %d of %d bytes", covered, len(content))
	}
	return out.String(), damage
}

func TestPieces(t *testing.T) {
	half := strings.Repeat("QUJD", 200_000) // two of these make a line that the reader abridges
	short, long := record("a"), record(half+half)
	nested := `{"timestamp":"t","type":"x","payload":{"arguments":` + record("inner") + `,"more":"cut`
	numbers := `{"list":[` + strings.Repeat("12,3,", 300_000) + `4]}`
	deep := `{"a":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + "}"
	for name, c := range map[string]struct{ line, want, damage string }{
		"long":                     {long, long, ""},
		"long, of numbers":         {numbers, numbers, ""},
		"too deep for the reader":  {deep, deep, ""},
		"padded":                   {short + "  \r", short + "  \r", ""},
		"bad escape":               {record(`\x`), "", rollout.TornLine},
		"no object":                {"12", "", rollout.TornLine},
		"bad byte deep in a line":  {record(half + "\xff" + half), record(half + "\uFFFD" + half), rollout.InvalidUTF8},
		"control deep in a line":   {record(half + "\x01" + half), "", rollout.TornLine},
		"escape deep in a line":    {record(half + `\x` + half), "", rollout.TornLine},
		"long, torn and retried":   {long[:len(half)] + long, long, rollout.TornLine},
		"torn after a backslash":   {`{"timestamp":"t","text":"\` + short, short, rollout.TornLine},
		"glued":                    {short + long + "\r" + short, short + "\n" + long + "\n" + short, rollout.TornLine},
		"NUL bytes around":         {"\x00\x00" + long + "\x00", long, rollout.NULBytes},
		"a record as an argument":  {nested, "", rollout.TornLine},
		"mark before a long line":  {"\uFEFF" + long, long, BOM},
		"mark before other spaces": {"\uFEFF" + `{ "type": "x", "timestamp": "t", "payload": {} }`, `{ "type": "x", "timestamp": "t", "payload": {} }`, BOM},
	} {
		for _, suffix := range []string{".jsonl", ".jsonl.zst"} {
			got, damage := mend(t, filepath.Join(t.TempDir(), suffix), []byte(c.line+"\n"+short))
			if want := strings.TrimPrefix(c.want+"\n", "\n") + short + "\n"; got != want || strings.Join(damage, " ") != c.damage {
				t.Errorf("%s in %s: got %d bytes, %.80q, and damage %q", name, suffix, len(got), got, damage)
			}
		}
	}
}

func TestFind(t *testing.T) {
	const line = ` { "payload": {"ordinal": 1, "a\"": ["ordinal", {"ordinal": 2}], "s": "\\"}, "ordinal" : 34 }`
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := Open(rollout.File{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	for keys, want := range map[string]string{"ordinal": "34", "payload ordinal": "1", "payload s": `"\\"`, "s": ""} {
		span, _, err := reader.Find(Span{0, int64(len(line))}, strings.Fields(keys)...)
		if got := line[span.Start:span.End]; got != want || err != nil {
			t.Errorf("%s: got %q, %v", keys, got, err)
		}
	}
}

// FuzzPieces holds the scanner to encoding/json: every sound line is kept, all that
// is kept is sound, and mending twice equals mending once.
func FuzzPieces(f *testing.F) {
	f.Add([]byte(record("a") + "\n" + record("b")[:30] + record("\xff") + "\x00\n"))
	f.Add([]byte("\uFEFF" + record(`\"\\`) + "\r\n\n{}\n[1]\n{\"timestamp\":{]"))
	// Each try writes a file, and Go would spend up to a minute on shrinking each input that finds new code.
	if limit := flag.Lookup("test.fuzzminimizetime"); limit.Value.String() == limit.DefValue {
		_ = limit.Value.Set("20x") // the value is valid
	}
	path := filepath.Join(f.TempDir(), "file.jsonl")
	f.Fuzz(func(t *testing.T, content []byte) {
		mended, _ := mend(t, path, content)
		kept := strings.Split(mended, "\n")
		for line := range strings.SplitSeq(string(content), "\n") {
			if strings.HasPrefix(line, "{") && json.Valid([]byte(line)) && utf8.ValidString(line) && !slices.Contains(kept, line) {
				t.Fatalf("lost %q", line)
			}
		}
		for line := range strings.Lines(mended) {
			if !json.Valid([]byte(line)) || !utf8.ValidString(line) {
				t.Fatalf("kept %q", line)
			}
		}
		if again, damage := mend(t, path, []byte(mended)); again != mended || len(damage) > 0 {
			t.Fatalf("%q became %q, with damage %q", mended, again, damage)
		}
	})
}
