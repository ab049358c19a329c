package main

import (
	"cmp"
	"testing"
	"time"

	"cx/lib/record"
)

// typesSeen is a view that notes the types of the records that it takes.
type typesSeen struct {
	view
	types []record.Type
}

func (v *typesSeen) open(r record.Record) error { return v.take(r) }
func (v *typesSeen) flush() (time.Time, error)  { return time.Time{}, nil }
func (v *typesSeen) changed() bool              { return false }

func (v *typesSeen) take(r record.Record) error {
	v.types = append(v.types, r.Type())
	return nil
}

func TestAReceiptCannotEndTheWatchBeforeAWaitingThreadsApproval(t *testing.T) {
	goal, err := newGoal(&options{Until: untilAttention})
	if err != nil {
		t.Fatal(err)
	}
	seen := &typesSeen{}
	s := &stream{goal: goal, view: seen, end: func(error) {}}
	f := &feed{stream: s, threads: map[string]bool{}}
	s.feeds = []*feed{f}
	err = cmp.Or(
		f.Record(&record.Status{Status: record.Waiting}), f.Record(&record.Ready{}),
		s.step(s.pause), // as the seeker of receipts does
		f.Record(&record.Approval{}), f.CaughtUp())
	if err != nil || len(seen.types) != 3 || !s.over {
		t.Errorf("printed %v, over: %v, error: %v", seen.types, s.over, err)
	}
}
