package main

import (
	"context"
	"strconv"
	"time"

	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/ident"
	"cx/lib/record"
)

var (
	findingClosed = fault.Kind{Code: "finding_closed", Exit: fault.ExitRefused}
	alreadyRaised = fault.Kind{Code: "already_sent", Exit: fault.ExitRefused}
	unchanged     = fault.Kind{Code: "finding_unchanged", Exit: fault.ExitRefused}
)

type findingState string

// Only open, resolved and dismissed are stored. The others follow from the
// journal, the instruction and the checkpoint.
const (
	findingOpen          findingState = "open"
	deliveryUnknown      findingState = "delivery_unknown"
	awaitingResponse     findingState = "awaiting_response"
	awaitingVerification findingState = "awaiting_verification"
	findingResolved      findingState = "resolved"
	needsReview          findingState = "needs_review"
	findingDismissed     findingState = "dismissed"
)

var ratings = []string{"useful", "unnecessary", "incorrect"}

// A finding is one concern about a thread. Each of its revisions gets one message.
type finding struct {
	Key       string       `json:"finding"`
	Thread    string       `json:"thread"`
	State     findingState `json:"state"`
	Revision  int          `json:"revision"`
	Title     string       `json:"title"`
	Condition string       `json:"condition,omitempty"`
	Evidence  []evidence   `json:"evidence,omitempty"`
	Message   string       `json:"key,omitempty"`      // of this revision's message
	Attempts  int          `json:"attempts,omitempty"` // how many keys it has used
	Note      string       `json:"note,omitempty"`     // why it was closed
	Proof     *proof       `json:"proof,omitempty"`
	Rating    string       `json:"rating,omitempty"`
	Remark    string       `json:"remark,omitempty"` // given with the rating
	Time      time.Time    `json:"time"`
}

// Type implements [record.Record].
func (*finding) Type() record.Type { return "finding" }

// Show implements [display.Shower].
func (f *finding) Show(p *display.Printer) {
	p.Row([]string{"FINDING", "STATE", "REVISION", "RATING", "TIME", "TITLE"},
		display.Cyan.Of(f.Key), stateCell(f.State, findingResolved, findingOpen, deliveryUnknown, awaitingResponse, awaitingVerification, needsReview),
		display.Plain.Sprintf("%d", f.Revision), display.Plain.Of(f.Rating), display.Plain.Of(display.Ago(f.Time)), display.Plain.Of(f.Title))
}

func (f *finding) counters() []string {
	if f.Rating == "" {
		return []string{string(f.State)}
	}
	return []string{string(f.State), f.Rating}
}

func (f *finding) closed() (bool, error) { return f.State != findingOpen, nil }

// nextKey gives the finding a key that no message has. It is the same for every
// process that reads the same finding, so the journal lets only one of them send.
func (f *finding) nextKey() {
	f.Attempts++
	f.Message = "f-" + ident.Digest(16, f.Thread, f.Key, strconv.Itoa(f.Attempts))
}

func (d *desk) finding(key string) (*finding, error) {
	if err := tidyName("a finding's key", &key); err != nil {
		return nil, err
	}
	f, err := d.findings.Get(key)
	if f == nil && err == nil {
		err = fault.NotFound.Errorf("the thread has no finding %q; make it with cx-supervise finding create", key)
	}
	return f, err
}

// review returns copies of findings, with the states that hold now.
func (d *desk) review(ctx context.Context, stored ...*finding) ([]*finding, error) {
	var keys []string
	for _, f := range stored {
		if f.State == findingOpen {
			keys = append(keys, f.Message)
		}
	}
	entries, err := deliveries(ctx, d.tool, keys...)
	if err != nil {
		return nil, err
	}
	holds := map[proof]bool{}
	reviewed := make([]*finding, len(stored))
	for i, f := range stored {
		f = new(*f)
		switch entry := entries[f.Message]; {
		case f.Proof != nil:
			err = d.reviewProof(ctx, f, holds)
		case f.State != findingOpen || lost(entry):
		case entry.State == record.Unproven:
			f.State = deliveryUnknown
		default:
			err = d.reviewResponse(f)
		}
		reviewed[i] = f
		if err != nil {
			return nil, err
		}
	}
	return reviewed, nil
}

func (d *desk) reviewProof(ctx context.Context, f *finding, holds map[proof]bool) (err error) {
	if _, known := holds[*f.Proof]; !known {
		holds[*f.Proof], err = f.Proof.holds(ctx, d.tool)
	}
	if !holds[*f.Proof] {
		f.State = needsReview
	}
	return err
}

func (d *desk) reviewResponse(f *finding) error {
	i, err := d.instruction(f.Message)
	f.State = awaitingResponse
	if err == nil && i.Response.mark() == applied {
		f.State = awaitingVerification
	}
	return err
}

// stateOf returns the state of a finding, or refuses while its message is in doubt.
func (d *desk) stateOf(ctx context.Context, f *finding) (findingState, error) {
	reviewed, err := d.review(ctx, f)
	if err != nil {
		return "", err
	} else if reviewed[0].State == deliveryUnknown {
		return "", fault.Unknown.Errorf("whether the message of finding %s arrived is unknown; look, or settle it, with cx-send --log --key %s", f.Key, f.Message)
	}
	return reviewed[0].State, nil
}

func (d *desk) printFindings(ctx context.Context, stored ...*finding) error {
	reviewed, err := d.review(ctx, stored...)
	if err != nil {
		return err
	}
	return writeAll(d.tool, reviewed)
}
