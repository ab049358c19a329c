package slim

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cx/cmd/cx-repair/internal/scan"
	"cx/lib/rollout"
)

// slimmed returns a payload after slimming.
func slimmed(t *testing.T, payload string) string {
	t.Helper()
	file := rollout.File{Path: filepath.Join(t.TempDir(), "file")}
	line := `{"payload":` + payload + "}\n"
	if err := os.WriteFile(file.Path, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := scan.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	var out bytes.Buffer
	for piece, err := range scan.Pieces(reader.Content, scan.Everywhere) {
		if err != nil || piece.Record == nil {
			t.Fatal("no record:", err)
		}
		splices, weight, err := Splices(reader, piece)
		if err == nil {
			err = reader.CopyRecord(&out, piece, splices)
		}
		if saved := int64(len(line) - out.Len()); err != nil || saved != weight.Saving {
			t.Fatalf("saved %d bytes, and promised %d: %v", saved, weight.Saving, err)
		}
	}
	return strings.TrimSuffix(strings.TrimPrefix(out.String(), `{"payload":`), "}\n")
}

func TestForms(t *testing.T) {
	fill := strings.NewReplacer("URL", "data:image/png;base64,"+strings.Repeat("A", 600_000), "BIG", strings.Repeat("B", 40_000))
	notes := regexp.MustCompile(`\[an image of \d+ bytes[^\]]*\]|B+\\n\[\d+ bytes of output[^\]]*\]\\nB+`)
	for before, want := range map[string]string{
		`[{"image_url":"URL","detail":"high","type":"input_image"}]`:     `[{"type":"input_text","text":"NOTE"}]`,
		`{"type":"image","image_url":"URL"}`:                             `{"type":"text","text":"NOTE","text_elements":[]}`,
		`{"type":"image","data":"BIG","mimeType":"image/png"}`:           `{"type":"text","text":"NOTE"}`,
		`{"type":"inputImage","imageUrl":"URL"}`:                         `{"type":"inputText","text":"NOTE"}`,
		`{"type":"ImageGeneration","result":"BIG","status":"done"}`:      `{"type":"ImageGeneration","result":"","status":"done"}`,
		`{"type":"image_generation_call","output":"BIG","result":"BIG"}`: `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"NOTE"}]}`,
		`{"type":"user_message","images":["URL","URL"]}`:                 `{"type":"user_message","images":["NOTE","NOTE"]}`,
		`{"stdout":"BIG","output":[{"text":"BIG"}]}`:                     `{"stdout":"NOTE","output":[{"text":"NOTE"}]}`,
		// What was said, thought or asked of a tool stays, and so does what is not understood.
		`{"content":[{"type":"input_text","text":"BIG"},{"type":"input_text","text":"URL"}]}`: "",
		`{"encrypted_content":"BIG","arguments":{"output":"BIG"}}`:                            "",
		`{"output":[{"type":"input_audio","audio_url":"URL"}]}`:                               "",
		`{"type":"input_image","image_url":"https://example.com/BIG"}`:                        "",
	} {
		got := slimmed(t, fill.Replace(before))
		if want == "" && got != fill.Replace(before) || want != "" && notes.ReplaceAllString(got, "NOTE") != want {
			t.Errorf("%s became %.200s", before, got)
		}
	}
}

func TestOutputsAreCutBetweenCharacters(t *testing.T) {
	alphabet := []string{`\\`, `\"`, `\n`, `\u00e9`, `\ud83d\ude00`, "é", "😀", "u", "a"}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for kinds := 1 + random.IntN(len(alphabet)); text.Len() < 2*hugeOutput; {
			text.WriteString(alphabet[random.IntN(kinds)])
		}
		payload := `{"output":"` + text.String() + `"}`
		var before, after struct{ Output string }
		if json.Unmarshal([]byte(payload), &before) != nil || json.Unmarshal([]byte(slimmed(t, payload)), &after) != nil {
			t.Fatalf("seed %d: not JSON", seed)
		}
		ends := regexp.MustCompile(`\n\[\d+ bytes[^\]]*\]\n`).Split(after.Output, -1)
		if len(ends) != 2 || !strings.HasPrefix(before.Output, ends[0]) || !strings.HasSuffix(before.Output, ends[1]) {
			t.Fatalf("seed %d: the ends are not those of the output", seed)
		}
	}
}
