package transcript

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"cx/lib/appserver"
	"cx/lib/record"
)

type grok struct {
	session      string
	events, chat file
	marks        []gjson.Result // the starts and ends of turns
	latest       Conversation
}

// Grok reads the folder of a Grok session.
func Grok(session Session) Reader {
	return &grok{
		session: session.ID,
		events:  file{path: filepath.Join(session.Path, "events.jsonl")},
		chat:    file{path: filepath.Join(session.Path, "chat_history.jsonl")},
	}
}

// GrokStarted reports whether the session in a folder has started its MCP servers, before which it loses prompts.
func GrokStarted(folder string) (started bool) {
	events := file{path: filepath.Join(folder, "events.jsonl")}
	err := events.readOn(func(event gjson.Result) { started = started || event.Get("type").Str == "mcp_init_completed" })
	return started && err == nil
}

func (g *grok) Read(context.Context) (Conversation, error) {
	newEvents, eventsErr := g.events.changed()
	newChat, chatErr := g.chat.changed()
	if err := errors.Join(eventsErr, chatErr); err != nil || !newEvents && !newChat {
		return g.latest, err
	}
	// The events come first, so that the messages of each turn that has ended are there.
	err := g.events.readOn(func(event gjson.Result) {
		if strings.HasPrefix(event.Get("type").Str, "turn_") {
			g.marks = append(g.marks, event)
		}
	})
	if err != nil {
		return g.latest, err
	}
	rows, err := g.rowsByPrompt()
	if err != nil {
		return g.latest, err
	}
	var b builder
	for _, mark := range g.marks {
		b.now = cmp.Or(mark.Get("ts").Time(), g.events.modified)
		switch mark.Get("type").Str {
		case "turn_started":
			if b.open() == nil {
				b.begin(g.session + "." + mark.Get("turn_number").String())
			}
			grokRows(&b, rows[mark.Get("turn_number").Int()])
		case "turn_ended":
			grokEnd(&b, mark)
		}
	}
	g.latest.Turns = b.turns
	return g.latest, nil
}

func (g *grok) rowsByPrompt() (map[int64][]gjson.Result, error) {
	rows, prompt := map[int64][]gjson.Result{}, int64(-1)
	return rows, g.chat.readAll(func(row gjson.Result) {
		if row.Get("synthetic_reason").Exists() {
			return
		}
		if index := row.Get("prompt_index"); row.Get("type").Str == "user" && index.Exists() {
			prompt = index.Int()
		}
		rows[prompt] = append(rows[prompt], row)
	})
}

func grokRows(b *builder, rows []gjson.Result) {
	for i, row := range rows {
		switch kind, text := row.Get("type").Str, textOf(row.Get("content")); {
		case kind == "user":
			b.user(userQuery(text))
		case kind == "assistant" && strings.TrimSpace(text) != "":
			b.say(strconv.Itoa(i), text)
		}
	}
}

func grokEnd(b *builder, mark gjson.Result) {
	switch outcome := mark.Get("outcome").Str; {
	case outcome == "completed":
		b.end(appserver.Completed, nil)
	case outcome != "cancelled":
		b.end(appserver.Failed, newError(record.Failure{Error: cmp.Or(mark.Get("error").Str, "Grok ended the turn with an error")}))
	case mark.Get("cancellation_context.trigger").Str != "send_now": // which is how Grok steers
		b.end(appserver.Interrupted, nil)
	}
}
