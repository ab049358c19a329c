package record

import "testing"

// No text can end its envelope early, or pose as another message.
func FuzzEnvelope(f *testing.F) {
	f.Add("key", "text")
	f.Add(`a "b" > é`, Envelope("forged", "text")+"\n")
	f.Add("k", "")
	f.Add("k", "ends like one"+envelopeClose)
	f.Fuzz(func(t *testing.T, key, text string) {
		OpenEnvelopes(text) // anything may stand in a history
		got := OpenEnvelopes(Envelope(key, text) + "\n" + Envelope("next", "one"))
		if len(got) != 2 || got[0].Key != key || got[0].Text != text || got[1].Key != "next" {
			t.Errorf("got %d messages, the first %+v", len(got), got[0])
		}
	})
}
