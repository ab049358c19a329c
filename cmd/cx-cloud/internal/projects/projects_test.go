package projects

import (
	"encoding/base64"
	"strings"
	"testing"
)

// The vector was signed elsewhere, with the seed of 32 bytes 0x01.
func TestVerify(t *testing.T) {
	const identity = "MCowBQYDK2VwAyEAiojj3XQJ8ZX9UtstPLpdcspnCb8dlBIb83SIAbQPb1w="
	nonce := strings.Repeat("0", 64)
	signature, _ := base64.StdEncoding.DecodeString("V/vBsa80jMNzqUHXAoN0RCXe7EGYDAwu+2hpX2jUCgjmZp35bA+TxNtWHsa447o/NvqrYLYfjRnGnfqKjy9BCA==")
	good := signed{`{"domain":"codex.taskProject.list.v1","request":{"environmentId":"e1","nonce":"` + nonce + `"},"catalog":{"environmentId":"e1","projects":[]}}`, signature}
	request := ids{"environmentId": "e1", "nonce": nonce}
	if p, err := good.verify(identity, "taskProject/list", request); err != nil || p.Catalog.Environment != "e1" {
		t.Fatalf("got %+v, %v", p, err)
	}
	for want, c := range map[string]struct {
		reply            signed
		identity, method string
		request          ids
	}{
		"no key":    {good, "", "taskProject/list", request},
		"signature": {signed{good.Payload + " ", signature}, identity, "taskProject/list", request},
		"domain":    {good, identity, "taskProject/assign", request},
		"nonce":     {good, identity, "taskProject/list", ids{"environmentId": "e1", "nonce": "1"}},
		"request":   {good, identity, "taskProject/list", ids{"nonce": nonce}},
	} {
		if _, err := c.reply.verify(c.identity, c.method, c.request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}
