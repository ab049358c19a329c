package outlog

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"
)

func TestReadGivesTheLatestBytesAndCountsTheRest(t *testing.T) {
	const segment = 64
	log, random := Log{t.TempDir(), segment}, rand.New(rand.NewPCG(1, 2))
	writer := log.Writer()
	var stream []byte
	for range 300 {
		piece := make([]byte, random.IntN(3*segment))
		for i := range piece {
			piece[i] = byte(1 + random.IntN(255))
		}
		stream = append(stream, piece...)
		if err := writer.Append(piece); err != nil {
			t.Fatal(err)
		}
		end := int64(len(stream))
		to := max(end-random.Int64N(2*segment), 0)
		from := max(to-random.Int64N(4*segment), 0)
		data, lost, err := log.Read(from, to)
		if err != nil || !bytes.Equal(data, stream[from+lost:to]) || lost > 0 && from+lost > end-segment {
			t.Fatalf("%d to %d of %d: %d bytes, %d lost, %v", from, to, end, len(data), lost, err)
		}
		scanned := []byte{}
		err = log.Scan(from, to, func(offset int64, piece []byte) {
			if !bytes.Equal(piece, stream[offset:][:len(piece)]) {
				t.Fatalf("the piece at %d is misplaced", offset)
			}
			scanned = append(scanned, piece...)
		})
		if err != nil || !bytes.Equal(scanned, data) {
			t.Fatalf("%d to %d: scanned %d bytes of %d, %v", from, to, len(scanned), len(data), err)
		}
		if files, _ := os.ReadDir(log.dir); len(files) > keptSegments || log.End() != end {
			t.Fatalf("%d files that end at %d, after %d bytes", len(files), log.End(), end)
		}
	}
}

func TestOffsetsSurviveAFailedWrite(t *testing.T) {
	log := In(t.TempDir() + "/later")
	writer := log.Writer()
	if writer.Append([]byte("gone")) == nil {
		t.Fatal("wrote into a missing folder")
	}
	if err := os.Mkdir(log.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := writer.Append([]byte("kept")); err != nil {
		t.Fatal(err)
	}
	if data, _, err := log.Read(4, 8); string(data) != "kept" {
		t.Errorf("got %q, %v", data, err)
	}
}
