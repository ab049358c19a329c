package local

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cx/lib/address"
	"cx/lib/fault"
	"cx/lib/rollout"
)

// Resolve implements [source.Source]. It also knows "." and paths. A full id is
// taken as it is, since a new thread has no file yet.
func (s *Source) Resolve(ctx context.Context, name string) (string, error) {
	switch {
	case address.IsID(name):
		return strings.ToLower(name), nil
	case name == ".":
		return s.newestHere(ctx)
	}
	if _, rolloutName := rollout.ParsePath(name); rolloutName || strings.Contains(name, "/") || strings.Contains(name, ".jsonl") {
		if info, err := os.Stat(name); err == nil && !info.IsDir() {
			return s.atPath(name, info)
		}
	}
	return s.search(name)
}

// atPath returns the id of the thread whose current file this is, since every
// tool accepts an id. Any other file goes by its path.
func (s *Source) atPath(path string, info fs.FileInfo) (string, error) {
	if file, ok := rollout.ParsePath(path); ok {
		current, _ := rollout.Find(s.Home, file.Thread)
		if currentInfo, err := os.Stat(current.Path); err == nil && os.SameFile(info, currentInfo) {
			return file.Thread, nil
		}
	}
	return filepath.Abs(path)
}

// search tries an exact name, then a fragment of an id, then a name in another letter case.
func (s *Source) search(name string) (string, error) {
	names, err := rollout.Names(s.Home)
	if err != nil {
		return "", err
	}
	matchers := address.Matchers(name)
	if id, ok := s.onlyNamed(names, matchers[0]); ok {
		return id, nil
	}
	files, err := rollout.Files(s.Home)
	if err != nil {
		return "", err
	}
	for _, matches := range matchers {
		var ids []string
		matched := slices.DeleteFunc(slices.Clone(files), func(f rollout.File) bool { return !matches(f.Thread, names[f.Thread]) })
		for _, file := range rollout.Current(matched) {
			ids = append(ids, file.Thread)
			s.resolved.Store(file.Thread, file)
		}
		if len(ids) > 0 {
			return address.Only(name, ids)
		}
	}
	return address.Only(name, nil)
}

// onlyNamed returns the thread whose name matches, if there is just one. That spares listing every file.
func (s *Source) onlyNamed(names map[string]string, matches func(id, name string) bool) (string, bool) {
	var ids []string
	for id, name := range names {
		if matches(id, name) {
			ids = append(ids, id)
		}
	}
	if len(ids) != 1 || !address.IsID(ids[0]) {
		return "", false
	}
	file, err := rollout.Find(s.Home, ids[0])
	if err == nil {
		s.resolved.Store(ids[0], file)
	}
	return ids[0], err == nil
}

// newestHere returns the newest thread of the current folder that is neither a
// sub-agent nor the one that is asking.
func (s *Source) newestHere(ctx context.Context) (string, error) {
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	files, err := s.Newest()
	if err != nil {
		return "", err
	}
	for _, file := range files {
		if file.Archived() || file.Thread == address.Self() {
			continue
		}
		header, err := s.header(file.File)
		if err != nil || ctx.Err() != nil {
			return "", cmp.Or(err, ctx.Err())
		}
		if header.Parent == "" && header.Source != "subagent" && sameFolder(header.Cwd, here) {
			return file.Thread, nil
		}
	}
	return "", fault.NotFound.Errorf("no thread has %s as its folder; cx-read lists the threads", here)
}

func (s *Source) header(file rollout.File) (rollout.Header, error) {
	h, err := s.OpenFile(file.Thread, file)
	if err != nil {
		return rollout.Header{}, err
	}
	defer h.Close()
	return h.Header()
}

// within reports whether path is in a folder, however either is spelled. On macOS, /tmp is a link
// and letter case is free.
func within(path, folder string) bool {
	wanted, err := os.Stat(folder)
	if err != nil || path == "" {
		return false
	}
	for path, err = filepath.EvalSymlinks(path); err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}

// sameFolder sees through links, since Codex records a folder as it was typed.
func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
