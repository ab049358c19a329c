package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/delivery"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/journal"
	"cx/lib/record"
	"cx/lib/task"
)

type taskCommands struct {
	Start  taskStart  `command:"start" description:"Bind a task, then give it to a thread as a turn of its own"`
	Result taskResult `command:"result" description:"Print a task with its result"`
	List   taskList   `command:"list" description:"List the tasks of an origin, newest first"`
	Bind   taskBind   `command:"bind" description:"Bind a task that some other program will do"`
	Finish taskFinish `command:"finish" description:"Store the outcome of a task from bind"`
}

type originFlag struct {
	Origin string `long:"origin" unquote:"false" value-name:"ORIGIN" description:"Who asks; by default the thread or the supervisor that runs this, or else user"`
}

type taskID struct {
	ID string `positional-arg-name:"TASK" required:"yes"`
}

// binding holds the flags of the commands that bind a task.
type binding struct {
	originFlag
	ID string `long:"id" unquote:"false" value-name:"TASK" description:"Name the task, so that a retry cannot start it twice"`
}

func (b binding) bind(ctx context.Context, tool *cli.Tool, t task.Task) (_ *task.Task, err error) {
	if t.Origin, err = task.Origin(b.Origin); err != nil {
		return nil, err
	}
	bound, _, err := task.Open(tool.Home).Bind(ctx, t)
	return bound, err
}

func (b binding) id() string { return cmp.Or(strings.TrimSpace(b.ID), task.NewID()) }

type taskBind struct {
	binding
	Args struct {
		Title string `positional-arg-name:"TITLE"`
	} `positional-args:"yes"`
}

func (c *taskBind) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := c.bind(ctx, tool, task.Task{ID: c.id(), Title: record.Preview(c.Args.Title)})
	if err != nil {
		return err
	}
	return tool.Out.Write(t)
}

type taskStart struct {
	binding
	BasedOn string `long:"based-on" value-name:"CURSOR" description:"Refuse if the user or another turn came after this cursor"`
	Mode    string `long:"mode" default:"turn" value-name:"MODE" description:"turn, queue or inbox"`
	New     bool   `long:"new" description:"Make a thread for the task, and take no THREAD"`
	record.NewThread
	Args struct {
		Words []string `positional-arg-name:"THREAD TEXT" required:"1"`
	} `positional-args:"yes"`
}

func (c *taskStart) message(ctx context.Context, tool *cli.Tool) (m *record.Message, err error) {
	words := c.Args.Words
	m = &record.Message{Mode: gate.Normal(c.Mode), BasedOn: c.BasedOn, New: c.New, NewThread: c.NewThread}
	switch {
	case !slices.Contains([]string{"turn", "queue", "inbox"}, m.Mode):
		// A steer would share its turn, and so its answer, with other requests.
		return nil, fault.Usage.Errorf("a task needs an answer of its own; choose --mode turn, queue or inbox")
	case c.New && len(words) == 1:
		m.Mode = ""
	case !c.New && len(words) == 2:
		thread, err := resolve(ctx, tool, words[0])
		if err != nil {
			return nil, err
		}
		m.Thread = thread.String()
	default:
		return nil, fault.Usage.Errorf("give THREAD and TEXT, or --new and TEXT")
	}
	m.Text, err = textArgument(tool, words[len(words)-1])
	return m, err
}

func (c *taskStart) Run(ctx context.Context, tool *cli.Tool) error {
	m, err := c.message(ctx, tool)
	if err != nil {
		return err
	}
	id := c.id()
	m.Key = "task:" + id
	if err := journal.CheckKey(m.Key); err != nil {
		return err
	}
	t, err := c.bind(ctx, tool, task.Task{ID: id, Key: m.Key, Thread: m.Thread, Title: record.Preview(cmp.Or(c.Name, m.Text))})
	if err != nil {
		return err
	} else if t.Key != m.Key {
		return fault.KeyInUse.Errorf("task %s was bound for other work; choose another --id", id)
	}
	receipt, failure := send(ctx, tool, m)
	if receipt == nil || errors.Is(failure, fault.KeyInUse) {
		return failure
	}
	applyReceipt(t, receipt)
	return cmp.Or(tool.Out.Write(t), failure)
}

// applyReceipt gives a task the status that its message's receipt proves.
func applyReceipt(t *task.Task, r *record.Receipt) {
	t.Thread, t.Result, t.Error = cmp.Or(r.Thread, t.Thread), r.Answer, ""
	switch {
	case r.State == record.NotSent || r.State == record.Dropped:
		t.State, t.Error = task.Failed, strings.TrimSuffix("the request did not arrive, and the same id sends it again: "+r.Reason, ": ")
	case r.State == record.Unproven:
		t.State, t.Error = task.Unknown, r.Reason
	case r.Outcome == journal.Crashed:
		t.State, t.Error = task.Unknown, "its turn never ended, because Codex crashed or was closed"
	case r.State == record.Delivered:
		t.State = task.Running
	case r.State != record.Answered:
		t.State = task.Accepted
	case r.Outcome == record.TurnFailed:
		t.State, t.Error = task.Failed, r.Reason
	case r.Outcome == record.TurnInterrupted:
		t.State = task.Cancelled
	default:
		t.State = task.Done
	}
}

// refreshTask follows the message of a task that has one and no stored outcome.
func refreshTask(ctx context.Context, courier *delivery.Courier, t *task.Task) error {
	if t.Key == "" || t.State.Finished() {
		return nil
	}
	entry, err := courier.Journal.Get(t.Key)
	if entry == nil {
		applyReceipt(t, &record.Receipt{State: record.NotSent})
		return err
	}
	if !entry.Settled() && entry.Route != journal.Inbox {
		if err := courier.Refresh(ctx, entry); err != nil {
			return err
		}
	}
	err = courier.Journal.LoadAnswers(entry)
	applyReceipt(t, entry.Receipt())
	return err
}

type taskResult struct {
	originFlag
	waitFlags
	Args taskID `positional-args:"yes"`
}

func (c *taskResult) Run(ctx context.Context, tool *cli.Tool) error {
	origin, err := task.Origin(c.Origin)
	if err != nil {
		return err
	}
	t, waitErr := c.await(ctx, tool, origin)
	if t == nil {
		return waitErr
	}
	if t.State.Finished() {
		if err := markFetched(ctx, tool, t); err != nil {
			return err
		}
	}
	if err := cmp.Or(tool.Out.Write(t), waitErr); err != nil {
		return err
	}
	switch t.State {
	case task.Failed, task.Cancelled:
		return fault.Failed.Errorf("task %s ended as %s: %s", t.ID, t.State, cmp.Or(t.Error, "no reason was given"))
	case task.Unknown:
		return fault.Unknown.Errorf("cannot tell how task %s ended: %s", t.ID, t.Error)
	}
	return nil
}

// await returns the task as it stands or, if asked, once it is no longer under way.
func (c *taskResult) await(ctx context.Context, tool *cli.Tool, origin string) (*task.Task, error) {
	courier, done := newCourier(tool)
	defer done()
	waiting, cancel := cli.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var stirs <-chan struct{}
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		t, err := task.Open(tool.Home).Get(origin, strings.TrimSpace(c.Args.ID))
		if err == nil {
			err = refreshTask(ctx, courier, t)
		}
		if err != nil {
			return nil, err
		} else if !c.waits() || t.State != task.Accepted && t.State != task.Running {
			return t, nil
		}
		if thread, err := address.Parse(tool.Home, t.Thread); err == nil && t.Key != "" && stirs == nil {
			stirs = courier.Stirs(waiting, thread)
		}
		select {
		case <-stirs:
		case <-time.After(pause):
		case <-waiting.Done():
			return t, context.Cause(waiting)
		}
	}
}

// markFetched notes that a task's origin has seen the outcome.
func markFetched(ctx context.Context, tool *cli.Tool, t *task.Task) error {
	t.Fetched = true
	_, err := task.Open(tool.Home).Update(ctx, t.ID, func(stored *task.Task) error {
		stored.Fetched = true
		return nil
	})
	return err
}

type taskList struct {
	originFlag
	page
}

func (c *taskList) Run(ctx context.Context, tool *cli.Tool) error {
	origin, err := task.Origin(c.Origin)
	if err != nil {
		return err
	}
	tasks, err := firstPage(tool, c.page, task.Open(tool.Home).List(origin))
	if err != nil {
		return err
	}
	courier, done := newCourier(tool)
	defer done()
	for _, t := range tasks {
		if err := refreshTask(ctx, courier, t); err != nil {
			t.State, t.Error = task.Unknown, err.Error()
			tool.Fail(t.Thread, err)
		}
		t.Result = ""
	}
	return writeAll(tool, tasks)
}

type taskFinish struct {
	State string `long:"state" default:"done" value-name:"STATE" description:"done, failed or cancelled"`
	Args  struct {
		ID   string `positional-arg-name:"TASK" required:"yes"`
		Text string `positional-arg-name:"TEXT" description:"The result or the error, or - for stdin"`
	} `positional-args:"yes"`
}

func (c *taskFinish) Run(ctx context.Context, tool *cli.Tool) (err error) {
	outcome := task.Task{ID: strings.TrimSpace(c.Args.ID), State: task.State(gate.Normal(c.State))}
	if !outcome.State.Finished() {
		return fault.Usage.Errorf("unknown --state %q; choose done, failed or cancelled", c.State)
	}
	if c.Args.Text != "" {
		if outcome.Result, err = textArgument(tool, c.Args.Text); err != nil {
			return err
		}
	}
	if outcome.State != task.Done {
		outcome.Result, outcome.Error = "", outcome.Result
	}
	_, err = task.Open(tool.Home).Update(ctx, outcome.ID, func(t *task.Task) error {
		if t.Key != "" || t.State.Finished() && (t.State != outcome.State || t.Result != outcome.Result || t.Error != outcome.Error) {
			return fault.Refused.Errorf("task %s has another outcome, or gets it from its thread", t.ID)
		}
		t.State, t.Result, t.Error = outcome.State, outcome.Result, outcome.Error
		return nil
	})
	if err != nil {
		return err
	}
	return tool.Out.Write(&outcome) // no more than the caller gave: it need not be the origin
}
