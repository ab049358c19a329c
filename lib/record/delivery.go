package record

import (
	"strings"
	"time"
)

// Message asks cx-send to send. Its fields are that tool's flags.
type Message struct {
	Thread  string   `json:"thread"`
	Text    string   `json:"text"`
	Key     string   `json:"key,omitempty"`
	Mode    string   `json:"mode,omitempty"`
	BasedOn string   `json:"based_on,omitempty"`
	Wait    string   `json:"wait,omitempty"`
	Timeout string   `json:"timeout,omitempty"`
	Image   []string `json:"image,omitempty"`
	DryRun  bool     `json:"dry_run,omitempty"`

	Label      string `json:"label,omitempty"` // groups messages in the journal, as for a budget
	Supervisor string `json:"supervisor,omitempty"`
}

// Delivery is how far a message has come: the value of a receipt's "state" field.
type Delivery string

// The states of delivery.
const (
	NotSent   Delivery = "not_sent"  // proven not to have left
	Queued    Delivery = "queued"    // held durably, in Codex's queue or cx's inbox
	Accepted  Delivery = "accepted"  // Codex took it; the model has not seen it yet
	Delivered Delivery = "delivered" // it stands in the thread's history
	Answered  Delivery = "answered"  // delivered, and that turn has ended
	Dropped   Delivery = "dropped"   // accepted, but the turn ended without it
	Unproven  Delivery = "unknown"   // the link broke after it left
)

// Receipt says what is proven about a message.
type Receipt struct {
	Key    string    `json:"key"`
	Thread string    `json:"thread"`
	Time   time.Time `json:"time,omitzero"`
	State  Delivery  `json:"state"`
	Route  string    `json:"route,omitempty"`
	Turn   string    `json:"turn,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Answer string    `json:"answer,omitempty"`

	Outcome TurnState `json:"outcome,omitempty"` // how the turn that took the message ended
	Note    string    `json:"note,omitempty"`    // set if the state is the user's word, not proof
	Preview string    `json:"preview,omitempty"`
}

// Type implements [Record].
func (*Message) Type() Type { return TypeMessage }

// Type implements [Record].
func (*Receipt) Type() Type { return TypeReceipt }

const clientIDPrefix = "cx:"

// ClientID returns the id under which Codex stores the message with this key.
func ClientID(key string) string { return clientIDPrefix + key }

// KeyOf returns the key in a stored client id, or "" if cx did not send the message.
func KeyOf(clientID string) string {
	if key, ours := strings.CutPrefix(clientID, clientIDPrefix); ours {
		return key
	}
	return ""
}
