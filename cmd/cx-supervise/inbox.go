package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/journal"
	"cx/lib/notify"
	"cx/lib/record"
)

type inboxCommands struct {
	List   inboxList   `command:"list" description:"List the messages that are not acknowledged, and take none"`
	Take   inboxTake   `command:"take" description:"Print the new messages, and mark them as delivered"`
	Ack    inboxAck    `command:"ack" description:"Acknowledge a message, perhaps with an answer"`
	Reject inboxReject `command:"reject" description:"Turn a message down"`
}

// A letter is a message in an inbox.
type letter struct {
	Key    string          `json:"key"`
	Thread string          `json:"thread"`
	State  record.Delivery `json:"state"`
	Text   string          `json:"text"`
	Time   time.Time       `json:"time"`
}

// Type implements [record.Record].
func (*letter) Type() record.Type { return "inbox" }

// Show implements [display.Shower].
func (l *letter) Show(p *display.Printer) {
	p.Line(display.Dim.Of(display.Clock(l.Time)), display.Cyan.Of(l.Key), stateCell(l.State, record.Queued))
	p.Block("  ", display.Plain, l.Text)
}

func letterOf(e *journal.Entry) *letter { return &letter{e.Key, e.Thread, e.State, e.Text, e.Sent} }

// inboxOwner names an inbox, and how much to read of it.
type inboxOwner struct {
	page
	Args struct {
		Thread string `positional-arg-name:"THREAD" fan-out:"yes" description:"By default self"`
	} `positional-args:"yes"`
}

// letters returns the oldest messages that are wanted.
func (o *inboxOwner) letters(ctx context.Context, tool *cli.Tool, thread address.Address, wanted func(*journal.Entry) bool) ([]*journal.Entry, error) {
	held, err := journal.Open(tool.Home).Inbox(ctx, thread.String())
	if err != nil {
		return nil, err
	}
	return firstPage(tool, o.page, func(yield func(*journal.Entry, error) bool) {
		for _, entry := range held {
			if wanted(entry) && !yield(entry, nil) {
				return
			}
		}
	})
}

func (o *inboxOwner) thread(ctx context.Context, tool *cli.Tool) (address.Address, error) {
	return resolve(ctx, tool, cmp.Or(o.Args.Thread, "self"))
}

type inboxList struct{ inboxOwner }

func (c *inboxList) Run(ctx context.Context, tool *cli.Tool) error {
	thread, err := c.thread(ctx, tool)
	if err != nil {
		return err
	}
	held, err := c.letters(ctx, tool, thread, func(*journal.Entry) bool { return true })
	for _, entry := range held {
		if err := tool.Out.Write(letterOf(entry)); err != nil {
			return err
		}
	}
	return err
}

// waitFlags are the flags of every command that can wait for news.
type waitFlags struct {
	Wait    bool          `long:"wait" description:"Wait until there is something to print"`
	Timeout time.Duration `long:"timeout" value-name:"DURATION" description:"Wait, but at most this long"`
}

func (f waitFlags) waits() bool { return f.Wait || f.Timeout > 0 }

type inboxTake struct {
	inboxOwner
	waitFlags
}

func (c *inboxTake) Run(ctx context.Context, tool *cli.Tool) error {
	thread, err := c.thread(ctx, tool)
	if err != nil {
		return err
	}
	if took, err := c.take(ctx, tool, thread); took || err != nil || !c.waits() {
		return err
	}
	waiting, cancel := cli.WithTimeout(ctx, c.Timeout)
	defer cancel()
	changes, err := notify.Changes(waiting, journal.Open(tool.Home).FeedPath())
	if err != nil {
		return err
	}
	for {
		if took, err := c.take(ctx, tool, thread); took || err != nil {
			return err
		}
		select {
		case <-changes:
		case <-waiting.Done():
			return context.Cause(waiting)
		}
	}
}

// take marks each message before it prints it, so that only one reader gets it.
// One that a killed reader took stays in the list until it is acknowledged.
func (c *inboxTake) take(ctx context.Context, tool *cli.Tool, thread address.Address) (took bool, _ error) {
	held, err := c.letters(ctx, tool, thread, func(e *journal.Entry) bool { return e.State == record.Queued })
	for _, entry := range held {
		if _, ours, err := journal.Open(tool.Home).Take(ctx, entry.Key); err != nil {
			return took, err
		} else if !ours {
			continue
		}
		took, entry.State = true, record.Delivered
		if err := tool.Out.Emit(letterOf(entry)); err != nil {
			return took, err
		}
	}
	return took, err
}

type messageKey struct {
	Key string `positional-arg-name:"KEY" required:"yes"`
}

type inboxAck struct {
	Answer string     `long:"answer" unquote:"false" value-name:"TEXT" description:"The answer for the sender, or - for stdin"`
	Turn   string     `long:"turn" value-name:"ID" description:"The turn that dealt with the message"`
	Args   messageKey `positional-args:"yes"`
}

func (c *inboxAck) Run(ctx context.Context, tool *cli.Tool) (err error) {
	if c.Answer != "" {
		if c.Answer, err = textArgument(tool, c.Answer); err != nil {
			return err
		}
	}
	entry, err := journal.Open(tool.Home).Acknowledge(ctx, strings.TrimSpace(c.Args.Key), c.Answer, c.Turn)
	if err != nil {
		return err
	}
	return tool.Out.Write(entry.Receipt())
}

type inboxReject struct {
	Reason string     `long:"reason" required:"yes" unquote:"false" value-name:"TEXT" description:"Why, for the sender to read"`
	Args   messageKey `positional-args:"yes"`
}

func (c *inboxReject) Run(ctx context.Context, tool *cli.Tool) error {
	if err := tidy("--reason", &c.Reason, longestNote); err != nil {
		return err
	}
	entry, err := journal.Open(tool.Home).Reject(ctx, strings.TrimSpace(c.Args.Key), c.Reason)
	if err != nil {
		return err
	}
	return tool.Out.Write(entry.Receipt())
}
