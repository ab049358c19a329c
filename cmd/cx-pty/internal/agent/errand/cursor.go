package errand

import (
	"context"
	"regexp"
	"strings"

	"cx/lib/home"
)

// CursorOrigin is the origin of the tasks of Cursor, which names its conversation only after a call.
const CursorOrigin = "cursor"

// BindCursor gives a conversation of Cursor the errand whose receipt is in the result of a tool call.
func BindCursor(ctx context.Context, dir home.Dir, conversation, result string) error {
	found := regexp.MustCompile(`delivery_id[\\":\s]+(a-[0-9a-f]{16})`).FindStringSubmatch(result)
	if found == nil {
		return nil
	}
	e, err := read(dir, found[1])
	if e == nil {
		return err
	}
	return e.change(ctx, func(now *Errand) ([]entry, error) {
		if now.conversation != "" || now.Parent.Route != ByCursorHook {
			return nil, nil
		}
		return []entry{{Conversation: conversation}}, nil
	})
}

// TakeForCursor returns the letters that are due for a conversation. It does not wait.
func TakeForCursor(ctx context.Context, dir home.Dir, conversation string) (string, error) {
	Revive(ctx, dir)
	var texts []string
	_, _, err := collect(ctx, dir, func(e *Errand) bool { return conversation != "" && e.conversation == conversation }, func(text string) error {
		texts = append(texts, text)
		return nil
	})
	return strings.Join(texts, "\n\n"), err
}
