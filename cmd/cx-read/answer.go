package main

import (
	"context"
	"fmt"
	"strings"

	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/hosts"
	"cx/lib/record"
	"cx/lib/source"
)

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
	if answer != nil && answer.Phase == record.Final && stands(answer, status) {
		return answer, nil
	}
	return nil, fault.Kind{Code: "no_answer", Exit: fault.ExitFailed}.Errorf("thread %s has no answer to print: %s", thread.Address, whyNoAnswer(status))
}

// stands reports whether nothing can have come after an answer. Codex writes a turn's message only
// once it has made room for it, so a later turn that has not completed may have one that is not seen.
func stands(answer *record.Agent, status *record.Status) bool {
	if answer.Turn == status.Turn {
		return status.LastTurn != record.TurnStarted
	}
	return status.LastTurn == record.TurnCompleted || status.LastTurn == ""
}

func whyNoAnswer(status *record.Status) string {
	switch state := "it is " + string(status.Status); {
	case status.Status.Busy():
		return state + "; cx-watch --until idle waits for it"
	case status.LastTurn == record.TurnInterrupted:
		return "its last turn was interrupted"
	case status.Status == record.Failed:
		return "its last turn failed: " + status.Error
	case status.Status == record.Crashed:
		return "it crashed; cx-repair fix closes its turn"
	case status.Status == record.Idle && status.LastTurn == "":
		return "it has had no turn"
	case status.Reason != "":
		return state + ": " + status.Reason
	default:
		return state
	}
}
