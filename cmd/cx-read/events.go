package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cx/cmd/cx-read/internal/transcript"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/hosts"
	"cx/lib/record"
	"cx/lib/source"
)

func (r reader) events(ctx context.Context) error {
	query, err := r.query()
	if err != nil {
		return err
	}
	return r.eachThread(ctx, func(thread hosts.Thread) error {
		return r.read(ctx, thread, query, func(event record.Event) error { return r.Out.Write(event) })
	})
}

func (r reader) query() (query source.Query, err error) {
	query.Since = r.Reading.Since
	if last := r.Reading.Last; last != nil {
		query.Last = *last
		if *last == 0 && query.Since != "" {
			return query, fault.Usage.Errorf("--last 0 prints no events, so it takes no --since")
		}
	}
	if query.Since != "" && len(r.Args.Threads) > 1 {
		return query, fault.Usage.Errorf("a cursor belongs to one thread; name only one with --since")
	}
	query.Detail, err = r.detail()
	if !r.Out.JSON() && len(query.Types) == 0 { // what text leaves out must not count towards --last
		query.Types = slices.DeleteFunc(query.Types.With(), func(t record.Type) bool { return t == record.TypeUsage })
	}
	return query, err
}

func (r reader) read(ctx context.Context, thread hosts.Thread, query source.Query, use func(record.Event) error) error {
	onlyStatus := len(query.Types) == 1 && query.Types[0] == record.TypeStatus && query.Since == ""
	if last := r.Reading.Last; onlyStatus || last != nil && *last == 0 {
		status, err := thread.Source.Status(ctx, thread.Address.Name)
		if err != nil {
			return err
		}
		return use(status)
	}
	for event, err := range thread.Source.Events(ctx, thread.Address.Name, query) {
		if err == nil && (event.Type() != record.TypeStatus || query.Types.Has(record.TypeStatus)) {
			err = use(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r reader) transcript(ctx context.Context) error {
	query, err := r.query()
	if err != nil {
		return err
	}
	document := transcript.New(r.Out.Raw(), r.Out.Format())
	defer document.Close()
	return r.eachThread(ctx, func(thread hosts.Thread) error {
		about, err := thread.Source.Describe(ctx, thread.Address.Name)
		if err != nil {
			return err
		}
		document.Begin(about)
		return r.read(ctx, thread, query, document.Add)
	})
}

func (r reader) answers(ctx context.Context) error {
	return r.eachThread(ctx, func(thread hosts.Thread) error {
		answer, err := latestAnswer(ctx, thread)
		switch {
		case err != nil:
			return err
		case r.Out.JSON() && r.Out.Chosen():
			return r.Out.Write(answer)
		case r.Out.Terminal():
			answer.Text = display.Safe(answer.Text)
		}
		_, err = fmt.Fprintln(r.Out.Raw(), strings.TrimSuffix(answer.Text, "\n"))
		return err
	})
}

// latestAnswer returns the answer to the latest message, and never an older one in its place.
func latestAnswer(ctx context.Context, thread hosts.Thread) (*record.Agent, error) {
	query := source.Query{Last: 1, Detail: source.Detail{Types: record.Types{record.TypeUser, record.TypeAgent}}}
	var answer *record.Agent
	var status *record.Status
	for event, err := range thread.Source.Events(ctx, thread.Address.Name, query) {
		if err != nil {
			return nil, err
		}
		switch event := event.(type) {
		case *record.Agent:
			answer = event
		case *record.Status:
			status = event
		}
	}
	unfinished := answer != nil && answer.Turn == status.Turn && status.LastTurn == record.TurnStarted
	if answer != nil && answer.Phase == record.Final && !unfinished {
		return answer, nil
	}
	why := "it is " + string(status.Status)
	switch {
	case status.Status.Busy():
		why += "; cx-watch --until idle waits for it"
	case status.LastTurn == record.TurnInterrupted:
		why = "its last turn was interrupted"
	case status.Status == record.Failed:
		why = "its last turn failed: " + status.Error
	case status.Status == record.Crashed:
		why = "it crashed; cx-repair fix closes its turn"
	case status.Status == record.Idle && status.LastTurn == "":
		why = "it has had no turn"
	case status.Reason != "":
		why += ": " + status.Reason
	}
	return nil, fault.Kind{Code: "no_answer", Exit: fault.ExitFailed}.Errorf("thread %s has no answer to print: %s", thread.Address, why)
}
