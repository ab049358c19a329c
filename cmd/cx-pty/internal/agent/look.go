package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"cx/cmd/cx-pty/internal/agent/harness"
	"cx/cmd/cx-pty/internal/agent/transcript"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/appserver"
	"cx/lib/attention"
	"cx/lib/fault"
	"cx/lib/record"
)

// A Snapshot is all that is known of an agent at one moment. It never changes.
type Snapshot struct {
	harness.Sight
	transcript.Conversation // of all its sessions, with the client's id on each message that cx typed
	Screen                  *terminal.Screen
	Session                 transcript.Session
	Closed                  bool              // the terminal is gone
	Question                *record.Approval  // the dialog, if there is one
	Request                 appserver.Message // the same, as Codex would ask it

	serial   int
	prompts  []*prompt // all that were submitted
	waiting  []*prompt // those that may still reach the model
	composed *prompt
	messages int
}

// Alive reports whether the harness runs.
func (s *Snapshot) Alive() bool { return s.Screen.Life == terminal.Running }

// Follows reports whether all in s is at least as recent as in another snapshot from the same handle.
func (s *Snapshot) Follows(other *Snapshot) bool {
	return s.serial > other.serial && (s.Screen.Version >= other.Screen.Version || !s.Alive())
}

// LastTurn returns the latest turn, or the zero turn.
func (s *Snapshot) LastTurn() (turn appserver.Turn) {
	if len(s.Turns) > 0 {
		turn = s.Turns[len(s.Turns)-1]
	}
	return turn
}

// OpenTurn returns the id of the turn that has not ended, if there is one.
func (s *Snapshot) OpenTurn() string {
	if last := s.LastTurn(); last.Status == appserver.InProgress {
		return last.ID
	}
	return ""
}

// Status returns what the agent is doing.
func (s *Snapshot) Status() record.Activity {
	switch {
	case s.Question != nil:
		return record.Waiting
	case s.OpenTurn() != "" && s.Alive():
		return record.Running
	case s.OpenTurn() != "":
		return record.Crashed
	case s.LastTurn().Status == appserver.Failed:
		return record.Failed
	}
	return record.Idle
}

// turnOf returns the turn that took the message with this id, or nil.
func (s *Snapshot) turnOf(id string) *appserver.Turn {
	for i := range slices.Backward(s.Turns) {
		if slices.ContainsFunc(s.Turns[i].Items, func(item appserver.Item) bool { return item.ClientID == id }) {
			return &s.Turns[i]
		}
	}
	return nil
}

// Submitted reports whether Enter may have been pressed on the message with this id.
func (s *Snapshot) Submitted(id string) bool {
	return slices.ContainsFunc(s.prompts, func(p *prompt) bool { return p.ID == id })
}

// Look returns the agent as it is now. If a turn has just ended, it waits for the transcript to show that.
func (a *Agent) Look(ctx context.Context) (*Snapshot, error) {
	return a.Until(ctx, func(s *Snapshot) bool { return !s.Lagging })
}

// Until returns the first snapshot that satisfies done, or the last one of a harness
// that has ended. With an error it returns the latest that it saw, if any.
func (a *Agent) Until(ctx context.Context, done func(*Snapshot) bool) (*Snapshot, error) {
	screen, err := a.Terminal.Screen(ctx)
	var latest *Snapshot
	for drawn := time.Now(); ; {
		var s *Snapshot
		if s, err = a.snapshot(ctx, screen, err); err != nil {
			return latest, cmp.Or(context.Cause(ctx), err)
		}
		if latest != nil && latest.Screen.Version != s.Screen.Version {
			drawn = time.Now()
		}
		latest = s
		if done(s) || !s.Alive() {
			return s, nil
		}
		screen, err = a.nextScreen(ctx, s, time.Since(drawn))
	}
}

// nextScreen waits until another look is worthwhile. A harness draws whenever it
// writes its transcript, give or take a moment, so the screen is the signal and
// looks grow rare as it stays still. That needs no watch on the harness's folders.
func (a *Agent) nextScreen(ctx context.Context, s *Snapshot, still time.Duration) (*terminal.Screen, error) {
	const shortest, whileBusy, longest = 3 * time.Millisecond, 250 * time.Millisecond, 2 * time.Second
	pause := min(max(still/4, shortest), longest)
	if s.Busy && s.OpenTurn() != "" && !s.Lagging { // the end of the turn will be drawn
		pause = max(pause, whileBusy)
	}
	limited, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	screen, err := a.Terminal.NextScreen(limited, s.Screen.Version)
	if err != nil && limited.Err() != nil {
		return s.Screen, ctx.Err()
	}
	return screen, err
}

// snapshot reads the transcripts after the screen, so that those of a harness that has ended are whole.
func (a *Agent) snapshot(ctx context.Context, screen *terminal.Screen, screenErr error) (*Snapshot, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.snapshots++
	s := &Snapshot{Screen: screen, serial: a.snapshots}
	if errors.Is(screenErr, fault.NotFound) || screenErr == nil && a.holder != "" && screen.ID != a.holder {
		s.Closed, s.Screen = true, &terminal.Screen{State: terminal.State{Life: terminal.Lost}}
	} else if screenErr != nil {
		return nil, screenErr
	} else if err := a.learnSession(ctx, screen); err != nil {
		return nil, err
	}
	var turns []appserver.Turn
	for _, session := range a.sessions {
		conversation, err := session.Read(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the transcript of %s: %w", a.Address(), err)
		}
		turns = append(turns, conversation.Turns...)
		if session.ID == a.session.ID {
			s.Conversation = conversation
		}
	}
	// A prompt is logged before it is submitted, so now the log holds all that the transcripts do.
	if !s.Closed {
		if err := a.fold(); err != nil {
			return nil, err
		}
	}
	s.Turns = a.history.label(a.ownTurns(turns), a.prompts)
	s.Session, s.prompts, s.composed = a.session, a.prompts, a.composed
	s.waiting, s.messages = a.history.waiting(a.prompts), a.history.messages
	s.Sight = harness.See(a.Harness, s.Screen)
	if s.Dialog != nil {
		a.ask(s)
	}
	return s, nil
}

func (a *Agent) learnSession(ctx context.Context, screen *terminal.Screen) error {
	a.holder = screen.ID
	if err := a.fold(); err != nil || a.session.ID != "" && !a.Harness.Traits().SessionInTitle {
		return err
	}
	session, known := a.Harness.Session(a.place(), screen)
	if !known || session.ID == a.session.ID {
		return nil
	}
	return cmp.Or(a.note(ctx, entry{Session: &session}), a.fold())
}

// ownTurns leaves out what a resumed session did before this launch, and puts the rest in order.
func (a *Agent) ownTurns(turns []appserver.Turn) []appserver.Turn {
	turns = slices.DeleteFunc(turns, func(turn appserver.Turn) bool { return turn.StartedAt < a.Launch.Time.Unix()-1 })
	if len(a.sessions) > 1 {
		slices.SortStableFunc(turns, func(x, y appserver.Turn) int { return cmp.Compare(x.StartedAt, y.StartedAt) })
	}
	return turns
}

// ask describes the dialog on the screen. Its id is the one that cx-watch derives from
// the request, and the same words get another once cx has typed at the agent.
func (a *Agent) ask(s *Snapshot) {
	serial := digest(fmt.Sprint(a.Launch.ID, len(a.prompts), a.answered, s.Dialog.Text))
	// The turn is left out: the transcript may show it later than the screen shows the dialog.
	params, _ := json.Marshal(appserver.ApprovalRequest{ThreadID: a.Terminal.Name, Command: s.Dialog.Command, Reason: s.Dialog.Text}) // plain strings
	s.Request = appserver.Message{ID: json.RawMessage(`"` + serial + `"`), Method: appserver.RequestCommandApproval, Params: params}
	request, _ := attention.Parse(s.Request)
	s.Question = &record.Approval{
		Place: record.Place{Thread: a.Address(), Turn: s.OpenTurn()},
		ID:    request.ID, Kind: request.Kind, Command: s.Dialog.Command, Reason: s.Dialog.Text, Answerable: s.Dialog.Answerable(),
	}
	if s.Dialog.Command == "" {
		s.Question.Kind = string(s.Dialog.Kind)
	}
}
