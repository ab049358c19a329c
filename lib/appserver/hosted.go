package appserver

// HostedStartParams describes a new thread and its first message, for the hosts that cannot
// make one without the other.
type HostedStartParams struct {
	ThreadStartParams
	Environment         string  `json:"environment,omitempty"`
	Branch              string  `json:"branch,omitempty"`
	Attempts            int     `json:"attempts,omitempty"`
	Name                string  `json:"name,omitempty"`
	Input               []Input `json:"input,omitempty"`
	ClientUserMessageID string  `json:"clientUserMessageId,omitempty"`
}

// HostedStartResult holds the new thread. Unless InputTaken is set, naming it and starting its
// first turn are still to do.
type HostedStartResult struct {
	Thread     Thread `json:"thread"`
	InputTaken bool   `json:"inputTaken,omitempty"`
}

// NotifyWarning carries a [Warning]. cx's helpers send it for a failure that they outlive.
const NotifyWarning = "warning"

// Warning is trouble with one thread, or with all if it names none.
type Warning struct {
	ThreadID string `json:"threadId,omitempty"`
	Message  string `json:"message"`
}
