package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cx/lib/appserver"
)

// turn is a message of the user, or one attempt to answer it. It has no field for the
// environment, which holds secrets.
type turn struct {
	ID        string               `json:"id"`
	Status    string               `json:"turn_status"`
	CreatedAt float64              `json:"created_at"`
	Input     []entry              `json:"input_items"`
	Output    []entry              `json:"output_items"`
	Placement int                  `json:"attempt_placement"`
	Error     *appserver.TurnError `json:"error"`
	Worklog   struct {
		Messages []entry `json:"messages"`
	} `json:"worklog"`
	ThreadEvents events `json:"thread_events"`
	ServerEvents events `json:"app_server_events"`
}

type events struct {
	Events []struct {
		Method string `json:"method"`
		Params struct {
			Item          json.RawMessage `json:"item"` // of many kinds, of which two are shown
			CompletedAtMs int64           `json:"completedAtMs"`
		} `json:"params"`
	} `json:"events"`
}

func (t *turn) isUser() bool { return strings.Contains(t.ID, "~usertrn_") }

func (t *turn) compare(other *turn) int {
	return cmp.Or(cmp.Compare(t.CreatedAt, other.CreatedAt), cmp.Compare(t.Placement, other.Placement), cmp.Compare(t.ID, other.ID))
}

func (t *turn) question() *appserver.Item {
	var texts []string
	for _, entry := range t.Input {
		if entry.Type == "message" {
			texts = append(texts, string(entry.Content))
		}
	}
	return &appserver.Item{
		Type: appserver.ItemUserMessage, ID: t.ID, Content: appserver.Text(strings.Join(texts, "\n")),
		CompletedAtMs: int64(t.CreatedAt * 1000),
	}
}

// translate returns an answer as a protocol turn. While it runs, an item that finishes comes
// after all that had, so that reading on from a cursor misses none.
func (t *turn) translate(question *appserver.Item) appserver.Turn {
	out := appserver.Turn{ID: t.ID, Status: cmp.Or(statusOf(t.Status), appserver.InProgress), StartedAt: int64(t.CreatedAt)}
	if question != nil {
		out.Items = append(out.Items, *question)
	}
	ended := out.Status != appserver.InProgress
	progress := t.progress(ended)
	out.Items = append(out.Items, progress...)
	// Nothing says how the worklog and the events interleave, so beside events it waits for the end.
	if ended || len(t.ThreadEvents.Events)+len(t.ServerEvents.Events) == 0 {
		out.Items = append(out.Items, t.remarks(progress)...)
	}
	if ended {
		out.Items = append(out.Items, t.results()...)
	}
	// Few items say when they happened. None may seem older than the one before it.
	latest := int64(t.CreatedAt * 1000)
	for i := range out.Items {
		latest = max(latest, out.Items[i].CompletedAtMs)
		out.Items[i].CompletedAtMs = latest
	}
	if ended {
		out.CompletedAt = latest / 1000
	}
	if out.Status == appserver.Failed {
		out.Error = &appserver.TurnError{Message: "the task failed, and the cloud gives no reason"}
		if t.Error != nil && t.Error.Message != "" {
			out.Error.Message = t.Error.Message
		}
	}
	return out
}

// progress returns the commands and the commentary among the events: those that have finished, in
// the order in which they did, and then those that have not.
func (t *turn) progress(ended bool) []appserver.Item {
	var finished, begun []appserver.Item
	isFinished, isBegun := map[string]bool{}, map[string]bool{}
	for _, event := range slices.Concat(t.ThreadEvents.Events, t.ServerEvents.Events) {
		item, shown := shownItem(event.Method, event.Params.Item)
		item.CompletedAtMs = cmp.Or(item.CompletedAtMs, event.Params.CompletedAtMs)
		switch {
		case !shown || isFinished[item.ID]:
		case item.Status != appserver.InProgress:
			finished, isFinished[item.ID] = append(finished, item), true
		case !isBegun[item.ID]:
			if ended {
				item.Status = appserver.Failed
			}
			begun, isBegun[item.ID] = append(begun, item), true
		}
	}
	return append(finished, slices.DeleteFunc(begun, func(item appserver.Item) bool { return isFinished[item.ID] })...)
}

func shownItem(method string, raw json.RawMessage) (item appserver.Item, shown bool) {
	completed := method == appserver.NotifyItemCompleted
	_ = json.Unmarshal(raw, &item) // a field of another type than in Codex's schema is left out, and the rest is kept
	switch {
	case item.ID == "" || !completed && method != appserver.NotifyItemStarted:
		return item, false
	case item.Type == appserver.ItemCommand && completed:
		item.Status = cmp.Or(item.Status, appserver.Completed)
		return item, true
	case item.Type == appserver.ItemCommand:
		item.Status = appserver.InProgress
		return item, true
	}
	return item, completed && item.Type == appserver.ItemAgentMessage && item.Phase == appserver.PhaseCommentary
}

// remarks returns the public entries of the worklog that are not among the events.
func (t *turn) remarks(progress []appserver.Item) (items []appserver.Item) {
	shown := map[string]bool{}
	for _, item := range progress {
		shown[item.ID] = true
	}
	for i, entry := range t.Worklog.Messages {
		if entry.public() && cmp.Or(entry.Author.Role, entry.Role) == "assistant" && !shown[entry.ID] &&
			(entry.Channel == "" || entry.Channel == appserver.PhaseCommentary) {
			items = append(items, entry.message(cmp.Or(entry.ID, fmt.Sprintf("%s/log/%d", t.ID, i)), appserver.PhaseCommentary))
		}
	}
	return items
}

// results returns the patch and the answer.
func (t *turn) results() (items []appserver.Item) {
	if patch := t.patch(); patch != "" {
		items = append(items, appserver.Item{Type: appserver.ItemFileChange, ID: t.ID + "/diff", Status: appserver.Completed, Changes: changesOf(patch)})
	}
	for i, entry := range t.Output {
		if entry.Type == "message" && entry.public() {
			items = append(items, entry.message(fmt.Sprintf("%s/output/%d", t.ID, i), appserver.PhaseFinal))
		}
	}
	return items
}

func (t *turn) patch() string {
	if t == nil {
		return ""
	}
	for _, entry := range t.Output {
		if entry.Type == "output_diff" && entry.Diff != "" {
			return entry.Diff
		} else if entry.Type == "pr" && entry.OutputDiff.Diff != "" {
			return entry.OutputDiff.Diff
		}
	}
	return ""
}
