package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"cx/lib/appserver"
)

func (c *claude) toolUse(call gjson.Result, line members) {
	c.calls[call.Get("id").Str] = call
	c.release()
	if call.Get("name").Str == "Bash" {
		c.add(commandItem(call, line))
	}
}

func commandItem(call gjson.Result, line members) appserver.Item {
	return appserver.Item{
		Type: appserver.ItemCommand, ID: call.Get("id").Str, Status: appserver.InProgress,
		Command: call.Get("input.command").Str, Cwd: line["cwd"].Str,
	}
}

func (c *claude) toolResult(result gjson.Result, line members) {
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
		} else if !failed && !line["toolUseResult"].Get("backgroundTaskId").Exists() {
			item.ExitCode = new(0)
		}
		c.add(item)
	case "Edit", "Write":
		c.add(appserver.Item{Type: appserver.ItemFileChange, Status: outcome(failed), Changes: claudeChange(call, line["toolUseResult"])})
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
