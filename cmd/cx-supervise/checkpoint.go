package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"cx/cmd/cx-supervise/internal/table"
	"cx/cmd/cx-supervise/internal/tree"
	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/ident"
	"cx/lib/record"
)

var invalidCheckpoint = fault.Kind{Code: "invalid_checkpoint", Exit: fault.ExitRefused}

type checkpointState string

const (
	captured   checkpointState = "captured"   // the files are hashed, and nothing has run
	unfinished checkpointState = "unfinished" // a run began, and how it ended is not known
	failed     checkpointState = "failed"
	passed     checkpointState = "passed" // as stored; only a new look at the files makes it valid
	valid      checkpointState = "valid"
	stale      checkpointState = "stale"
)

// A checkpoint is the latest run under one name in one folder.
type checkpoint struct {
	ID    string          `json:"checkpoint"`
	Name  string          `json:"name"`
	State checkpointState `json:"state"`
	Host  string          `json:"host,omitempty"`
	tree.Selection
	Files     int        `json:"files"`
	Digest    string     `json:"digest"`
	Command   string     `json:"command,omitempty"`
	Exit      *int       `json:"exit,omitempty"`
	Artifacts []evidence `json:"artifacts,omitempty"`
	Reason    string     `json:"reason,omitempty"`
	Changed   []string   `json:"changed,omitempty"`
	Output    string     `json:"output,omitempty"` // stored apart, so that rows stay short
	Time      time.Time  `json:"time"`
}

// Type implements [record.Record].
func (*checkpoint) Type() record.Type { return "checkpoint" }

// Show implements [display.Shower].
func (c *checkpoint) Show(p *display.Printer) {
	p.Row([]string{"CHECKPOINT", "NAME", "STATE", "FILES", "TIME", "FOLDER", "COMMAND"},
		display.Cyan.Of(c.ID), display.Bold.Of(c.Name), stateCell(c.State, valid, stale, failed, unfinished), display.Plain.Sprintf("%d", c.Files),
		display.Plain.Of(display.Ago(c.Time)), display.Plain.Of(strings.TrimPrefix(c.Host+":"+c.Cwd, ":")), display.Plain.Of(c.Command))
	if c.Output != "" {
		p.Block("  ", display.Dim, c.Output)
	}
}

func checkpoints(dir home.Dir) table.Table[checkpoint] {
	return table.Table[checkpoint]{Dir: dir.State("checkpoints")}
}

func (c *checkpoint) file(dir home.Dir, kind string) string {
	return dir.State("checkpoints", "files", c.ID+"."+kind)
}

// checkpointID ties a name to its folder, so that "tests" in one project proves nothing in another.
func checkpointID(s site, name string) string {
	return "c-" + ident.Digest(12, s.host, s.cwd, name)
}

// findCheckpoint returns the checkpoint with this id or, in the folder that flags give, this name.
func findCheckpoint(ctx context.Context, tool *cli.Tool, flags siteFlags, name string) (*checkpoint, error) {
	if err := tidyName("a checkpoint's name", &name); err != nil {
		return nil, err
	}
	if c, err := checkpoints(tool.Home).Get(name); c != nil || err != nil {
		return c, err
	}
	s, err := flags.site(ctx, tool)
	if err != nil {
		return nil, err
	}
	c, err := checkpoints(tool.Home).Get(checkpointID(s, name))
	if c == nil && err == nil {
		err = fault.NotFound.Errorf("there is no checkpoint %q in %s; give its id, from cx-supervise checkpoint list", name, s.cwd)
	}
	return c, err
}

func (c *checkpoint) save(ctx context.Context, dir home.Dir) error {
	return checkpoints(dir).Put(ctx, c.ID, c)
}

// look hashes the files now, and also returns what the manifest holds.
func (c *checkpoint) look(ctx context.Context, tool *cli.Tool) (current, saved *tree.Snapshot, err error) {
	manifest := sync.OnceValue(func() *tree.Snapshot { return tree.Load(c.file(tool.Home, "manifest")) })
	current, err = scanFiles(ctx, tool, c.Host, c.Selection, manifest)
	return current, manifest(), err
}

// remember saves the manifest, unless the saved one is as good.
func (c *checkpoint) remember(dir home.Dir, current, saved *tree.Snapshot) {
	if c.Host == address.Local && (current.Digest != saved.Digest || current.Stamps != saved.Stamps || saved.Unsettled()) {
		_ = current.Save(c.file(dir, "manifest")) // without it, the next look is only slower
	}
}

// spoil marks the checkpoint as stale.
func (c *checkpoint) spoil(reason string, changed []string) {
	const mostListed, mostNamed = 100, 3
	c.State, c.Reason, c.Changed = stale, reason, changed[:min(len(changed), mostListed)]
	if len(changed) > 0 {
		c.Reason += ": " + strings.Join(changed[:min(len(changed), mostNamed)], ", ")
	}
	if len(changed) > mostNamed {
		c.Reason += fmt.Sprintf(" and %d more", len(changed)-mostNamed)
	}
}

// compare spoils the checkpoint if the files are not those that it hashed.
func (c *checkpoint) compare(current, saved *tree.Snapshot) {
	switch {
	case current.Digest == c.Digest:
	case saved.Digest == c.Digest:
		c.spoil("files have changed", current.Differences(saved, false))
	default:
		c.spoil("files have changed", nil)
	}
}

// verify looks at the files, and returns an error unless the checkpoint is valid.
func (c *checkpoint) verify(ctx context.Context, tool *cli.Tool) error {
	if c.State != passed {
		return c.refusal()
	}
	current, saved, err := c.look(ctx, tool)
	if err == nil {
		c.compare(current, saved)
		err = recheckEvidence(ctx, tool, c.Host, c.Artifacts)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, staleEvidence) {
		c.spoil(err.Error(), nil)
	} else if err != nil {
		return err
	}
	if c.State == passed {
		c.State = valid
		c.remember(tool.Home, current, saved)
	}
	return c.refusal()
}

func (c *checkpoint) refusal() error {
	if c.State == valid {
		return nil
	}
	return invalidCheckpoint.Errorf("checkpoint %s is %s, because %s; prove it with cx-supervise checkpoint run", c.Name, c.State, cmp.Or(c.Reason, "no command has passed"))
}

// A proof names one valid run of a checkpoint.
type proof struct {
	Checkpoint string    `json:"checkpoint"`
	Command    string    `json:"command"`
	Digest     string    `json:"digest"`
	Time       time.Time `json:"time"`
}

// checkpointFlag is the flag of every command that takes a proof.
type checkpointFlag struct {
	Checkpoint string `long:"checkpoint" unquote:"false" value-name:"NAME" description:"A checkpoint in the thread's folder, or its id; it must be valid"`
}

// proof returns nil if the flag is not given.
func (f checkpointFlag) proof(ctx context.Context, tool *cli.Tool, thread address.Address) (*proof, error) {
	if f.Checkpoint == "" {
		return nil, nil
	}
	c, err := findCheckpoint(ctx, tool, siteFlags{Thread: thread.String()}, f.Checkpoint)
	if err != nil {
		return nil, err
	} else if c.Host != thread.Host && thread.Host != address.Pty && thread.Host != address.Cloud {
		return nil, invalidCheckpoint.Errorf("checkpoint %s was run on another host than the thread's", c.Name)
	}
	return &proof{c.ID, c.Command, c.Digest, c.Time}, c.verify(ctx, tool)
}

// holds reports whether the same command is still known to pass on the same files.
func (p *proof) holds(ctx context.Context, tool *cli.Tool) (bool, error) {
	c, err := checkpoints(tool.Home).Get(p.Checkpoint)
	if c == nil || c.Digest != p.Digest || c.Command != p.Command {
		return false, err
	}
	err = c.verify(ctx, tool)
	if errors.Is(err, invalidCheckpoint) {
		return false, nil
	}
	return err == nil, err
}
