package appserver

import (
	"encoding/json"
	"fmt"
)

// Message is one protocol message: a request (ID and Method), a notification (Method
// alone) or a reply (ID, and Result or Error).
type Message struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
	// EmittedAtMs is when a newer Codex sent a notification, by its own clock.
	EmittedAtMs int64 `json:"emittedAtMs,omitempty"`
}

// IsRequest reports whether m awaits an answer.
func (m Message) IsRequest() bool { return m.Method != "" && len(m.ID) > 0 }

// Decode stores m's parameters in params.
func (m Message) Decode(params any) error {
	if err := json.Unmarshal(m.Params, params); err != nil {
		return fmt.Errorf("decode %s: %w", m.Method, err)
	}
	return nil
}

// outgoing is a Message whose payload is yet to be encoded.
type outgoing struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params any             `json:"params,omitempty"`
	Result any             `json:"result,omitempty"`
}
