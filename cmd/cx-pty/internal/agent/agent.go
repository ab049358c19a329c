// Package agent drives an agent program in a terminal, with one contract for every harness.
//
// What happened comes from the harness's transcript. The screen only tells what
// may be typed now. No process watches over an agent: each caller folds the
// agent's log and transcripts, and callers that type take turns.
package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cx/cmd/cx-pty/internal/agent/harness"
	"cx/cmd/cx-pty/internal/agent/transcript"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/store"
)

// ErrNoAgent is the kind of error for a terminal in which cx launched no agent.
var ErrNoAgent = fault.Kind{Code: "no_agent", Exit: fault.ExitFailed}

// Launch is how an agent was started.
type Launch struct {
	ID      string    `json:"id"`
	Key     string    `json:"key,omitempty"`
	Harness string    `json:"harness"`
	Cwd     string    `json:"cwd"`
	Folder  string    `json:"folder"`
	Time    time.Time `json:"time"`
	harness.Options
}

// An entry is one line of an agent's log, with one field set. The log need not
// survive a power cut, since the agent does not.
type entry struct {
	Launch    *Launch             `json:"launch,omitempty"`
	Session   *transcript.Session `json:"session,omitempty"`   // the harness is now in this one
	Composed  *prompt             `json:"composed,omitempty"`  // written before it is pasted
	Submitted *prompt             `json:"submitted,omitempty"` // written before Enter is pressed
	Answered  string              `json:"answered,omitempty"`  // the id of a dialog
}

// An Agent is a handle on an agent. It is safe for concurrent use.
type Agent struct {
	Terminal *terminal.Terminal
	Harness  harness.Harness
	Launch   Launch

	home home.Dir
	log  store.Log[entry]

	mu        sync.Mutex
	offset    int64  // of the log
	holder    string // tells this terminal from a later one of its name
	session   transcript.Session
	sessions  []followed
	composed  *prompt
	prompts   []*prompt // those that were submitted
	answered  int
	history   history
	snapshots int
}

type followed struct {
	transcript.Session
	transcript.Reader
}

func logOf(t *terminal.Terminal) store.Log[entry] {
	return store.Log[entry]{Path: filepath.Join(t.Dir, "agent.ndjson"), Format: 1}
}

// Find returns the agent in the terminal with this name or address.
func Find(dir home.Dir, name string) (*Agent, error) {
	t, err := terminal.Find(dir, name)
	if err != nil {
		return nil, err
	}
	return In(dir, t)
}

// In returns the agent in a terminal, or an [ErrNoAgent].
func In(dir home.Dir, t *terminal.Terminal) (*Agent, error) {
	a := &Agent{Terminal: t, home: dir, log: logOf(t)}
	if err := a.fold(); err != nil {
		return nil, err
	}
	if a.Harness == nil {
		return nil, ErrNoAgent.Errorf("terminal %s holds no agent; start one with cx-pty agent launch", t.Name)
	}
	return a, nil
}

// Address returns the name by which every tool knows the agent.
func (a *Agent) Address() string { return a.Terminal.Address() }

func (a *Agent) place() harness.Place {
	return harness.Place{Home: a.home, Cwd: a.Launch.Cwd, Terminal: a.Terminal, Launch: a.Launch.ID, Folder: a.Launch.Folder}
}

// fold takes in what was added to the log.
func (a *Agent) fold() error {
	if info, err := os.Stat(a.log.Path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == a.offset {
		return nil
	}
	entries, next, err := a.log.From(a.offset)
	if err != nil {
		return err
	}
	a.offset = next
	for _, e := range entries {
		switch {
		case e.Launch != nil:
			a.Launch = *e.Launch
			if a.Harness, err = harness.Named(e.Launch.Harness); err != nil {
				return err
			}
		case e.Session != nil:
			a.session = *e.Session
			if !slices.ContainsFunc(a.sessions, func(f followed) bool { return f.ID == a.session.ID }) {
				a.sessions = append(a.sessions, followed{a.session, a.Harness.Open(a.place(), a.session)})
			}
		case e.Composed != nil:
			a.composed = e.Composed
		case e.Submitted != nil:
			a.prompts = append(a.prompts, e.Submitted)
		case e.Answered != "":
			a.answered++
		}
	}
	return nil
}

func (a *Agent) note(ctx context.Context, e entry) error {
	// To write would make the folder of a closed terminal again.
	if _, err := terminal.Find(a.home, a.Terminal.Name); err != nil {
		return err
	}
	return a.log.Note(ctx, func() ([]entry, error) { return []entry{e}, nil })
}

// typing calls do while nobody else can type at the agent.
func (a *Agent) typing(ctx context.Context, do func(harness.Console) error) error {
	return a.Terminal.Exclusive(ctx, func(t *terminal.Terminal) error {
		return do(harness.Console{Harness: a.Harness, Terminal: t})
	})
}
