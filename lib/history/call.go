package history

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"cx/lib/record"
	"cx/lib/rollout"
)

// A call is a tool call by the model whose output has not come yet. A paginated
// file has an item for most calls; a legacy file has little but call and output.
type call struct {
	id, name  string
	input     string        // JSON arguments, or free text
	arguments rollout.Value // the input, once it is parsed
	settled   bool          // an event has told how it ended
}

func callOf(e *rollout.Entry) *call {
	payload := bodyOf(e)
	switch kind := payload.Get("type"); {
	case kind.Is("function_call"):
		return &call{id: payload.Text("call_id"), name: toolName(payload), input: payload.Text("arguments")}
	case kind.Is("custom_tool_call"):
		return &call{id: payload.Text("call_id"), name: toolName(payload), input: payload.Text("input")}
	case kind.Is("local_shell_call"):
		return &call{id: payload.Text("call_id"), name: "shell", input: string(payload.Get("action").JSON())}
	}
	return nil
}

// toolName returns the name of the tool in a call. That of an MCP server is SERVER.TOOL, as in its
// item, so that it is never taken for one of Codex's own, such as shell.
func toolName(call rollout.Value) string {
	name, namespace := call.Text("name"), call.Text("namespace")
	if namespace != "" {
		namespace = strings.TrimSuffix(namespace, "__") + "__"
	}
	if qualified, isMCP := strings.CutPrefix(namespace+name, "mcp__"); isMCP {
		return strings.Replace(qualified, "__", ".", 1)
	}
	return name
}

func (c *call) argument(key string) rollout.Value {
	if !c.arguments.Present() {
		c.arguments = rollout.ParseValue([]byte(c.input))
	}
	return c.arguments.Get(key)
}

// commandLine returns the command of a call to any of the shell tools that Codex has had.
func (c *call) commandLine() (line string, ok bool) {
	switch c.name {
	case "exec_command":
		return c.argument("cmd").Text(), true
	case "shell_command":
		return c.argument("command").Text(), true
	case "shell", "container.exec":
		return record.CommandLine(c.argument("command").Texts()), true
	}
	return "", false
}

// patch returns the patch of a call to apply_patch, which the model may also make through the shell.
func (c *call) patch() (patch string, ok bool) {
	if c.name == "apply_patch" {
		return cmp.Or(c.argument("input").Text(), c.input), true
	}
	if !strings.Contains(c.input, patchStart) {
		return "", false
	}
	line, _ := c.commandLine()
	return line, strings.HasPrefix(line, "apply_patch")
}

func (d *decoder) responseItem(e *rollout.Entry) {
	if c := callOf(e); c != nil {
		d.begin(e, c)
		return
	}
	_, paginated := e.Ordinal()
	switch kind := e.Kind(); kind {
	case "function_call_output", "custom_tool_call_output":
		d.finish(e, paginated)
	case "message":
		d.contextMessage(e, paginated)
	case "web_search_call":
		if !paginated {
			action := e.Payload.Get("action")
			sought := cmp.Or(action.Text("query"), action.Text("queries", "0"), action.Text("url"))
			d.add(e, d.tool(e.Payload.Text("id"), "web_search", sought, "", false))
		}
	case "image_generation_call":
		d.add(e, d.tool(e.Payload.Text("id"), imageTool, e.Payload.Text("revised_prompt"), "", e.Payload.Get("status").Is("failed")))
	case "tool_search_call":
		d.add(e, d.tool(e.Payload.Text("call_id"), "tool_search", canonical(e.Payload.Get("arguments")), "", false))
	case "agent_message":
		d.add(e, agentMail(joinTexts(e.Payload.Get("content"), "\n")))
	case "reasoning", "compaction", "context_compaction", "ghost_snapshot", "tool_search_output", "additional_tools", "configuration_update":
	default:
		d.add(e, &record.Other{Kind: kind})
	}
}

func (d *decoder) begin(e *rollout.Entry, c *call) {
	d.calls[c.id] = c
	if _, isPatch := c.patch(); isPatch {
		return
	}
	if _, isCommand := c.commandLine(); isCommand {
		d.add(e, c.command(record.CommandRunning))
	} else if c.name == "update_plan" {
		plan := &record.Plan{Text: c.argument("explanation").Text()}
		for step := range c.argument("plan").Elements() {
			plan.Steps = append(plan.Steps, record.Step{Step: step.Text("step"), Status: step.Text("status")})
		}
		d.add(e, plan)
	}
}

// settle notes that an event tells how a call ended, and returns the call's id.
func (d *decoder) settle(id string) string {
	if c := d.calls[id]; c != nil {
		c.settled = true
	}
	d.withdraw(id)
	return id
}

// finish decodes a call's output.
func (d *decoder) finish(e *rollout.Entry, paginated bool) {
	id := e.Payload.Text("call_id")
	c, open := d.calls[id]
	delete(d.calls, id)
	if !open && id != "" { // an output that a client gave as input answers no call
		c = d.recallCall(id, e.Offset)
	}
	if c == nil || c.settled || c.name == "update_plan" {
		return
	}
	text := joinTexts(e.Payload.Get("output"), "\n")
	_, isCommand := c.commandLine()
	switch patch, isPatch := c.patch(); {
	case isPatch:
		out := parseOutput(text)
		applied := out.exit != nil && *out.exit == 0 || strings.HasPrefix(out.text, "Success")
		d.add(e, &record.Edit{ID: id, Changes: parsePatch(patch, d.absolute(c.folder()), d.Full), Failed: !applied})
	case c.name == "write_stdin" && !paginated:
		if command := d.session(string(c.argument("session_id").JSON()), e.Offset); command != nil {
			d.progress(e, command, parseOutput(text))
		}
	case isCommand && (!paginated || strings.HasPrefix(text, "exec_command failed")):
		d.progress(e, c, parseOutput(text))
	case !isCommand && c.name != "write_stdin": // of commands, items tell
		d.add(e, d.tool(id, c.name, c.input, text, strings.HasPrefix(text, "unsupported ") || strings.HasPrefix(text, "Script failed\n")))
	}
}

// progress adds what an output tells of a command: that it has ended, or what it has printed meanwhile.
func (d *decoder) progress(e *rollout.Entry, c *call, out output) {
	state := record.CommandDone
	if out.session != "" {
		state, d.sessions[out.session] = record.CommandRunning, c
		if out.text == "" {
			return
		}
	}
	d.withdraw(c.id)
	command := c.command(state)
	command.Exit, command.Result = out.exit, record.NewResult(out.text, d.Full)
	d.add(e, command)
}

func (c *call) command(state record.CommandState) *record.Command {
	line, _ := c.commandLine()
	return &record.Command{ID: c.id, Command: line, Cwd: c.folder(), State: state}
}

// folder returns the folder that a call asks for. See [decoder.absolute].
func (c *call) folder() string {
	return cmp.Or(c.argument("workdir").Text(), c.argument("working_directory").Text())
}

// absolute resolves a folder against that of the turn.
func (d *decoder) absolute(folder string) string {
	if path.IsAbs(folder) {
		return folder
	}
	return path.Join(d.recall(&d.cwd), folder)
}

// recallCall finds a call that was made before this run began, within its turn.
func (d *decoder) recallCall(id string, before int64) *call {
	settled := false
	for e, err := range d.from.backward(0, before, holding(id, turnStarted)) {
		if d.fail(err) || e.Kind() == turnStarted {
			break
		}
		if c := callOf(e); c != nil && c.id == id {
			c.settled = settled
			return c
		}
		settled = settled || e.Item.Get("id").Is(id) || e.Payload.Get(settlingKeys[e.Kind()]).Is(id)
	}
	return nil
}

// settlingKeys are the legacy events that tell how a call ended, each with the key of the call's id.
var settlingKeys = map[string]string{
	"exec_command_end": "call_id", "patch_apply_end": "call_id", "mcp_tool_call_end": "call_id", "sub_agent_activity": "event_id",
}

// session returns the command that runs in a session, if an event has not told of its end.
func (d *decoder) session(id string, before int64) *call {
	if c, known := d.sessions[id]; known {
		return c
	}
	mark := []byte(stillRunning + id + `\n`)
	for e, err := range d.from.backward(0, before, func(line []byte) bool { return bytes.Contains(line, mark) }) {
		if d.fail(err) {
			break
		}
		if c := d.recallCall(e.Payload.Text("call_id"), e.Offset); c != nil && c.name == "exec_command" {
			d.sessions[id] = c
			break
		}
	}
	return d.sessions[id]
}
