package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cx/lib/appserver"
	"cx/lib/fault"
	"cx/lib/home"
)

const hooksList appserver.Method[hooksParams, appserver.Page[hooksOfFolder]] = "hooks/list"

type hooksParams struct {
	Cwds []string `json:"cwds"`
}

type hooksOfFolder struct {
	Hooks    []hook   `json:"hooks"`
	Warnings []string `json:"warnings"`
}

// hook is a handler as Codex sees it.
type hook struct {
	Key         string `json:"key"`
	Event       string `json:"eventName"`
	Command     string `json:"command"`
	Source      string `json:"source"`
	Enabled     bool   `json:"enabled"`
	CurrentHash string `json:"currentHash"`
	TrustStatus string `json:"trustStatus"`
}

func (h hook) runs() bool { return h.Enabled && h.TrustStatus == "trusted" }

type trust struct {
	Hash string `json:"trusted_hash"`
}

func (h hook) state(value *trust) edit {
	return edit{"hooks.state." + strconv.Quote(h.Key), "replace", value}
}

// CodexHooks are cx's hooks in one Codex home.
type CodexHooks struct {
	Dir     home.Dir
	Client  *appserver.Client // of any server in that home
	Program string            // the path of cx-send
}

// Path returns the file that lists the hooks.
func (c CodexHooks) Path() string { return c.Dir.Path("hooks.json") }

// ErrNotInstalled says that none of cx's hooks is listed.
var ErrNotInstalled = errors.New("cx's hooks are not installed")

// Install adds the hooks, has Codex trust them, and reads the result back.
func (c CodexHooks) Install(ctx context.Context) (changed bool, err error) {
	if _, err := c.list(ctx); err != nil { // a Codex without hooks gets no file
		return false, err
	}
	if changed, err = EditJSON(c.Path(), func(object []byte) ([]byte, error) { return addHooks(object, c.Program) }); err != nil {
		return false, err
	}
	listed, err := c.list(ctx)
	if err != nil {
		return changed, err
	}
	var edits []edit
	for _, h := range listed.Hooks {
		if h.Command == hookCommand(c.Program) && !h.runs() {
			edits = append(edits, h.state(&trust{h.CurrentHash}))
		}
	}
	changed = changed || len(edits) > 0
	if changed {
		if _, err := configWrite.Call(ctx, c.Client, writeParams{append([]edit{}, edits...), true}); err != nil {
			return changed, err
		}
	}
	err = c.Check(ctx)
	if errors.Is(err, ErrNotInstalled) {
		why := "features.hooks may be off in config.toml"
		if len(listed.Warnings) > 0 {
			why = listed.Warnings[0]
		}
		err = fault.Failed.Errorf("Codex does not list the hooks in %s: %s", c.Path(), why)
	}
	return changed, err
}

// Check returns nil if Codex would run this installation's cx-send on every event.
func (c CodexHooks) Check(ctx context.Context) error {
	listed, err := c.list(ctx)
	if err != nil {
		return err
	} else if len(listed.Hooks) == 0 {
		return ErrNotInstalled
	}
	for _, event := range hookEvents {
		i := slices.IndexFunc(listed.Hooks, func(h hook) bool { return strings.EqualFold(h.Event, event) })
		switch {
		case i < 0:
			return fault.Refused.Errorf("the %s hook is missing", event)
		case listed.Hooks[i].Command != hookCommand(c.Program):
			return fault.Refused.Errorf("the %s hook runs another cx-send: %s", event, listed.Hooks[i].Command)
		case !listed.Hooks[i].runs():
			return fault.Refused.Errorf("the %s hook is disabled or not trusted", event)
		}
	}
	return nil
}

// Remove takes out the hooks and Codex's trust in them. The trust goes first,
// since only the hooks lead to it.
func (c CodexHooks) Remove(ctx context.Context) (changed bool, err error) {
	listed, err := c.list(ctx)
	if err != nil && !errors.Is(err, fault.Unsupported) {
		return false, err
	}
	if len(listed.Hooks) > 0 {
		if err := c.distrust(ctx, listed.Hooks); err != nil {
			return false, err
		}
	}
	return RemoveHooks(c.Dir)
}

// RemoveHooks takes the hooks out of their file, which needs no Codex.
func RemoveHooks(dir home.Dir) (changed bool, err error) {
	return EditJSON(CodexHooks{Dir: dir}.Path(), removeHooks)
}

func (c CodexHooks) distrust(ctx context.Context, ours []hook) error {
	table, err := userConfig(ctx, c.Client, "hooks")
	if err != nil {
		return err
	}
	others := table.Get("state").Map()
	var edits []edit
	for _, h := range ours {
		delete(others, h.Key)
		edits = append(edits, h.state(nil))
	}
	if len(others) == 0 && len(table.Map()) == 1 && table.Get("state").Exists() {
		edits = []edit{{KeyPath: "hooks", Strategy: "replace"}} // leaves no empty table behind
	}
	_, err = configWrite.Call(ctx, c.Client, writeParams{edits, true})
	return err
}

// list returns our hooks among the user's.
func (c CodexHooks) list(ctx context.Context) (listed hooksOfFolder, err error) {
	page, err := hooksList.Call(ctx, c.Client, hooksParams{Cwds: []string{string(c.Dir)}})
	if appserver.Unsupported(err) {
		return listed, fault.Unsupported.Errorf("this Codex cannot trust hooks; upgrade it")
	} else if err != nil || len(page.Data) != 1 {
		return listed, fmt.Errorf("list Codex's hooks: %w", cmp.Or(err, errors.New("the reply is empty")))
	}
	listed = page.Data[0]
	listed.Hooks = slices.DeleteFunc(listed.Hooks, func(h hook) bool { return h.Source != "user" || !ourCommand.MatchString(h.Command) })
	return listed, nil
}
