package agent

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"cx/cmd/cx-pty/internal/agent/harness"
	"cx/cmd/cx-pty/internal/agent/transcript"
	"cx/lib/store"
)

// Entered notes that a hook has told which session the harness is now in.
func (a *Agent) Entered(ctx context.Context, session transcript.Session) error {
	return a.note(ctx, entry{Session: &session})
}

func (a *Agent) stopPath() string { return filepath.Join(a.Terminal.Dir, harness.StopFile) }

// Stopping keeps the input of the Stop hook, and holds up the end of the turn while a prompt is being typed.
func (a *Agent) Stopping(ctx context.Context, input []byte) error {
	defer a.holdStop(ctx)()
	// A reader takes half of it for none, and it means nothing after a power cut.
	return os.WriteFile(a.stopPath(), input, store.FileMode)
}

// holdStop makes the Stop hook and a sender take turns. Neither waits for long, since only the order of prompts is at stake.
func (a *Agent) holdStop(ctx context.Context) (release func()) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock, err := store.Lock(ctx, a.stopPath())
	if err != nil {
		return func() {}
	}
	return func() { lock.Close() }
}

// keepOrder sees to it that a prompt which is submitted before release is called overtakes no other.
//
// Claude Code is idle for a moment between the end of a turn and taking the prompts that waited
// for it, and a prompt that comes just then goes first. So a turn that has not reached its
// Stop hook is kept from ending, and one that has is given time to take those prompts.
func (a *Agent) keepOrder(ctx context.Context) (release func()) {
	const patience = 5 * time.Second // for the user's own Stop hooks, which may also make the turn go on
	safe := func(s *Snapshot) bool { return len(s.waiting) == 0 || !s.current.Ending || s.Dialog != nil }
	if !a.Harness.Traits().StopHook {
		return func() {}
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		s, err := a.Until(limited, safe)
		if err != nil || len(s.waiting) == 0 || !s.Alive() {
			return func() {} // the next look reports a failure
		}
		release = a.holdStop(ctx)
		if s, err = a.glance(ctx); err != nil || safe(s) {
			return release
		}
		release()
	}
}
