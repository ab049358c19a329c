// Package mend checks, fixes and slims the threads of one Codex home, and undoes
// that. It knows what depends on a file: Codex's index, forks and reverts.
package mend

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"cx/cmd/cx-repair/internal/change"
	"cx/cmd/cx-repair/internal/index"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/parallel"
	"cx/lib/rollout"
)

// A Workshop works on the threads of one home. It is not safe for concurrent use.
type Workshop struct {
	home      home.Dir
	databases *index.Databases
	listener  Listener

	openList sync.Once
	said     map[string]bool
	finished []*change.Change
	pending  []*change.Change  // the unfinished changes; nil until they are loaded
	behind   []rollout.File    // those of which Codex has yet to read what a refit uncovered
	bases    map[string]string // for each file's id, the id of the file that it continues
}

// A Listener hears what the user should know besides the results.
type Listener interface {
	Notify(thread, text string)
	Fail(thread string, err error) // for a failure that does not stop the work
}

// New returns a workshop.
func New(dir home.Dir, listener Listener) *Workshop {
	return &Workshop{home: dir, databases: index.Of(dir), listener: listener, said: map[string]bool{}, bases: map[string]string{}}
}

// Close closes Codex's databases.
func (w *Workshop) Close() { w.databases.Close() }

// couldNotLook tells of a database that cannot be read, once. The files can be checked without it.
func (w *Workshop) couldNotLook(err error) {
	if !w.said[err.Error()] {
		w.said[err.Error()] = true
		w.listener.Fail("", fmt.Errorf("the files were checked without a database of Codex: %w; see cx-repair doctor", err))
	}
}

// A Target is a thread to work on.
type Target struct {
	Address string
	rollout.File
	// Insist refuses a live thread even if there turns out to be nothing to do.
	Insist bool

	parts []part // parents first
}

// A part is one file of a target.
type part struct {
	rollout.File
	current bool  // Codex would go on with this file
	stray   bool  // it is a copy that Codex knows nothing of
	limit   int64 // if it is another thread's, how much of it is inherited; else rollout.End
}

// In reports whether a change touched the target.
func (t Target) In(c *change.Change) bool { return c.Holds(t.File, t.stray()) }

func (t Target) stray() bool { return t.parts[0].stray }

// Target returns the thread whose history ends in a file, with all that it inherits.
func (w *Workshop) Target(address string, file rollout.File) (Target, error) {
	target := Target{Address: address, File: file, Insist: true}
	own, err := w.partOf(file)
	if err != nil {
		return target, err
	}
	target.File = own.File
	for next := own; !slices.ContainsFunc(target.parts, func(p part) bool { return p.Path == next.Path }); {
		target.parts = slices.Insert(target.parts, 0, next)
		header, _ := headerOf(next.File) // the survey will report what is wrong
		if header.Base == nil || next.stray {
			break
		}
		parent, err := rollout.FindID(w.home, header.Base.ID)
		if errors.Is(err, fault.NotFound) {
			break
		} else if err != nil {
			return target, err
		}
		if next, err = w.partOf(parent); err != nil {
			return target, err
		} else if parent.Thread != file.Thread {
			next.limit = header.Base.EndOffset
		}
	}
	return target, nil
}

func (w *Workshop) partOf(file rollout.File) (part, error) {
	p := part{File: file, current: true, stray: true, limit: rollout.End}
	if _, err := os.Stat(file.Path); err != nil || file.ID == "" {
		return p, err
	}
	known, err := rollout.FindID(w.home, file.ID)
	if errors.Is(err, fault.NotFound) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	if !home.SameFile(known.Path, file.Path) {
		return p, nil
	}
	current, err := rollout.Find(w.home, file.Thread)
	p.File, p.stray, p.current = known, false, current.ID == file.ID
	return p, err
}

// Targets returns every thread of the home, each with its own files only.
func (w *Workshop) Targets() ([]Target, error) {
	files, err := w.files()
	if err != nil {
		return nil, err
	}
	var targets []Target
	for _, file := range files {
		if len(targets) == 0 || targets[len(targets)-1].Thread != file.Thread {
			targets = append(targets, Target{Address: file.Thread})
		}
		t := &targets[len(targets)-1]
		if len(t.parts) > 0 {
			t.parts[len(t.parts)-1].current = false
		}
		t.File, t.parts = file, append(t.parts, part{File: file, current: true, limit: rollout.End})
	}
	return targets, nil
}

// files returns one copy of each file of the home, by thread, and each thread's current file last.
func (w *Workshop) files() ([]rollout.File, error) {
	files, err := rollout.Files(w.home)
	slices.SortFunc(files, func(a, b rollout.File) int {
		switch {
		case a.Thread != b.Thread:
			return cmp.Compare(b.Thread, a.Thread)
		case a.Supersedes(b):
			return -1
		case b.Supersedes(a):
			return 1
		}
		return 0
	})
	files = slices.CompactFunc(files, func(a, b rollout.File) bool { return a.ID == b.ID })
	slices.Reverse(files)
	return files, err
}

// forks returns the files that continue a file: those of its forks and its reverts.
func (w *Workshop) forks(id string) ([]rollout.File, error) {
	files, err := w.readBases()
	return slices.DeleteFunc(files, func(f rollout.File) bool { return w.bases[f.ID] != id }), err
}

// possibleForks is forks, with the younger files whose first line does not say what they continue.
func (w *Workshop) possibleForks(id string) ([]rollout.File, error) {
	files, err := w.readBases()
	return slices.DeleteFunc(files, func(f rollout.File) bool {
		if base, read := w.bases[f.ID]; read {
			return base != id
		}
		_, timed := rollout.Born(f.ID) // the ids of the versions that link files begin with their time
		return !timed || f.ID <= id
	}), err
}

// readBases returns the files of the home, and reads each one's header once.
func (w *Workshop) readBases() ([]rollout.File, error) {
	files, err := w.files()
	if err != nil {
		return nil, err
	}
	type reading struct {
		id     string
		header rollout.Header
		err    error
	}
	unread := slices.DeleteFunc(slices.Clone(files), func(f rollout.File) bool { _, read := w.bases[f.ID]; return read })
	for r := range parallel.Map(unread, func(f rollout.File) reading {
		header, err := headerOf(f)
		return reading{f.ID, header, err}
	}) {
		if _, system := errors.AsType[*fs.PathError](r.err); system {
			return nil, r.err // it could be a fork
		} else if r.header.Base != nil {
			w.bases[r.id] = r.header.Base.ID
		} else if r.header.Found {
			w.bases[r.id] = ""
		}
	}
	return files, nil
}

func headerOf(file rollout.File) (rollout.Header, error) {
	content, err := rollout.Open(file)
	if err != nil {
		return rollout.Header{}, err
	}
	defer content.Close()
	return content.Header()
}

// Locate returns the home in which a file lies, even if it was named through a link.
// A file that lies in none keeps its backups in the usual one.
func Locate(file rollout.File, usual home.Dir) (rollout.File, home.Dir) {
	path, err := filepath.EvalSymlinks(file.Path)
	if err != nil {
		return file, usual
	}
	linked, _ := rollout.ParsePath(path)
	if known, err := rollout.FindID(usual, linked.ID); err == nil && home.SameFile(known.Path, path) {
		return known, usual
	}
	for _, candidate := range []rollout.File{file, linked} {
		if dir, inHome := candidate.Home(); inHome && candidate.ID != "" {
			return candidate, dir
		}
	}
	return linked, usual
}
