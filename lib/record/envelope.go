package record

import (
	"fmt"
	"strings"
)

// A hook hands the model plain text, with no place for a client id. So the key
// travels in an envelope. It states its length, so that no text can close it
// early and pose as another message.
const (
	envelopeOpen  = "<cx-message key=%q bytes=%d>\n"
	envelopeClose = "\n</cx-message>"

	// EnvelopeMark begins every envelope.
	EnvelopeMark = "<cx-message "
)

// Envelope wraps a message for delivery by a hook.
func Envelope(key, text string) string {
	return fmt.Sprintf(envelopeOpen, key, len(text)) + text + envelopeClose
}

// OpenEnvelopes returns the messages in the text of a hook.
func OpenEnvelopes(text string) []*User {
	var messages []*User
	for {
		start := strings.Index(text, EnvelopeMark)
		if start < 0 {
			return messages
		}
		head, body, _ := strings.Cut(text[start:], "\n")
		text = body
		var key string
		var size int
		if _, err := fmt.Sscanf(head+"\n", envelopeOpen, &key, &size); err != nil || size < 0 {
			continue
		}
		if size > len(body) { // Codex may have shortened a long text, which has arrived all the same
			return append(messages, &User{Key: key, Text: strings.TrimSuffix(body, envelopeClose)})
		}
		messages = append(messages, &User{Key: key, Text: body[:size]})
		text = body[size:]
	}
}
