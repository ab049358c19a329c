package local

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"cx/lib/home"
	"cx/lib/record"
	"cx/lib/rollout"
	"cx/lib/store"
)

// settled remembers which compressed files are idle. Most of an old home is
// compressed, and the end of such a file costs a pass over all of it; but it
// never changes. The cache lies outside the home, holds no thread text, and
// may be deleted at any time, so a failure to read or write it is of no account.
type settled struct {
	log   store.Log[settledFile]
	known func() map[settledKey]settledFile

	mu      sync.Mutex
	learned []settledFile
}

type settledKey struct {
	ID       string `json:"id"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

type settledFile struct {
	settledKey
	Cursor   string           `json:"cursor"`
	Turn     string           `json:"turn,omitempty"`
	LastTurn record.TurnState `json:"last_turn,omitempty"`
}

func newSettled(dir home.Dir) *settled {
	s := &settled{}
	if cache, err := os.UserCacheDir(); err == nil {
		s.log = store.Store[settledFile]{Dir: filepath.Join(cache, "cx", "idle"), Format: 1}.Log(string(dir))
	}
	s.known = sync.OnceValue(func() map[settledKey]settledFile {
		files, err := s.log.All()
		if err != nil {
			_ = os.Remove(s.log.Path)
		}
		known := make(map[settledKey]settledFile, len(files))
		for _, file := range files {
			known[file.settledKey] = file
		}
		return known
	})
	return s
}

// status returns what look returns for the file, but calls it only if it must.
func (s *settled) status(file rollout.Stamped, look func() (*record.Status, error)) (*record.Status, error) {
	if !file.Compressed() || s.log.Path == "" {
		return look()
	}
	key := settledKey{file.ID, file.Size, file.Modified}
	if known, ok := s.known()[key]; ok {
		place := record.Place{Thread: file.Thread, Turn: known.Turn, Cursor: known.Cursor}
		return &record.Status{Place: place, Status: record.Idle, LastTurn: known.LastTurn}, nil
	}
	status, err := look()
	if err == nil && status.Status == record.Idle {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.learned = append(s.learned, settledFile{key, status.Cursor, status.Turn, status.LastTurn})
	}
	return status, err
}

func (s *settled) save(ctx context.Context) {
	if len(s.learned) > 0 {
		_ = s.log.Note(ctx, func() ([]settledFile, error) { return s.learned, nil })
	}
}
