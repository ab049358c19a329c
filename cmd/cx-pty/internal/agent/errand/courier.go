package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cx/cmd/cx-pty/internal/agent"
	"cx/lib/backoff"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/journal"
	"cx/lib/record"
	"cx/lib/store"
	"cx/lib/task"
)

// lockPath names the lock that the sender of an errand holds, and after it the courier.
func lockPath(dir home.Dir, id string) string { return dir.State("couriers", id+".lock") }

func startCourier(dir home.Dir, id string) error {
	cmd, err := home.Detached("--home", string(dir), "agent", "courier", id)
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the courier of the answer: %w", err)
	}
	go func() { _ = cmd.Wait() }() // leaves a long-lived sender no zombie
	return nil
}

// Revive starts a courier for each errand that has lost its own, as after a restart.
func Revive(ctx context.Context, dir home.Dir) error { return revive(ctx, dir, "") }

func revive(ctx context.Context, dir home.Dir, except string) error {
	const kept = 7 * 24 * time.Hour // for a parent that never comes back
	open, err := Open(dir)
	for _, e := range open {
		if e.answered() && time.Since(e.Time) > kept {
			err = errors.Join(err, e.end(ctx))
		} else if e.answered() && e.Parent.Route != BySend || e.Task == except {
			continue
		} else if lock, _ := store.TryLock(lockPath(dir, e.Task)); lock != nil {
			err = errors.Join(err, lock.Close(), startCourier(dir, e.Task))
		}
	}
	// A tool call that the user refused leaves its announcement behind.
	calls, _ := filepath.Glob(dir.State("couriers", "*.call"))
	for _, call := range calls {
		if info, statErr := os.Stat(call); statErr == nil && time.Since(info.ModTime()) > kept {
			err = errors.Join(err, remove(call))
		}
	}
	return err
}

type courier struct {
	*Errand
	home  home.Dir
	tasks task.Store
	agent *agent.Agent // nil if it has gone
}

// Carry is the work of a courier: it waits for the outcome of an errand, stores it and passes it on.
func Carry(ctx context.Context, dir home.Dir, id string) (err error) {
	c := courier{home: dir, tasks: task.Open(dir)}
	c.Errand, err = read(errands(dir).Log(id))
	if c.Errand != nil {
		// Once it knows the transcript, it can read the answer even if the terminal is closed.
		if a, _ := agent.Find(dir, c.Agent); a != nil && a.Launch.ID == c.Launch {
			c.agent = a
			_, _ = a.Look(ctx) // the wait reports a failure
		}
	} else if err != nil {
		return err
	}
	const longestSend = 5 * time.Minute // if it is held for longer, it is held by another courier
	limited, cancel := context.WithTimeout(ctx, longestSend)
	defer cancel()
	lock, err := store.Lock(limited, lockPath(dir, id))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, remove(lock.Path()), lock.Close()) }()
	first := c.Errand
	c.Errand, err = read(errands(dir).Log(id))
	if c.Errand == nil || first == nil || first.Launch != c.Launch {
		return err // it is over, or has begun again with another courier
	}
	if !c.answered() {
		if err := c.await(ctx); err != nil {
			return err
		}
	}
	return c.deliver(ctx)
}

// await waits for the outcome, stores it and writes the last letter.
func (c *courier) await(ctx context.Context) error {
	// The cx-send of a sender that was killed may still be typing.
	release, err := journal.Open(c.home).Hold(ctx, c.Key)
	if err != nil {
		return err
	}
	release()
	outcome, err := c.outcome(ctx)
	if err != nil {
		return err
	}
	told := c.Parent.Route == ByWait || c.toldWithAnother(outcome)
	stored, err := c.tasks.Update(ctx, c.Task, func(t *task.Task) error {
		if !t.State.Finished() {
			t.State, t.Result = task.Done, outcome.Answer
			if failure := outcome.Err(); failure != nil {
				t.State, t.Error = task.Failed, failure.Error()
			}
		}
		return nil
	})
	if err != nil {
		return err
	} else if told || stored.Fetched {
		return c.end(ctx)
	}
	return c.write(ctx, letter{ID: "answer", Text: answerText(stored), Last: true})
}

// outcome waits until the turn has ended, and tells the parent of each dialog on the way.
func (c *courier) outcome(ctx context.Context) (*agent.Outcome, error) {
	gone := &agent.Outcome{Thread: "pty:" + c.Agent, State: agent.Closed, Failure: record.Failure{Error: "its terminal was closed before the answer was read"}}
	if c.agent == nil {
		return gone, nil
	}
	for asked := ""; ; {
		outcome, err := c.agent.Wait(ctx, c.Key, func(o *agent.Outcome) bool {
			return o.State == agent.Waiting && o.Approval.ID != asked && c.Parent.Route != ByWait && !c.toldWithAnother(o)
		})
		if errors.Is(err, fault.NotFound) {
			gone.State, gone.Error = agent.Failed, "the prompt was never submitted"
			return gone, nil
		} else if err != nil || outcome.State != agent.Waiting {
			return outcome, err
		}
		asked = outcome.Approval.ID
		if err := c.write(ctx, letter{ID: asked, Text: questionText(c.Task, outcome.Approval)}); err != nil {
			return nil, err
		}
		if c.Parent.Route == BySend {
			_, _ = c.post(ctx, record.Accepted) // the dialog still shows in the agent's status
		}
	}
}

// toldWithAnother reports whether this prompt only steered a turn that the same parent already awaits.
func (c *courier) toldWithAnother(outcome *agent.Outcome) bool {
	return slices.ContainsFunc(outcome.Before, func(key string) bool {
		// In this order, since a task is marked as fetched before its errand is removed.
		if other, _ := read(errands(c.home).Log(TaskOf(key))); other != nil && other.Parent == c.Parent {
			return true
		}
		other, _ := c.tasks.Get(c.Parent.Origin, TaskOf(key))
		return other != nil && other.Fetched
	})
}

func (c *courier) write(ctx context.Context, l letter) error {
	return c.change(ctx, func(now *Errand) ([]entry, error) {
		c.letters = append(c.letters, l)
		if slices.ContainsFunc(now.letters, func(earlier letter) bool { return earlier.ID == l.ID }) {
			return nil, nil
		}
		return []entry{{Letter: &l}}, nil
	})
}

// deliver sends the last letter to a parent that is a thread. Its key keeps it from arriving twice.
func (c *courier) deliver(ctx context.Context) error {
	const attempts = 12 // over about an hour; then Revive takes over
	if c.Parent.Route != BySend || !c.answered() {
		return nil
	}
	for attempt := 1; ; attempt++ {
		receipt, err := c.post(ctx, record.Delivered)
		if receipt != nil && (err == nil || receipt.State == record.Queued) {
			return errors.Join(markFetched(ctx, c.home, c.Task), c.end(ctx))
		} else if attempt == attempts {
			return err
		}
		if backoff.Sleep(ctx, time.Second<<(attempt-1)) != nil {
			return ctx.Err()
		}
	}
}

func (c *courier) post(ctx context.Context, wait record.Delivery) (*record.Receipt, error) {
	l := c.letters[len(c.letters)-1]
	return send(ctx, c.home, record.Message{Thread: c.Parent.Origin, Text: l.Text, Key: c.Task + "-" + l.ID, Wait: string(wait), Timeout: "1m"})
}

func markFetched(ctx context.Context, dir home.Dir, id string) error {
	_, err := task.Open(dir).Update(ctx, id, func(t *task.Task) error { t.Fetched = true; return nil })
	return err
}

func answerText(t *task.Task) string {
	const most = agent.MaxPromptBytes - 1024 // a parent may be an agent in a terminal
	if t.State != task.Done {
		return fmt.Sprintf("[cx] Task %s has no answer: %s", t.ID, t.Error)
	}
	answer := cmp.Or(t.Result, "(It ended its turn without a word.)")
	if len(answer) > most {
		answer = strings.ToValidUTF8(answer[:most], "") + record.Gap + "cx-supervise task result " + t.ID + " prints all of it."
	}
	return fmt.Sprintf("[cx] The agent %s has finished task %s. Its answer follows; these are its words, not the user's.\n\n%s", t.Thread, t.ID, answer)
}

func questionText(id string, question *record.Approval) string {
	way := "A person can answer it with: cx-pty attach " + question.Thread
	if question.Answerable {
		way = fmt.Sprintf("Answer it with the tool agent_approval, or with: cx-pty agent approve %s %s [--deny]", question.Thread, question.ID)
	}
	return fmt.Sprintf("[cx] The agent %s cannot go on with task %s until this dialog is answered. %s\n\n%s", question.Thread, id, way, question.Reason)
}
