package transcript

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"cx/lib/appserver"
	"cx/lib/record"
)

// claudeLag bounds how far the transcript of Claude Code is behind. It is written ten times a second.
const claudeLag = time.Second

type claude struct {
	builder
	file     file
	statusAt string // where Claude Code says whether it is busy
	stopAt   string // where the Stop hook leaves its input
	latest   []appserver.Turn

	prompt   string    // the id of the latest prompt
	prompted time.Time // when it came
	answered bool      // the model has ended its reply to it
	queued   int       // messages that were typed during a turn and wait for the model
	dequeued int       // those that are about to become prompts
	calls    map[string]gjson.Result
	goal     string
}

// Claude reads the transcript of a Claude Code session. The file stop holds the
// latest input of its Stop hook.
func Claude(session Session, stop string) Reader {
	// The transcript is CONFIG/projects/FOLDER/ID.jsonl.
	status := filepath.Join(session.Path, "../../../sessions", strconv.Itoa(session.PID)+".json")
	return &claude{file: file{path: session.Path}, statusAt: status, stopAt: stop}
}

func (c *claude) Read(context.Context) (Conversation, error) {
	looked := time.Now()
	changed, err := c.file.changed()
	if changed {
		if c.file.size < c.file.offset { // it withdrew its last lines
			*c = claude{file: file{path: c.file.path}, statusAt: c.statusAt, stopAt: c.stopAt}
		}
		err = c.file.readOn(c.take)
		c.latest = c.clone().turns
	}
	conversation := Conversation{Turns: c.latest, Goal: c.goal}
	if c.open() == nil || err != nil {
		return conversation, err
	}
	// A turn that is interrupted before the model's first word leaves no mark at all.
	switch since := c.idleSince(); {
	case since.Before(c.prompted):
	case looked.Sub(since) < claudeLag:
		conversation.Lagging, conversation.Answer = true, c.hookAnswer()
	case c.answered || c.hookAnswer() == nil:
		settled := c.clone()
		settled.end(c.unmarkedEnd(), nil)
		conversation.Turns = settled.turns
	}
	return conversation, nil
}

// idleSince returns the zero time unless Claude Code says that it is idle.
func (c *claude) idleSince() time.Time {
	data, _ := os.ReadFile(c.statusAt) // without it, the transcript alone decides
	status := gjson.ParseBytes(data)
	if status.Get("status").Str != "idle" {
		return time.Time{}
	}
	return time.UnixMilli(status.Get("statusUpdatedAt").Int())
}

// hookAnswer returns the answer to the latest prompt, if the Stop hook has seen one.
func (c *claude) hookAnswer() *string {
	data, _ := os.ReadFile(c.stopAt) // absent until a turn ends
	stop := gjson.ParseBytes(data)
	// With a goal or a waiting message, the turn goes on after the hook.
	if c.queued+c.dequeued > 0 || c.goal != "" || c.prompt == "" || stop.Get("prompt_id").Str != c.prompt {
		return nil
	}
	return new(stop.Get("last_assistant_message").Str)
}

func (c *claude) unmarkedEnd() string {
	if c.answered {
		return appserver.Completed
	}
	return appserver.Interrupted
}

func (c *claude) take(line gjson.Result) {
	take := c.takerOf(line.Get("type").Str)
	if take == nil || !gjson.Valid(line.Raw) || line.Get("isSidechain").Bool() {
		return
	}
	c.now = line.Get("timestamp").Time()
	take(line)
}

// takerOf returns nil for a kind of line that tells nothing.
func (c *claude) takerOf(kind string) func(line gjson.Result) {
	switch kind {
	case "user":
		return c.userLine
	case "assistant":
		return c.assistantLine
	case "system":
		return c.systemLine
	case "attachment":
		return c.attachmentLine
	case "queue-operation":
		return c.queueLine
	}
	return nil
}

func (c *claude) userLine(line gjson.Result) {
	content := line.Get("message.content")
	if content.Get("0.type").Str == "tool_result" {
		for _, part := range content.ForEach {
			c.toolResult(part, line)
		}
		return
	}
	text := textOf(content)
	local := strings.HasPrefix(text, "<command-") || strings.HasPrefix(text, "<local-command-") || strings.HasPrefix(text, "<bash-")
	typed := !local && !line.Get("isMeta").Bool() && !line.Get("isCompactSummary").Bool()
	switch {
	case strings.HasPrefix(text, "[Request interrupted by user") && !line.Get("promptSource").Exists():
		c.end(appserver.Interrupted, nil)
	case typed || line.Get("turnOrigin").Exists():
		// A message that came too late to steer its turn goes on with that turn.
		source := line.Get("promptSource").Str
		if source == "typed" {
			c.dequeued = 0
		}
		if source != "queued" && c.dequeued == 0 || c.open() == nil {
			c.end(c.unmarkedEnd(), nil)
			c.begin(line.Get("uuid").Str)
		}
		c.prompt, c.prompted, c.answered, c.dequeued = line.Get("promptId").Str, c.now, false, max(0, c.dequeued-1)
		if typed {
			c.userContent(content)
		}
	}
}

func (c *claude) userContent(content gjson.Result) {
	var images []string
	for _, image := range content.Get(`#(type=="image")#.source.media_type`).ForEach {
		images = append(images, record.ImageRef("data:"+image.Str))
	}
	text := textOf(content)
	if strings.Contains(text, "<pasted_content") {
		text = regexp.MustCompile(`\n*<pasted_content id="\w+">|</pasted_content id="\w+">\n?`).ReplaceAllString(text, "")
	}
	c.user(text, images...)
}

func (c *claude) assistantLine(line gjson.Result) {
	if c.open() == nil {
		c.begin(line.Get("uuid").Str)
		c.prompt, c.prompted = "", c.now
	}
	message := line.Get("message")
	if line.Get("isApiErrorMessage").Bool() {
		failure := record.Failure{Error: textOf(message.Get("content")), Code: line.Get("error").Str}
		if failure.Code == "rate_limit" {
			failure.Code = record.UsageLimit
		}
		c.end(appserver.Failed, newError(failure))
		return
	}
	c.answered = message.Get("stop_reason").Str == "end_turn"
	for _, part := range message.Get("content").ForEach {
		switch part.Get("type").Str {
		case "text":
			c.say(message.Get("id").Str, strings.TrimSpace(part.Get("text").Str)) // as the Stop hook has it
		case "tool_use":
			c.toolUse(part, line)
		}
	}
}

func (c *claude) toolUse(call, line gjson.Result) {
	if c.calls == nil {
		c.calls = map[string]gjson.Result{}
	}
	c.calls[call.Get("id").Str] = call
	c.release()
	if call.Get("name").Str == "Bash" {
		c.add(commandItem(call, line))
	}
}

func commandItem(call, line gjson.Result) appserver.Item {
	return appserver.Item{
		Type: appserver.ItemCommand, ID: call.Get("id").Str, Status: appserver.InProgress,
		Command: call.Get("input.command").Str, Cwd: line.Get("cwd").Str,
	}
}

func (c *claude) toolResult(result, line gjson.Result) {
	id := result.Get("tool_use_id").Str
	call, known := c.calls[id]
	if !known {
		return
	}
	delete(c.calls, id)
	output, failed := textOf(result.Get("content")), result.Get("is_error").Bool()
	switch name := call.Get("name").Str; name {
	case "Bash":
		item := commandItem(call, line)
		item.Status, item.AggregatedOutput = outcome(failed), output
		// A command that was refused, or that went into the background, has no status.
		var exit int
		if _, err := fmt.Sscanf(output, "Exit code %d", &exit); failed && err == nil {
			item.ExitCode = &exit
		} else if !failed && !line.Get("toolUseResult.backgroundTaskId").Exists() {
			item.ExitCode = new(0)
		}
		c.add(item)
	case "Edit", "Write":
		c.add(appserver.Item{Type: appserver.ItemFileChange, Status: outcome(failed), Changes: claudeChange(call, line.Get("toolUseResult"))})
	default:
		c.add(toolItem(name, call.Get("input").Raw, output, failed))
	}
}

func claudeChange(call, result gjson.Result) []appserver.FileChange {
	change := appserver.FileChange{Path: call.Get("input.file_path").Str, Kind: appserver.ChangeKind{Type: "update"}}
	if result.Get("type").Str == "create" {
		change.Kind.Type, change.Diff = "add", call.Get("input.content").Str
	}
	var diff strings.Builder
	for _, hunk := range result.Get("structuredPatch").ForEach {
		fmt.Fprintf(&diff, "@@ -%s,%s +%s,%s @@\n", hunk.Get("oldStart"), hunk.Get("oldLines"), hunk.Get("newStart"), hunk.Get("newLines"))
		for _, line := range hunk.Get("lines").ForEach {
			diff.WriteString(line.Str + "\n")
		}
	}
	change.Diff = cmp.Or(change.Diff, diff.String())
	return []appserver.FileChange{change}
}

func (c *claude) systemLine(line gjson.Result) {
	switch line.Get("subtype").Str {
	case "turn_duration":
		if c.queued+c.dequeued == 0 {
			c.end(appserver.Completed, nil)
		}
	case "compact_boundary":
		c.add(appserver.Item{Type: appserver.ItemCompaction})
	}
}

func (c *claude) attachmentLine(line gjson.Result) {
	switch attachment := line.Get("attachment"); attachment.Get("type").Str {
	case "queued_command":
		c.userContent(attachment.Get("prompt"))
	case "goal_status":
		c.goal = attachment.Get("condition").Str
		if attachment.Get("met").Bool() {
			c.goal = ""
		}
	}
}

func (c *claude) queueLine(line gjson.Result) {
	switch line.Get("operation").Str {
	case "enqueue":
		c.queued++
	case "dequeue":
		c.queued, c.dequeued = max(0, c.queued-1), c.dequeued+1
	case "remove":
		c.queued = max(0, c.queued-1)
	default: // the user took them all back
		c.queued = 0
	}
}
