package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/ident"
	"cx/lib/journal"
)

type instructionCommands struct {
	Send    instructionSend    `command:"send" description:"Send advice, perhaps in place of earlier advice"`
	Retract instructionRetract `command:"retract" description:"Tell the thread that advice no longer holds"`
	Expire  instructionExpire  `command:"expire" description:"Take advice off the list, without telling the thread"`
	Mark    instructionMark    `command:"mark" description:"Note what the thread made of advice"`
	List    instructionList    `command:"list" description:"List the advice that stands"`
}

// adviceFlags are the flags of the commands that send new advice.
type adviceFlags struct {
	sendFlags
	evidenceFlag
	checkpointFlag
	Supersedes string `long:"supersedes" unquote:"false" value-name:"KEY" description:"Replace this instruction"`
	Expires    string `long:"expires" value-name:"WHEN" description:"A duration, or a time with a zone, after which the advice no longer holds"`
}

// draft returns the instruction that the flags describe, without its key.
func (f *adviceFlags) draft(ctx context.Context, d *desk, text string) (i *instruction, err error) {
	i = &instruction{Text: text, Replaces: strings.TrimSpace(f.Supersedes)}
	if i.Expires, err = expiry(f.Expires); err != nil {
		return nil, err
	}
	if i.Proof, err = f.proof(ctx, d.tool, d.thread); err != nil {
		return nil, err
	}
	i.Evidence, err = gatherEvidence(ctx, d.tool, d.thread.Host, f.Evidence)
	return i, err
}

func expiry(when string) (time.Time, error) {
	when = strings.TrimSpace(when)
	if when == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339, strings.ToUpper(when))
	if after, notDuration := time.ParseDuration(strings.ToLower(when)); notDuration == nil {
		at, err = now().Add(after), nil
	}
	if err != nil || !at.After(now()) {
		return at, fault.Usage.Errorf("--expires %q is not in the future; give a duration such as 2h, or a time such as %s", when, time.Now().Add(time.Hour).Format(time.RFC3339))
	}
	return at.UTC(), nil
}

func newKey() string { return "i-" + ident.Random(12) }

type instructionSend struct {
	adviceFlags
	Key  string `long:"key" unquote:"false" value-name:"KEY" description:"Name the message, so that a retry cannot send it twice"`
	Args struct {
		Thread string `positional-arg-name:"THREAD" fan-out:"yes" required:"yes"`
		Text   string `positional-arg-name:"TEXT" required:"yes"`
	} `positional-args:"yes"`
}

func (c *instructionSend) Run(ctx context.Context, tool *cli.Tool) error {
	key := cmp.Or(strings.TrimSpace(c.Key), newKey())
	text, err := textArgument(tool, c.Args.Text)
	if err := cmp.Or(err, journal.CheckKey(key)); err != nil {
		return err
	}
	return atDesk(ctx, tool, c.Args.Thread, func(d *desk) error {
		i, err := c.draft(ctx, d, text)
		if err != nil {
			return err
		}
		i.Key = key
		return d.advise(ctx, i, c.sendFlags)
	})
}

type instructionRetract struct {
	sendFlags
	Reason string       `long:"reason" required:"yes" unquote:"false" value-name:"TEXT" description:"Why, for the thread to read"`
	Args   keyArguments `positional-args:"yes"`
}

func (c *instructionRetract) Run(ctx context.Context, tool *cli.Tool) error {
	if err := cmp.Or(tidy("--reason", &c.Reason, longestNote), tidy("KEY", &c.Args.Key, journal.MaxKeyBytes)); err != nil {
		return err
	}
	return atDesk(ctx, tool, c.Args.Thread, func(d *desk) error {
		return d.advise(ctx, &instruction{Key: newKey(), Text: c.Reason, Replaces: c.Args.Key, Retracts: true}, c.sendFlags)
	})
}

// editInstruction stores what edit makes of an instruction, and prints it.
func editInstruction(ctx context.Context, tool *cli.Tool, args keyArguments, edit func(*desk, *instruction) error) error {
	return atDesk(ctx, tool, args.Thread, func(d *desk) error {
		i, err := d.instruction(strings.TrimSpace(args.Key))
		if err != nil {
			return err
		}
		if err := edit(d, i); err != nil {
			return err
		}
		if err := d.putInstruction(ctx, *i); err != nil {
			return err
		}
		if err := d.assess(ctx, i); err != nil {
			return err
		}
		return tool.Out.Write(i)
	})
}

type instructionExpire struct {
	Args keyArguments `positional-args:"yes"`
}

func (c *instructionExpire) Run(ctx context.Context, tool *cli.Tool) error {
	return editInstruction(ctx, tool, c.Args, func(_ *desk, i *instruction) error {
		if !i.overdue() {
			i.Expires = now()
		}
		return nil
	})
}

type instructionMark struct {
	evidenceFlag
	checkpointFlag
	Note string `long:"note" unquote:"false" value-name:"TEXT" description:"What you saw"`
	Args struct {
		Thread string `positional-arg-name:"THREAD" fan-out:"yes" required:"yes"`
		Key    string `positional-arg-name:"KEY" required:"yes"`
		Mark   string `positional-arg-name:"acknowledged|applied|dismissed" required:"yes"`
	} `positional-args:"yes"`
}

func (c *instructionMark) Run(ctx context.Context, tool *cli.Tool) error {
	r := &response{Mark: gate.Normal(c.Args.Mark), Note: c.Note, Time: now()}
	if marks := []string{acknowledged, applied, dismissed}; !slices.Contains(marks, r.Mark) {
		return fault.Usage.Errorf("unknown mark %q; choose %s", c.Args.Mark, fault.Or(marks))
	} else if r.Mark == applied && len(c.Evidence) == 0 && c.Checkpoint == "" {
		return fault.Usage.Errorf("to mark advice as applied, show it with --evidence or --checkpoint")
	}
	return editInstruction(ctx, tool, keyArguments{c.Args.Thread, c.Args.Key}, func(d *desk, i *instruction) error {
		entries, err := deliveries(ctx, tool, i.Key)
		if err != nil {
			return err
		} else if entry := entries[i.Key]; r.Mark != dismissed && (entry == nil || !entry.Arrived()) {
			return fault.Refused.Errorf("message %s is %s, so the thread cannot have %s it", i.Key, stateOf(entry), r.Mark)
		}
		if r.Proof, err = c.proof(ctx, tool, d.thread); err != nil {
			return err
		}
		i.Response = r
		r.Evidence, err = gatherEvidence(ctx, tool, d.thread.Host, c.Evidence)
		return err
	})
}

type instructionList struct {
	listing
	Args threadArgument `positional-args:"yes"`
}

func (c *instructionList) Run(ctx context.Context, tool *cli.Tool) error {
	d, err := openDesk(ctx, tool, c.Args.Thread)
	if err != nil {
		return err
	}
	rows, err := firstPage(tool, c.page, rowsOf(ctx, c.listing, d.instructions, d.over))
	if err != nil {
		return err
	}
	if err := d.assess(ctx, rows...); err != nil {
		return err
	}
	return writeAll(tool, slices.DeleteFunc(rows, func(i *instruction) bool { return !c.All && i.State != stands && i.State != inDoubt }))
}
