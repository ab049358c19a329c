package delivery

import (
	"html"
	"slices"
	"time"

	"cx/lib/address"
	"cx/lib/journal"
	"cx/lib/record"
	"cx/lib/rollout"
)

// Codex writes a message twice: first for the model, with no client id, and then
// as the event that a history shows. A crash or an interrupt between the two
// leaves a stray, which the model would see again if the message were resent.
type stray struct {
	text, turn string
	time       time.Time
}

// strays returns those that were written since a time. Only a local file shows them.
func (t *thread) strays(since time.Time) (strays []stray, err error) {
	if t.Host != address.Local {
		return nil, nil
	}
	file, err := t.hosts.Local.File(t.Name)
	if err != nil {
		return nil, err
	}
	content, err := rollout.Open(file)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	size, err := content.Size()
	if err != nil {
		return nil, err
	}
	shown := false // the event of the message before this line has been met
	for line, err := range content.LinesBackward(0, size) {
		if err != nil {
			return nil, err
		}
		switch entry := rollout.Parse(line); {
		case !entry.Time().IsZero() && entry.Time().Before(since.Truncate(time.Millisecond)):
			return strays, nil
		case entry.Kind() == "user_message" || entry.Kind() == "item_completed" && slices.Contains([]string{"UserMessage", "HookPrompt"}, entry.Item.Text("type")):
			shown = true
		case entry.Type() == "response_item" && entry.Payload.Text("role") == "user":
			if !shown {
				if line, err = content.Whole(line); err != nil {
					return nil, err
				}
				strays = append(strays, straysIn(rollout.Parse(line))...)
			}
			shown = false
		}
	}
	return strays, nil
}

func straysIn(entry *rollout.Entry) (strays []stray) {
	turn := entry.Payload.Get("internal_chat_message_metadata_passthrough").Text("turn_id")
	for part := range entry.Payload.Get("content").Elements() {
		strays = append(strays, stray{part.Text("text"), turn, entry.Time()})
	}
	return strays
}

// is reports whether the stray is the entry's message, whose text is loaded.
func (s stray) is(e *journal.Entry) bool {
	if e.Route == journal.Hook {
		sent := record.OpenEnvelopes(html.UnescapeString(s.text))
		if slices.ContainsFunc(sent, func(user *record.User) bool { return user.Key == e.Key }) {
			return true
		}
	}
	return e.Text != "" && s.text == e.Text && !s.time.Before(e.Sent.Truncate(time.Millisecond))
}
