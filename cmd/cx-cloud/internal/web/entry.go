package web

import (
	"strings"

	"github.com/tidwall/gjson"

	"cx/lib/appserver"
)

// entry is an input or output item, or a line of the worklog.
type entry struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Role   string `json:"role"`
	Author struct {
		Role string `json:"role"`
	} `json:"author"`
	Channel   string `json:"channel"`
	Recipient string `json:"recipient"`
	Content   text   `json:"content"`
	Metadata  struct {
		Hidden    bool   `json:"is_visually_hidden_from_conversation"`
		Reasoning string `json:"reasoning_status"`
		Preamble  bool   `json:"is_thinking_preamble_message"`
	} `json:"metadata"`

	Diff       string `json:"diff"`
	OutputDiff struct {
		Diff string `json:"diff"`
	} `json:"output_diff"`
}

// public reports whether the entry is text meant for the user, and not the model's reasoning
// or its words to a tool.
func (e entry) public() bool {
	return e.Content != "" && e.Type != "reasoning" && !e.Metadata.Hidden &&
		(e.Metadata.Reasoning == "" || e.Metadata.Preamble) &&
		(e.Recipient == "" || e.Recipient == "all") &&
		(e.Channel == "" || e.Channel == "commentary" || e.Channel == "final")
}

func (e entry) message(id, phase string) appserver.Item {
	return appserver.Item{Type: appserver.ItemAgentMessage, ID: id, Text: string(e.Content), Phase: phase}
}

// text is the words in a content field, without its citations, images and thoughts.
type text string

// UnmarshalJSON reads both forms: a list of lines, and an object with the pieces of one text.
func (t *text) UnmarshalJSON(data []byte) error {
	parts, separator := gjson.ParseBytes(data), "\n"
	if parts.IsObject() {
		if kind := parts.Get("content_type").Str; kind != "" && kind != "text" && kind != "multimodal_text" {
			return nil
		}
		parts, separator = parts.Get("parts"), ""
	}
	var words []string
	for _, part := range parts.Array() {
		if part.Get("content_type").Str == "text" {
			part = part.Get("text")
		}
		if part.Type == gjson.String {
			words = append(words, part.Str)
		}
	}
	*t = text(strings.Join(words, separator))
	return nil
}
