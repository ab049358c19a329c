package errand

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/notify"
	"cx/lib/store"
	"cx/lib/task"
)

// collect hands over the letters that are due in the errands that mine selects. Each is
// marked only once it has been handed over, under a lock that keeps other takers out.
// It reports how many errands there are, and how many had a letter.
func collect(ctx context.Context, dir home.Dir, mine func(*Errand) bool, hand func(text string) error) (open, handed int, err error) {
	all, _ := Open(dir) // another parent's damaged errand must not hold these up
	for _, e := range all {
		if !mine(e) {
			continue
		}
		open++
		if e.due() == nil {
			continue
		}
		err := e.change(ctx, func(now *Errand) ([]entry, error) {
			l := now.due()
			if l == nil {
				return nil, nil
			}
			if t, _ := task.Open(dir).Get(e.Parent.Origin, e.Task); t == nil || !t.Fetched {
				if err := hand(l.Text); err != nil {
					return nil, err
				}
				handed++
			}
			if l.Last {
				return nil, errors.Join(markFetched(ctx, dir, e.Task), remove(e.log.Path))
			}
			return []entry{{Taken: l.ID}}, nil
		})
		if err != nil {
			return open, handed, err
		}
	}
	return open, handed, nil
}

// receive waits for the next letters of the errands that mine selects, for as long as there are any.
func receive(ctx context.Context, dir home.Dir, mine func(*Errand) bool, out io.Writer) (got bool, err error) {
	hand := func(text string) error {
		_, err := fmt.Fprintf(out, "%s\n\n", text)
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changes := (<-chan struct{})(nil); ; {
		if open, handed, err := collect(ctx, dir, mine, hand); open == 0 || handed > 0 || err != nil {
			return handed > 0, err
		}
		if changes == nil { // most calls end before they need a watch
			if changes, err = notify.Changes(ctx, errands(dir).Dir); err != nil {
				return false, err
			}
			_ = Revive(ctx, dir) // as in collect
			continue
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// Receive waits for the next letter of a task and writes it, unless a hook delivers it first.
func Receive(ctx context.Context, dir home.Dir, id string, out io.Writer) error {
	got, err := receive(ctx, dir, func(e *Errand) bool { return e.Task == id }, out)
	if !got && err == nil {
		return fault.NotFound.Errorf("task %s has nothing left to deliver; if it had an answer, that has been given", id)
	}
	return err
}

// Claude is one session of Claude Code as a parent.
type Claude struct {
	Home    home.Dir
	Session string
}

func (c Claude) origin() string { return "claude:" + c.Session }

func callPath(dir home.Dir, call string) string { return dir.State("couriers", TaskOf(call)+".call") }

// Announce notes that the session is about to make the tool call with this id. An MCP
// server is told no more than that id, and its own environment goes stale on /clear.
func (c Claude) Announce(call string) error {
	path := callPath(c.Home, call)
	return errors.Join(os.MkdirAll(filepath.Dir(path), store.DirMode), os.WriteFile(path, []byte(c.origin()), store.FileMode))
}

// ClaudeParent returns who makes a tool call, if its hook has announced it.
func ClaudeParent(dir home.Dir, call string) (Parent, bool) {
	origin, err := os.ReadFile(callPath(dir, call))
	_ = remove(callPath(dir, call)) // Revive removes those that are left
	return Parent{Route: ByClaudeHook, Origin: string(origin)}, err == nil
}

// listenerPath lies among the errands, so that a listener wakes when it changes.
func (c Claude) listenerPath() string {
	return filepath.Join(errands(c.Home).Dir, TaskOf(c.Session)+".listener")
}

// Listen waits for the session's next letters and writes them. It ends without
// any when there is nothing to wait for, or when a later listener takes over.
func (c Claude) Listen(ctx context.Context, out io.Writer) (got bool, err error) {
	mine := func(e *Errand) bool { return e.Parent.Route == ByClaudeHook && e.Parent.Origin == c.origin() }
	if open, _ := Open(c.Home); !slices.ContainsFunc(open, mine) {
		return false, nil
	}
	token := rand.Text()
	if err := store.WriteFile(c.listenerPath(), []byte(token)); err != nil {
		return false, err
	}
	return receive(ctx, c.Home, func(e *Errand) bool {
		latest, _ := os.ReadFile(c.listenerPath()) // gone once the session has ended
		return string(latest) == token && mine(e)
	}, out)
}

// Hush ends the session's listener. Its answers wait until it is resumed.
func (c Claude) Hush() error { return remove(c.listenerPath()) }

// CursorOrigin is the origin of the tasks of Cursor, which names its conversation only after a call.
const CursorOrigin = "cursor"

// BindCursor gives a conversation of Cursor the errand whose receipt is in the result of a tool call.
func BindCursor(ctx context.Context, dir home.Dir, conversation, result string) error {
	found := regexp.MustCompile(`delivery_id[\\":\s]+(a-[0-9a-f]{16})`).FindStringSubmatch(result)
	if found == nil {
		return nil
	}
	e, err := read(errands(dir).Log(found[1]))
	if e == nil {
		return err
	}
	return e.change(ctx, func(now *Errand) ([]entry, error) {
		if now.conversation != "" || now.Parent.Route != ByCursorHook {
			return nil, nil
		}
		return []entry{{Conversation: conversation}}, nil
	})
}

// TakeForCursor returns the letters that are due for a conversation. It does not wait.
func TakeForCursor(ctx context.Context, dir home.Dir, conversation string) (string, error) {
	var texts []string
	_, _, err := collect(ctx, dir, func(e *Errand) bool { return conversation != "" && e.conversation == conversation }, func(text string) error {
		texts = append(texts, text)
		return nil
	})
	return strings.Join(texts, "\n\n"), err
}
