package appserver

import "encoding/json"

// Notifications that every client may get, each with the type of its parameters.
const (
	NotifyThreadStarted = "thread/started"        // ThreadResult
	NotifyThreadStatus  = "thread/status/changed" // StatusChanged
	NotifyThreadClosed  = "thread/closed"         // ThreadRef
	NotifyThreadName    = "thread/name/updated"   // ThreadRef
)

// Notifications for the subscribers of a thread, each with the type of its parameters.
const (
	NotifyTurnStarted     = "turn/started"              // TurnEvent
	NotifyTurnCompleted   = "turn/completed"            // TurnEvent
	NotifyItemStarted     = "item/started"              // ItemEntry
	NotifyItemCompleted   = "item/completed"            // ItemEntry
	NotifyPlanUpdated     = "turn/plan/updated"         // PlanUpdated
	NotifyTokenUsage      = "thread/tokenUsage/updated" // TokenUsageUpdated
	NotifyQueueChanged    = "thread/queue/changed"      // ThreadRef
	NotifyRequestResolved = "serverRequest/resolved"    // RequestResolved
)

// frequentNotifications are those that a server is asked not to send unless they are wanted.
// The protocol has no way to ask for none; the client drops the rare rest itself.
var frequentNotifications = []string{
	NotifyThreadStarted, NotifyThreadStatus, NotifyThreadClosed, NotifyThreadName,
	NotifyTurnStarted, NotifyTurnCompleted, NotifyItemStarted, NotifyItemCompleted,
	NotifyPlanUpdated, NotifyTokenUsage, NotifyQueueChanged, NotifyRequestResolved,
	"account/rateLimits/updated", "app/list/updated", "configWarning", "hook/completed", "hook/started",
	"item/agentMessage/delta", "item/commandExecution/outputDelta", "item/commandExecution/terminalInteraction",
	"item/fileChange/outputDelta", "item/fileChange/patchUpdated", "item/mcpToolCall/progress", "item/plan/delta",
	"item/reasoning/summaryPartAdded", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta",
	"mcpServer/startupStatus/updated", "remoteControl/status/changed", "thread/readState/changed",
	"thread/realtime/outputAudio/delta", "thread/realtime/transcript/delta", "turn/diff/updated", "warning",
}

// StatusChanged reports a thread's new status.
type StatusChanged struct {
	ThreadID string       `json:"threadId"`
	Status   ThreadStatus `json:"status"`
}

// TurnEvent reports the start or the end of a turn.
type TurnEvent struct {
	ThreadID string `json:"threadId"`
	Turn     Turn   `json:"turn"`
}

// PlanUpdated reports the agent's checklist, which the server's history does not keep.
type PlanUpdated struct {
	ThreadID    string     `json:"threadId"`
	TurnID      string     `json:"turnId"`
	Explanation string     `json:"explanation,omitempty"`
	Plan        []PlanStep `json:"plan"`
}

// PlanStep is one line of a checklist. Status is pending, inProgress or completed.
type PlanStep struct {
	Step   string `json:"step"`
	Status string `json:"status"`
}

// TokenUsageUpdated reports a thread's use of tokens, which the server's history does not keep.
type TokenUsageUpdated struct {
	ThreadID   string     `json:"threadId"`
	TurnID     string     `json:"turnId"`
	TokenUsage TokenUsage `json:"tokenUsage"`
}

// TokenUsage counts the tokens of the last model request and of the whole thread.
type TokenUsage struct {
	Last               TokenCounts `json:"last"`
	Total              TokenCounts `json:"total"`
	ModelContextWindow int64       `json:"modelContextWindow,omitempty"`
}

// TokenCounts splits a number of tokens by kind.
type TokenCounts struct {
	InputTokens           int64 `json:"inputTokens"`
	CachedInputTokens     int64 `json:"cachedInputTokens"`
	OutputTokens          int64 `json:"outputTokens"`
	ReasoningOutputTokens int64 `json:"reasoningOutputTokens"`
	TotalTokens           int64 `json:"totalTokens"`
}

// RequestResolved reports that a request of the server's no longer awaits an answer.
type RequestResolved struct {
	ThreadID  string          `json:"threadId"`
	RequestID json.RawMessage `json:"requestId"`
}
