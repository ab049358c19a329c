package attention

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"cx/lib/history"
	"cx/lib/record"
	"cx/lib/rollout"
)

// callPrefix begins the id of a request that only the thread's file has shown.
const callPrefix = "call-"

// ripening is how long a call must be open to count as a request. Codex itself
// answers at once where nobody can be asked.
const ripening = time.Second

// askingTools holds the kind of request that a call to each tool makes. No hook fires for these.
// An elicitation is not among them: in the file it looks like any MCP call that takes long.
var askingTools = map[string]string{"request_user_input": KindQuestion, "request_permissions": KindPermissions}

// askingCall returns the request of the call at which a running turn stands, if that call
// asks the user, and whether it is ripe.
func askingCall(ctx context.Context, h *history.History) (request *record.Approval, ripe bool, err error) {
	call, err := firstOpenCall(h.Content())
	if err != nil || askingTools[call.tool] == "" {
		return nil, false, err
	}
	status, err := h.Status(ctx)
	if err != nil || status.Status != record.Running {
		return nil, false, err
	}
	r := &Request{ID: callPrefix + newID(h.Address, status.Turn, call.id), Kind: askingTools[call.tool], seen: call.made}
	_ = json.Unmarshal([]byte(call.arguments), &r.params) // the model wrote them, and Codex is their judge
	r.TurnID = status.Turn
	request = r.Record(ctx, nil, h.Address)
	request.Answerable = false
	return request, time.Since(call.made) >= ripening, nil
}

type openCall struct {
	id, tool, arguments string
	made                time.Time
}

// firstOpenCall returns the earliest call of the latest step that has no output yet, or
// the zero one. Codex writes outputs in the order of their calls.
func firstOpenCall(content *rollout.Content) (first openCall, err error) {
	const lookBack = 64 // lines; a step that waits adds only those of its other calls
	returned, lines := map[string]bool{}, 0
	for entry, err := range rollout.Parsed(content.LinesBackward(0, rollout.End)) {
		if err != nil {
			return openCall{}, err
		}
		lines++
		switch kind, id := entry.Kind(), entry.Payload.Text("call_id"); {
		case lines > lookBack, kind == "task_started", strings.HasSuffix(kind, "_call") && returned[id]:
			return first, nil
		case strings.HasSuffix(kind, "_call_output"):
			returned[id] = true
		case kind == "function_call", kind == "custom_tool_call":
			first = openCall{id, entry.Payload.Text("name"), entry.Payload.Text("arguments"), entry.Time()}
		}
	}
	return first, nil
}
