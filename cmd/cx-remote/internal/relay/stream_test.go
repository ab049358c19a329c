package relay

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func frame(kind string, sequence int, rest string) string {
	return fmt.Sprintf(`{"type":%q,"client_id":"c","env_id":"e","stream_id":"s","seq_id":%d%s}`, kind, sequence, rest)
}

func whole(sequence int, message string) string {
	return frame("server_message", sequence, `,"message":`+message)
}

func piece(sequence, segment, segments, size int, text string) string {
	return frame("server_message_chunk", sequence, fmt.Sprintf(`,"segment_id":%d,"segment_count":%d,"message_size_bytes":%d,"message_chunk_base64":%q`,
		segment, segments, size, base64.StdEncoding.EncodeToString([]byte(text))))
}

// play returns the messages that frames make, and then any error.
func play(frames []string) (got string) {
	s := &stream{client: "c", environment: "e", id: "s"}
	for _, frame := range frames {
		message, err := s.accept([]byte(frame))
		if got += string(message); err != nil {
			return got + "!" + err.Error()
		}
	}
	return got
}

func TestFrames(t *testing.T) {
	for want, frames := range map[string][]string{
		"12":                                    {whole(7, "1"), frame("ack", 0, ""), whole(7, "1"), frame("pong", 8, `,"status":"active"`), whole(9, "2")},
		"[12]3":                                 {piece(1, 0, 2, 4, "[1"), piece(1, 0, 2, 4, "[1"), piece(1, 1, 2, 4, "2]"), piece(1, 1, 2, 4, "2]"), whole(2, "3")},
		"1!the relay sent a gap":                {whole(1, "1"), whole(3, "3")},
		"!the relay sent a piece out of order":  {piece(1, 1, 2, 4, "2]")},
		"!the relay sent a frame in the middle": {piece(1, 0, 2, 4, "[1"), whole(1, "1")},
		"!the relay sent pieces that do not add up":  {piece(1, 0, 2, 5, "[1"), piece(1, 1, 2, 5, "2]")},
		"!the relay sent a message of an impossible": {piece(1, 0, 2000, 4, "[1")},
		"!the relay sent a frame of an unknown kind": {frame("news", 1, "")},
		"!the relay sent a frame that is meant for":  {strings.Replace(whole(1, "1"), `"c"`, `"d"`, 1)},
		"!the relay sent a frame from another host":  {strings.Replace(whole(1, "1"), `"env_id":"e",`, "", 1)},
		"!the host has closed the stream":            {frame("pong", 1, `,"status":"unknown"`)},
	} {
		if got := play(frames); got != want && (!strings.Contains(want, "!") || !strings.HasPrefix(got, want)) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(piece(1, 0, 2, 4, "[1") + "\n" + piece(1, 1, 2, 4, "2]") + "\n" + whole(2, "3"))
	f.Fuzz(func(t *testing.T, text string) {
		var doubled []string
		for frame := range strings.SplitSeq(text, "\n") {
			doubled = append(doubled, frame, frame)
		}
		if once, twice := play(strings.Split(text, "\n")), play(doubled); once != twice {
			t.Errorf("%q, but %q when each frame comes twice", once, twice)
		}
	})
}

func TestIdentityHash(t *testing.T) {
	got := identity{"ecdsa_p256_sha256", "key_1", "os_protected_nonextractable", []byte("ABC")}.hash()
	if want := "3EYS27FvmD35POw4KonZnNWYx5U31_Eye2u5q1SjN58"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
