package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"cx/lib/delivery"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/journal"
	"cx/lib/record"
)

var notReplaceable = fault.Kind{Code: "not_replaceable", Exit: fault.ExitRefused}

type standing string

const (
	stands     standing = "active"
	inDoubt    standing = "pending" // whether it arrived is unknown
	neverSent  standing = "not_sent"
	lapsed     standing = "expired"
	superseded standing = "superseded"
	retracted  standing = "retracted"
	withdrawal standing = "withdrawal" // the message that retracts another
)

// The responses that an instruction can be marked with.
const (
	acknowledged = "acknowledged"
	applied      = "applied"
	dismissed    = "dismissed"
)

// An instruction is a message with what was said about it. Its state and its
// state of delivery are never stored: they follow from the journal.
type instruction struct {
	Key        string          `json:"key"`
	Thread     string          `json:"thread"`
	State      standing        `json:"state,omitempty"`
	Delivery   record.Delivery `json:"delivery,omitempty"`
	Text       string          `json:"text"`
	Kind       string          `json:"kind,omitempty"`
	Supervisor string          `json:"supervisor,omitempty"`
	Finding    string          `json:"finding,omitempty"`
	Evidence   []evidence      `json:"evidence,omitempty"`
	Proof      *proof          `json:"proof,omitempty"`
	Expires    time.Time       `json:"expires,omitzero"`
	Replaces   string          `json:"replaces,omitempty"`
	Retracts   bool            `json:"retracts,omitempty"`    // it only withdraws what it replaces
	ReplacedBy string          `json:"replaced_by,omitempty"` // counts once that message is accepted
	Response   *response       `json:"response,omitempty"`
	Time       time.Time       `json:"time"`
}

// A response is what the thread made of an instruction, in the word of whoever marked it.
type response struct {
	Mark     string     `json:"mark"`
	Note     string     `json:"note,omitempty"`
	Evidence []evidence `json:"evidence,omitempty"`
	Proof    *proof     `json:"proof,omitempty"`
	Time     time.Time  `json:"time"`
}

func (r *response) mark() string {
	if r == nil {
		return ""
	}
	return r.Mark
}

// Type implements [record.Record].
func (*instruction) Type() record.Type { return "instruction" }

// Show implements [display.Shower].
func (i *instruction) Show(p *display.Printer) {
	p.Row([]string{"KEY", "STATE", "DELIVERY", "RESPONSE", "TIME", "TEXT"},
		display.Cyan.Of(i.Key), stateCell(i.State, stands, inDoubt, neverSent), display.Plain.Of(string(i.Delivery)),
		display.Plain.Of(i.Response.mark()), display.Plain.Of(display.Ago(i.Time)), display.Plain.Of(record.Preview(i.Text)))
}

// instruction returns the instruction with a key. Any message that cx-send gave
// to the thread can be taken as one.
func (d *desk) instruction(key string) (*instruction, error) {
	if i, err := d.instructions.Get(key); i != nil || err != nil {
		return i, err
	}
	entry, err := journal.Open(d.tool.Home).Get(key)
	if err != nil {
		return nil, err
	} else if entry == nil || entry.Thread != d.thread.String() {
		return nil, fault.NotFound.Errorf("the thread has no message with the key %q; cx-supervise instruction list shows the keys", key)
	}
	return &instruction{Key: key, Thread: entry.Thread, Text: entry.Preview, Time: entry.Created}, nil
}

// assess works out how instructions stand.
func (d *desk) assess(ctx context.Context, all ...*instruction) error {
	var keys []string
	for _, i := range all {
		keys = append(keys, i.Key, i.ReplacedBy)
	}
	entries, err := deliveries(ctx, d.tool, keys...)
	if err != nil {
		return err
	}
	for _, i := range all {
		if lost(entries[i.ReplacedBy]) {
			i.ReplacedBy = ""
		}
		i.Delivery = stateOf(entries[i.Key])
		if i.State, err = d.standingOf(i, entries); err != nil {
			return err
		}
	}
	return nil
}

func (d *desk) standingOf(i *instruction, entries map[string]*journal.Entry) (standing, error) {
	switch {
	case lost(entries[i.Key]):
		return neverSent, nil
	case i.Delivery == record.Unproven:
		return inDoubt, nil
	case i.Retracts:
		return withdrawal, nil
	case i.ReplacedBy != "" && entries[i.ReplacedBy].State != record.Unproven:
		successor, err := d.instructions.Get(i.ReplacedBy)
		if successor != nil && successor.Retracts {
			return retracted, nil
		}
		return superseded, err
	case i.overdue():
		return lapsed, nil
	}
	return stands, nil
}

func (i *instruction) overdue() bool { return !i.Expires.IsZero() && !now().Before(i.Expires) }

// over reports whether an instruction will never stand again, by the journal as it is.
func (d *desk) over(i *instruction) (bool, error) {
	if over := i.overdue() || i.Retracts || i.Response.mark() == dismissed; over || i.ReplacedBy == "" {
		return over, nil
	}
	successor, err := journal.Open(d.tool.Home).Get(i.ReplacedBy)
	return successor != nil && successor.Arrived(), err
}

func (d *desk) putInstruction(ctx context.Context, i instruction) error {
	i.State, i.Delivery = "", ""
	return d.instructions.Put(ctx, i.Key, &i)
}

// sendFlags are the flags of every command that sends advice.
type sendFlags struct {
	BasedOn string `long:"based-on" value-name:"CURSOR" description:"Refuse if the user or another turn came after this cursor"`
	Kind    string `long:"kind" value-name:"KIND" description:"review (the default), hypothesis, suggestion or decision"`
	From    string `long:"from" unquote:"false" value-name:"NAME" description:"Tell the thread who is speaking, if that is no supervisor"`
	Mode    string `long:"mode" value-name:"MODE" description:"As for cx-send; without it, a supervisor reaches only a running turn"`
}

// advise stores an instruction and sends it, under the lines of its subject.
// Each record is written before the message leaves, and counts only once the
// journal holds that message.
func (d *desk) advise(ctx context.Context, i *instruction, flags sendFlags, subject ...string) error {
	message := &record.Message{
		Thread: d.thread.String(), Key: i.Key, BasedOn: flags.BasedOn, From: flags.From,
		Kind: cmp.Or(gate.Normal(flags.Kind), gate.Kinds[0]), Mode: flags.Mode,
	}
	if gate.Self() != "" && flags.Mode == "" {
		if err := d.mustBeRunning(ctx); err != nil {
			return err
		}
	}
	i.Thread, i.Kind, i.Supervisor, i.Time = message.Thread, message.Kind, gate.Self(), now()
	replaced, err := d.replace(ctx, i)
	if err != nil {
		return err
	}
	if err := d.file(ctx, i); err != nil {
		return err
	}
	message.Text = strings.TrimSpace(strings.Join(append(subject, i.references(replaced)...), "\n") + "\n\n" + i.Text)
	receipt, failure := send(ctx, d.tool, message)
	if entry, err := journal.Open(d.tool.Home).Get(i.Key); entry == nil && err == nil {
		i.Expires = now() // it was refused, and should not crowd the list
		failure = cmp.Or(failure, d.putInstruction(ctx, *i))
	}
	if receipt == nil {
		return failure
	}
	return cmp.Or(d.tool.Out.Write(receipt), failure)
}

// mustBeRunning keeps a supervisor's advice from setting a thread going. The mode
// steer would not do, since only the queue reaches a turn that another process runs.
func (d *desk) mustBeRunning(ctx context.Context) error {
	if running, err := turnRunning(ctx, d.tool, d.thread.String()); running || err != nil {
		return err
	}
	self, err := gate.Load(d.tool.Home, gate.Self())
	if err != nil {
		return err
	}
	return cmp.Or(self.Refusal(), delivery.WrongMode.Errorf("no turn is running; if you are meant to start one, add --mode auto"))
}

// file stores a new instruction. A retry keeps the one that was sent, and its time of expiry.
func (d *desk) file(ctx context.Context, i *instruction) error {
	entry, err := journal.Open(d.tool.Home).Get(i.Key)
	if err != nil {
		return err
	} else if entry == nil {
		return d.putInstruction(ctx, *i)
	}
	first, err := d.instruction(i.Key)
	if err != nil {
		return fault.KeyInUse.Errorf("the key %q belongs to another message; choose a new one", i.Key)
	} else if first.overdue() && entry.Resendable() {
		return fault.Refused.Errorf("instruction %s has expired; send a new one", i.Key)
	}
	i.Expires = first.Expires
	return nil
}

// replace points the instruction that i replaces at i, and returns it.
func (d *desk) replace(ctx context.Context, i *instruction) (*instruction, error) {
	if i.Replaces == "" {
		return nil, nil
	}
	old, err := d.instruction(i.Replaces)
	if err != nil {
		return nil, err
	} else if old.ReplacedBy == i.Key {
		return old, nil // a retry
	}
	switch err := d.assess(ctx, old); {
	case err != nil:
		return nil, err
	case old.Key == i.Key || old.State != stands && old.State != lapsed:
		return nil, notReplaceable.Errorf("instruction %s is %s; only another that is active or expired can be replaced", old.Key, old.State)
	case old.ReplacedBy != "":
		return nil, notReplaceable.Errorf("whether %s has replaced instruction %s is unknown; see cx-send --log --key %[1]s", old.ReplacedBy, old.Key)
	}
	old.ReplacedBy = i.Key
	return old, d.putInstruction(ctx, *old)
}

// references returns the lines that tell the thread what an instruction rests on.
func (i *instruction) references(replaced *instruction) (lines []string) {
	if replaced != nil && i.Retracts {
		lines = append(lines, fmt.Sprintf("Withdrawn, so do not follow it: %q", record.Preview(replaced.Text)))
	} else if replaced != nil {
		lines = append(lines, fmt.Sprintf("This replaces: %q", record.Preview(replaced.Text)))
	}
	for _, e := range i.Evidence {
		lines = append(lines, "Evidence: "+e.Ref)
	}
	if i.Proof != nil {
		lines = append(lines, "Passed on the files as they are now: "+i.Proof.Command)
	}
	if !i.Expires.IsZero() {
		lines = append(lines, "Holds until: "+i.Expires.Format(time.RFC3339))
	}
	return lines
}
