package rollout

import (
	"errors"
	"io/fs"

	"cx/lib/home"
)

// Names returns the names of threads by id. If ids are given, it looks for no others.
func Names(dir home.Dir, ids ...string) (map[string]string, error) {
	names := make(map[string]string, len(ids))
	index, err := Open(File{Path: dir.Path("session_index.jsonl")})
	if errors.Is(err, fs.ErrNotExist) {
		return names, nil
	} else if err != nil {
		return nil, err
	}
	defer index.Close()
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	// The last line for an id wins, so the search can stop early from the end.
	for entry, err := range Parsed(index.LinesBackward(0, End)) {
		if err != nil {
			return nil, err
		}
		id := entry.Top.View("id")
		if _, seen := names[string(id)]; seen || len(ids) > 0 && !wanted[string(id)] {
			continue
		}
		if name := entry.Top.Get("thread_name"); name.IsText() {
			names[string(id)] = name.Text()
		}
		if len(ids) > 0 && len(names) == len(wanted) {
			break
		}
	}
	return names, nil
}
