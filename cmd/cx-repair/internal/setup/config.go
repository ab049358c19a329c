package setup

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"cx/lib/appserver"
)

// Connect returns a client of any server in the Codex home.
type Connect func() (*appserver.Client, error)

// Codex's config.toml is written by a server of Codex, never by cx.
const (
	configRead  appserver.Method[readParams, json.RawMessage]  = "config/read"
	configWrite appserver.Method[writeParams, appserver.Empty] = "config/batchWrite"
)

type readParams struct {
	IncludeLayers bool `json:"includeLayers"`
}

type writeParams struct {
	Edits  []edit `json:"edits"`
	Reload bool   `json:"reloadUserConfig,omitempty"`
}

// An edit sets a key of config.toml, or removes it if the value is nil.
type edit struct {
	KeyPath  string `json:"keyPath"`
	Strategy string `json:"mergeStrategy"`
	Value    any    `json:"value"`
}

// userConfig returns a table as the user's own file has it, without the other layers.
func userConfig(ctx context.Context, connect Connect, table string) (gjson.Result, error) {
	client, err := connect()
	if err != nil {
		return gjson.Result{}, err
	}
	config, err := configRead.Call(ctx, client, readParams{IncludeLayers: true})
	return gjson.GetBytes(config, `layers.#(name.type=="user").config.`+table), err
}
