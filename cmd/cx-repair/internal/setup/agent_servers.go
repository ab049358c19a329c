package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"cx/lib/appserver"
	"cx/lib/fault"
	"cx/lib/home"
)

// A Registration puts cx-pty's MCP server, and the hooks that bring answers back,
// into the settings of agent programs, or takes them out. Each method reads the result back.
type Registration struct {
	Dir     home.Dir
	Program string // the path of cx-pty
	Remove  bool
}

const serverName = "cx"

// args name the home, since agents give their servers few variables.
func (r Registration) args(more ...string) []string {
	return append([]string{"--home", string(r.Dir)}, more...)
}

// ownServer reports whether an entry under our name is ours, and refuses to replace one that is not.
func (r Registration) ownServer(entry gjson.Result) (bool, error) {
	ours := filepath.Base(entry.Get("command").Str) == "cx-pty"
	if entry.Exists() && !ours && !r.Remove {
		return false, fault.Refused.Errorf("another MCP server is named %s", serverName)
	}
	return ours, nil
}

// current reports whether an entry is as it should be.
func (r Registration) current(entry gjson.Result) bool {
	var args []string
	_ = json.Unmarshal([]byte(entry.Get("args").Raw), &args) // what is no list differs
	return entry.Get("command").Str == r.Program && slices.Equal(args, r.args("mcp"))
}

// editAndCheck is [EditJSON], and then checks that the file needs no more of it.
func editAndCheck(path string, edit func([]byte) ([]byte, error)) (changed bool, err error) {
	changed, err = EditJSON(path, edit)
	if !changed || err != nil {
		return changed, err
	}
	if again, err := EditJSON(path, edit); again || err != nil {
		return true, errors.Join(fault.Failed.Errorf("%s was changed by another program meanwhile; run this again", path), err)
	}
	return true, nil
}

// Server edits a file that lists mcpServers, as those of Claude Code and Cursor do.
// What the user has added to our entry stays.
func (r Registration) Server(path string) (changed bool, err error) {
	const key = "mcpServers." + serverName
	return editAndCheck(path, func(object []byte) ([]byte, error) {
		entry := gjson.GetBytes(object, key)
		switch ours, err := r.ownServer(entry); {
		case err != nil, r.Remove && !ours, !r.Remove && r.current(entry):
			return object, err
		case r.Remove:
			return prune(object, key)
		}
		object, err := sjson.SetBytes(object, key+".command", r.Program)
		if err != nil {
			return nil, err
		}
		return sjson.SetBytes(object, key+".args", r.args("mcp"))
	})
}

// prune deletes a value, and the lists and objects that this leaves empty.
func prune(object []byte, path string) ([]byte, error) {
	object, err := sjson.DeleteBytes(object, path)
	if dot := strings.LastIndexByte(path, '.'); err == nil && dot >= 0 {
		if left := gjson.GetBytes(object, path[:dot]+"|@ugly").Raw; left == "{}" || left == "[]" {
			return prune(object, path[:dot])
		}
	}
	return object, err
}

// ClaudeServer is [Registration.Server] under the lock that Claude Code takes, since it
// keeps its own state in the same file.
func (r Registration) ClaudeServer(ctx context.Context, path string) (changed bool, err error) {
	const abandoned = 20 * time.Second
	for lock := path + ".lock"; ; time.Sleep(20 * time.Millisecond) {
		if err := os.Mkdir(lock, 0o700); err == nil {
			defer os.Remove(lock)
			return r.Server(path)
		} else if !errors.Is(err, fs.ErrExist) || ctx.Err() != nil {
			return false, cmp.Or(ctx.Err(), err)
		} else if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > abandoned {
			return r.Server(path)
		}
	}
}

// CodexServer has a server of Codex edit config.toml.
func (r Registration) CodexServer(ctx context.Context, client *appserver.Client) (changed bool, err error) {
	const key, seconds = "mcp_servers." + serverName, 600
	read := func() (gjson.Result, error) {
		return userConfig(ctx, client, "mcp_servers")
	}
	servers, err := read()
	if err != nil {
		return false, err
	}
	entry := servers.Get(serverName)
	edits := []edit{{key + ".command", "replace", r.Program}, {key + ".args", "replace", r.args("mcp")}}
	switch ours, err := r.ownServer(entry); {
	case err != nil, r.Remove && !ours, !r.Remove && r.current(entry):
		return false, err
	case r.Remove && len(servers.Map()) == 1:
		edits = []edit{{"mcp_servers", "replace", nil}}
	case r.Remove:
		edits = []edit{{key, "replace", nil}}
	case !ours:
		// Codex hands a server only the variables that it names. None of these is a secret.
		variables := []string{"CX_PTY", "CX_LINEAGE", "CX_CODEX", "CX_CLAUDE", "CX_CURSOR", "CX_GROK", "CLAUDE_CONFIG_DIR", "GROK_HOME"}
		edits = append(edits, edit{key + ".env_vars", "replace", variables}, edit{key + ".tool_timeout_sec", "replace", seconds})
	}
	if _, err := configWrite.Call(ctx, client, writeParams{Edits: edits}); err != nil {
		return false, err
	}
	servers, err = read()
	if err == nil && r.current(servers.Get(serverName)) == r.Remove {
		err = fault.Failed.Errorf("Codex does not show the change to %s", key)
	}
	return true, err
}

// GrokServer has Grok edit its config.toml, which is at path.
func (r Registration) GrokServer(ctx context.Context, path string) (changed bool, err error) {
	table := func() string {
		config, _ := os.ReadFile(path) // Grok makes it, or says why not
		return regexp.MustCompile(`(?m)^\[mcp_servers\.` + serverName + `\]\s*\n(?:[^\[\n].*\n?|\n)*`).FindString(string(config))
	}
	done := func() bool {
		if r.Remove {
			return !strings.Contains(table(), "cx-pty")
		}
		return strings.Contains(table(), r.Program) && strings.Contains(table(), string(r.Dir))
	}
	args := append([]string{"mcp", "add", "--scope", "user", serverName, "--", r.Program}, r.args("mcp")...)
	switch {
	case done():
		return false, nil
	case r.Remove:
		args = []string{"mcp", "remove", "--scope", "user", serverName}
	case table() != "" && !strings.Contains(table(), "cx-pty"):
		return false, fault.Refused.Errorf("%s: another MCP server is named %s", path, serverName)
	}
	if output, err := exec.CommandContext(ctx, cmp.Or(os.Getenv("CX_GROK"), "grok"), args...).CombinedOutput(); err != nil {
		return false, fmt.Errorf("grok mcp %s: %w: %.300s", args[1], err, output)
	} else if !done() {
		return true, fault.Failed.Errorf("%s does not show the change", path)
	}
	return true, nil
}
