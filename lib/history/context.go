package history

import (
	"bytes"
	"strings"

	"cx/lib/record"
	"cx/lib/rollout"
)

// contextMessage decodes a message to the model. Most are context that Codex
// added, or the twins of events; a few tell what no event does.
func (d *decoder) contextMessage(e *rollout.Entry, paginated bool) {
	role, content := e.Payload.Get("role"), e.Payload.Get("content")
	switch {
	case role.Is("developer") && bytes.Contains(content, []byte("cx-message")):
		if text := joinTexts(content, "\n"); strings.HasPrefix(text, record.EnvelopeMark) {
			d.hookPrompt(e, text)
		}
	case role.Is("user") && !paginated && bytes.Contains(content, []byte("hook_prompt")):
		if _, text, ok := element(joinTexts(content, "\n"), "<hook_prompt ", ">"); ok {
			d.hookPrompt(e, unescapeXML.Replace(strings.TrimSuffix(text, "</hook_prompt>")))
		}
	case role.Is("user") && !paginated && bytes.Contains(content, []byte("user_shell_command")):
		if line, result, ok := element(joinTexts(content, "\n"), "<user_shell_command>\n<command>\n", "\n</command>\n<result>\n"); ok {
			out := parseOutput(strings.TrimSuffix(result, "\n</result>\n</user_shell_command>"))
			command := d.command(&call{}, record.CommandDone)
			command.Command, command.Exit, command.Result = line, out.exit, record.NewResult(out.text, d.Full)
			d.add(e, command)
		}
	}
}

// element cuts a text that begins with start at the first end.
func element(text, start, end string) (inside, after string, ok bool) {
	if text, ok = strings.CutPrefix(text, start); !ok {
		return "", "", false
	}
	return strings.Cut(text, end)
}

var unescapeXML = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&quot;", `"`, "&apos;", "'", "&amp;", "&")
