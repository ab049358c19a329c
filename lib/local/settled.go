package local

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cx/lib/home"
	"cx/lib/ident"
	"cx/lib/record"
	"cx/lib/rollout"
	"cx/lib/store"
)

// settled remembers which old files are idle. Most of a home is old, and the end
// of a compressed file costs a pass over all of it. The cache lies outside the home,
// holds only hashes, and may be deleted at any time, so a failure to read or write
// it is of no account. It is safe for concurrent use. Its zero value remembers nothing.
type settled struct {
	path  string
	old   int64 // a plain file that was last written before this time is not likely to change
	known func() map[mark]bool

	mu      sync.Mutex
	learned []mark
	costly  bool // some of that took a pass over a file
}

// A mark stands for a file as it was when it was found idle, and for a cursor at its end or none.
type mark [8]byte

func markOf(file rollout.Stamped, cursor string) (m mark) {
	hash := fnv.New64a()
	stamp := binary.AppendVarint(binary.AppendVarint(make([]byte, 0, 128), file.Size), file.Modified)
	hash.Write(append(append(stamp, file.ID...), cursor...))
	hash.Sum(m[:0])
	return m
}

func newSettled(dir home.Dir) *settled {
	const day, nameLength = 24 * time.Hour, 16
	s := &settled{old: time.Now().Add(-day).UnixNano()}
	if cache, err := os.UserCacheDir(); err == nil {
		s.path = filepath.Join(cache, "cx", "idle", ident.Digest(nameLength, string(dir)))
	}
	s.known = sync.OnceValue(func() map[mark]bool {
		data, _ := os.ReadFile(s.path)
		known := make(map[mark]bool, len(data)/len(mark{}))
		for ; len(data) >= len(mark{}); data = data[len(mark{}):] {
			known[mark(data)] = true
		}
		return known
	})
	return s
}

func (s *settled) covers(file rollout.Stamped) bool {
	return s.path != "" && (file.Compressed() || file.Modified < s.old)
}

// idle reports whether a file is known to be idle and, if a cursor is given, to end at that.
func (s *settled) idle(file rollout.Stamped, cursor string) bool {
	return s.covers(file) && s.known()[markOf(file, cursor)]
}

func (s *settled) learn(file rollout.Stamped, status *record.Status) {
	if status.Status != record.Idle || !s.covers(file) || s.idle(file, status.Cursor) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learned = append(s.learned, markOf(file, ""), markOf(file, status.Cursor))
	s.costly = s.costly || file.Compressed()
}

// save stores what was learned, if that is worth a write, for a home of so many threads.
func (s *settled) save(threads int) {
	const worthWriting, mostPerThread = 256, 8
	if !s.costly && len(s.learned) < worthWriting {
		return
	}
	marks := s.learned
	if known := s.known(); len(known) <= mostPerThread*threads { // else most are of files that have changed or gone
		marks = slices.AppendSeq(marks, maps.Keys(known))
	}
	data := make([]byte, 0, len(marks)*len(mark{}))
	for _, m := range marks {
		data = append(data, m[:]...)
	}
	_ = store.WriteFile(s.path, data)
}
