package transcript

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"cx/lib/appserver"
	"cx/lib/fault"
	"cx/lib/history"
	"cx/lib/home"
	"cx/lib/record"
	"cx/lib/rollout"
	"cx/lib/source"
)

type codex struct {
	builder
	home   home.Dir
	thread string
	file   file
	cursor string
	latest Conversation
}

// Codex reads a thread's rollout file.
func Codex(dir home.Dir, session Session) Reader { return &codex{home: dir, thread: session.ID} }

func (c *codex) Read(ctx context.Context) (Conversation, error) {
	if c.file.path != "" {
		if changed, err := c.file.changed(); !changed {
			return c.latest, err
		}
	}
	err := c.advance(ctx)
	if errors.Is(err, fault.StaleCursor) {
		c.builder, c.cursor = builder{}, ""
		err = c.advance(ctx)
	}
	if errors.Is(err, fault.NotFound) { // a thread has no file before its first message
		err = nil
	}
	c.latest.Turns = c.clone().turns
	return c.latest, err
}

func (c *codex) advance(ctx context.Context) error {
	found, err := rollout.Find(c.home, c.thread)
	if err != nil {
		return err
	}
	c.file.path = found.Path
	h, err := history.Open(c.home, found)
	if err != nil {
		return err
	}
	defer h.Close()
	cursor, err := h.Advance(ctx, c.cursor, source.Detail{Full: true}, c.take)
	if err != nil {
		c.builder, c.file = builder{}, file{} // some of its events were taken, and would come again
	}
	c.cursor = cursor
	return err
}

func (c *codex) take(event record.Event) error {
	c.now = event.At().Time
	switch e := event.(type) {
	case *record.Turn:
		c.turn(e)
	case *record.User:
		c.user(e.Text, e.Images...)
	case *record.Agent:
		phase := appserver.PhaseFinal
		if e.Phase == record.Commentary {
			phase = appserver.PhaseCommentary
		}
		c.add(appserver.Item{Type: appserver.ItemAgentMessage, Text: e.Text, Phase: phase})
	case *record.Command:
		status := outcome(e.Exit == nil || *e.Exit != 0)
		if e.State == record.CommandRunning {
			status = appserver.InProgress
		}
		c.add(appserver.Item{
			Type: appserver.ItemCommand, ID: e.ID, Status: status, Command: e.Command, Cwd: e.Cwd, AggregatedOutput: e.Output, ExitCode: e.Exit,
		})
	case *record.Edit:
		c.add(appserver.Item{Type: appserver.ItemFileChange, Status: outcome(e.Failed), Changes: fileChanges(e.Changes)})
	case *record.Tool:
		c.add(toolItem(e.Name, e.Input, e.Output, e.Failed))
	case *record.Plan:
		lines := []string{e.Text}
		for _, step := range e.Steps {
			lines = append(lines, "- "+step.Step+" ("+step.Status+")")
		}
		c.add(appserver.Item{Type: appserver.ItemPlan, Text: strings.TrimSpace(strings.Join(lines, "\n"))})
	case *record.Compaction:
		c.add(appserver.Item{Type: appserver.ItemCompaction})
	case *record.Other:
		c.add(appserver.Item{Type: e.Kind, Text: e.Text})
	}
	return nil
}

func (c *codex) turn(t *record.Turn) {
	switch t.State {
	case record.TurnStarted:
		c.begin(t.Turn)
	case record.TurnCompleted:
		c.end(appserver.Completed, nil)
	case record.TurnInterrupted:
		c.end(appserver.Interrupted, nil)
	case record.TurnFailed:
		c.end(appserver.Failed, newError(t.Failure))
	}
}

func outcome(failed bool) string {
	if failed {
		return appserver.Failed
	}
	return appserver.Completed
}

// fileChanges undoes [record.NewChange], since the protocol holds the bare content of a whole file.
func fileChanges(changes []record.Change) (converted []appserver.FileChange) {
	for _, change := range changes {
		if change.Kind != "update" {
			var content strings.Builder
			for line := range strings.Lines(change.Diff) {
				content.WriteString(line[1:])
			}
			change.Diff = content.String()
		}
		converted = append(converted, appserver.FileChange{
			Path: change.Path, Kind: appserver.ChangeKind{Type: change.Kind, MovePath: change.MovedTo}, Diff: change.Diff,
		})
	}
	return converted
}

func toolItem(name, input, output string, failed bool) appserver.Item {
	arguments := json.RawMessage(cmp.Or(input, "{}"))
	if !json.Valid(arguments) {
		arguments = quote(input)
	}
	result := json.RawMessage(`{"content":[{"type":"text","text":` + string(quote(output)) + `}]}`)
	return appserver.Item{Type: appserver.ItemMCPCall, Status: outcome(failed), Tool: name, Arguments: arguments, Result: result}
}
