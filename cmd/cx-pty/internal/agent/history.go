package agent

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"cx/cmd/cx-pty/internal/agent/transcript"
	"cx/lib/appserver"
	"cx/lib/ident"
)

// A prompt is what cx keeps of a message that it typed. A harness stores no id
// with a typed message, so the message is known again by its text and its place.
type prompt struct {
	ID     string `json:"id"`              // the client's
	After  int    `json:"after"`           // so many messages of the user came before it
	Steer  bool   `json:"steer,omitempty"` // the harness was at work
	Length int    `json:"length"`          // of its essence, in characters
	Digest string `json:"digest"`
	Head   string `json:"head"` // the ends of its essence, by which a composer shows it
	Tail   string `json:"tail"`
}

// essential reports whether a character survives every composer. They trim and
// wrap lines, expand tabs and drop what is invisible.
func essential(r rune) bool {
	return !unicode.IsSpace(r) && unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func essence(text string) string {
	return strings.Map(func(r rune) rune {
		if essential(r) {
			return r
		}
		return -1
	}, norm.NFC.String(text))
}

func digest(text string) string { return ident.Digest(32, text) }

func newPrompt(id, text string) *prompt {
	const end = 16
	runes := []rune(essence(withoutImageLabels(text)))
	return &prompt{
		ID: id, Length: len(runes), Digest: digest(string(runes)),
		Head: string(runes[:min(end, len(runes))]), Tail: string(runes[max(0, len(runes)-end):]),
	}
}

// shownAs reports whether a draft looks like this prompt, whose start may have scrolled or whose rest may be folded.
func (p *prompt) shownAs(draft string) bool {
	draft = essence(draft)
	return p != nil && (strings.HasSuffix(draft, p.Tail) || strings.HasPrefix(draft, p.Head) && strings.Contains(draft, "[Pasted"))
}

// cutFrom returns the start of text if that is this prompt, and the rest.
func (p *prompt) cutFrom(text string) (head, rest string, found bool) {
	end := 0
	for left := p.Length; left > 0 && end < len(text); {
		r, size := utf8.DecodeRuneInString(text[end:])
		end += size
		if essential(r) {
			left--
		}
	}
	return text[:end], text[end:], digest(essence(text[:end])) == p.Digest
}

// A part is a piece of a user's message, and the prompt that it came from.
type part struct{ id, text string }

// history puts the ids of prompts on the messages that they became.
type history struct {
	parts    map[string][]part // by the id of the message; nil for one that a person typed
	arrived  map[*prompt]bool
	finished map[string][]appserver.Item // the labelled items of turns that can no longer change
	messages int
}

func (h *history) label(turns []appserver.Turn, prompts []*prompt) []appserver.Turn {
	if h.parts == nil {
		*h = history{parts: map[string][]part{}, arrived: map[*prompt]bool{}, finished: map[string][]appserver.Item{}}
	}
	for i := range turns {
		turn := &turns[i]
		items, done := h.finished[turn.ID]
		if !done {
			items = h.labelItems(turn.Items, prompts)
		}
		turn.Items = items
		if i < len(turns)-1 && turn.Status != appserver.InProgress {
			h.finished[turn.ID] = items
		}
	}
	return turns
}

func (h *history) labelItems(items []appserver.Item, prompts []*prompt) []appserver.Item {
	labelled := make([]appserver.Item, 0, len(items))
	for _, item := range items {
		parts, seen := h.parts[item.ID]
		if item.Type == appserver.ItemUserMessage && !seen {
			parts = h.match(transcript.UserText(item), prompts)
			h.parts[item.ID] = parts
			h.messages++
		}
		if len(parts) == 1 {
			item.ClientID = parts[0].id
		}
		if len(parts) <= 1 {
			labelled = append(labelled, item)
			continue
		}
		for i, p := range parts {
			piece := item
			piece.ID, piece.ClientID, piece.Content = item.ID+"."+strconv.Itoa(i), p.id, appserver.Text(p.text)
			labelled = append(labelled, piece)
		}
	}
	return labelled
}

// match returns the prompts that make up the next message. A harness may join
// several that waited for the same turn.
func (h *history) match(text string, prompts []*prompt) (parts []part) {
	rest := norm.NFC.String(withoutImageLabels(text))
	waiting := h.waiting(prompts)
	whole := digest(essence(rest))
	if i := slices.IndexFunc(waiting, func(p *prompt) bool { return p.Digest == whole }); i >= 0 {
		h.arrived[waiting[i]] = true
		return []part{{waiting[i].ID, text}}
	}
	var found []*prompt
	for _, p := range waiting {
		if head, tail, ok := p.cutFrom(rest); ok {
			parts, found, rest = append(parts, part{p.ID, strings.TrimSpace(head)}), append(found, p), tail
		}
	}
	if essence(rest) != "" {
		return nil
	}
	for _, p := range found {
		h.arrived[p] = true
	}
	return parts
}

// waiting returns the prompts that the next message can be. Whatever had not
// arrived when a later prompt found the harness idle was lost.
func (h *history) waiting(prompts []*prompt) (waiting []*prompt) {
	for _, p := range slices.Backward(prompts) {
		if p.After > h.messages {
			continue
		}
		if !h.arrived[p] {
			waiting = append(waiting, p)
		}
		if !p.Steer {
			break
		}
	}
	slices.Reverse(waiting)
	return waiting
}

// withoutImageLabels drops what a composer shows for the images that lead a prompt.
func withoutImageLabels(text string) string {
	for {
		rest, labelled := strings.CutPrefix(strings.TrimSpace(text), "[Image #")
		if rest, closed := strings.CutPrefix(strings.TrimLeft(rest, "0123456789"), "]"); labelled && closed {
			text = rest
			continue
		}
		return text
	}
}
