package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"cx/cmd/cx-supervise/internal/tree"
	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/record"
	"cx/lib/store"
)

type checkpointCommands struct {
	Run     checkpointRun     `command:"run" description:"Hash the files, run a command, and see that they stayed the same"`
	Verify  checkpointVerify  `command:"verify" description:"Exit 0 only if the command passed on the files as they are now"`
	Capture checkpointCapture `command:"capture" description:"Hash the files now, for a later run"`
	Attach  checkpointAttach  `command:"attach" description:"Add artifacts to a valid checkpoint"`
	List    checkpointList    `command:"list" description:"List the checkpoints, without looking at the files"`
}

// selectionFlags choose the files of a checkpoint.
type selectionFlags struct {
	siteFlags
	Paths   []string `long:"path" unquote:"false" value-name:"PATH" description:"Hash this, not the whole folder; may be repeated"`
	Exclude []string `long:"exclude" unquote:"false" value-name:"PATTERN" description:"Leave out this path, or with **/ before it this name; may be repeated"`
}

// define returns a new checkpoint, and the one that it replaces, if any. With no
// flags it keeps that one's files.
func (f selectionFlags) define(ctx context.Context, tool *cli.Tool, name string) (c, old *checkpoint, err error) {
	if err := tidyName("a checkpoint's name", &name); err != nil {
		return nil, nil, err
	}
	s, err := f.site(ctx, tool)
	if err != nil {
		return nil, nil, err
	} else if s.cwd == "" {
		return nil, nil, fault.Usage.Errorf("name the folder on %s with --cwd, or use --thread", s.host)
	}
	c = &checkpoint{ID: checkpointID(s, name), Name: name, Host: s.host, State: captured, Time: now()}
	if old, err = checkpoints(tool.Home).Get(c.ID); err != nil {
		return nil, nil, err
	}
	c.Selection = tree.Selection{Cwd: s.cwd, Paths: f.Paths, Exclude: f.Exclude}
	if old != nil && len(f.Paths)+len(f.Exclude) == 0 {
		c.Selection = old.Selection
	}
	c.Selection, err = c.Clean()
	return c, old, err
}

// capture makes the checkpoint one of these files.
func (c *checkpoint) capture(tool *cli.Tool, current, saved *tree.Snapshot) error {
	if current.Count == 0 {
		return fault.BadInput.Errorf("no file in %s is selected, so a checkpoint would prove nothing", c.Cwd)
	}
	c.Digest, c.Files = current.Digest, current.Count
	c.remember(tool.Home, current, saved)
	return nil
}

type checkpointCapture struct {
	selectionFlags
	Args nameArgument `positional-args:"yes"`
}

func (o *checkpointCapture) Run(ctx context.Context, tool *cli.Tool) error {
	c, _, err := o.define(ctx, tool, o.Args.Name)
	if err != nil {
		return err
	}
	current, saved, err := c.look(ctx, tool)
	if err != nil {
		return err
	}
	if err := c.capture(tool, current, saved); err != nil {
		return err
	}
	if err := c.save(ctx, tool.Home); err != nil {
		return err
	}
	return tool.Out.Write(c)
}

type checkpointRun struct {
	ownsSignals
	selectionFlags
	Timeout time.Duration    `long:"timeout" value-name:"DURATION" description:"End the command after this long"`
	Args    commandArguments `positional-args:"yes"`
}

func (o *checkpointRun) Run(ctx context.Context, tool *cli.Tool) error {
	c, old, err := o.define(ctx, tool, o.Args.Name)
	if err != nil {
		return err
	}
	before, saved, err := c.look(ctx, tool)
	if err != nil {
		return err
	}
	if old != nil && old.State == captured {
		old.compare(before, saved)
		if old.State == stale {
			return invalidCheckpoint.Errorf("since checkpoint %s was captured, %s; capture it again", c.Name, old.Reason)
		}
	}
	if err := c.capture(tool, before, saved); err != nil {
		return err
	}
	// Stored first, so that an earlier pass cannot outlive a run that is killed.
	c.State, c.Command = unfinished, record.CommandLine(o.Args.Command)
	if err := errors.Join(c.save(ctx, tool.Home), os.RemoveAll(c.file(tool.Home, "output"))); err != nil {
		return err
	}
	var output tail
	failure := o.execute(ctx, tool, c, io.MultiWriter(&output, os.Stderr))
	if failure == nil {
		failure = c.conclude(ctx, tool, before)
	}
	if failure != nil && c.Reason == "" {
		c.Reason = failure.Error()
	}
	if err := errors.Join(store.WriteFile(c.file(tool.Home, "output"), []byte(output.String())), c.save(ctx, tool.Home)); err != nil {
		return err
	}
	if c.State == passed {
		c.State = valid
	}
	return cmp.Or(tool.Out.Write(c), failure)
}

// execute runs the command, and returns an error unless it exits with 0.
func (o *checkpointRun) execute(ctx context.Context, tool *cli.Tool, c *checkpoint, output io.Writer) (err error) {
	var status int
	if c.Host == address.Local {
		ctx, cancel := cli.WithTimeout(ctx, o.Timeout)
		defer cancel()
		cmd := newChild(o.Args.Command)
		cmd.Dir, cmd.Stdout, cmd.Stderr = c.Cwd, output, output
		status, err = runChild(ctx, cmd)
	} else {
		status, err = site{c.Host, c.Cwd}.runRemotely(ctx, tool, o.Args.Command, o.Timeout, output)
	}
	if err == nil {
		c.Exit = &status
	}
	if status != 0 {
		err = fault.Failed.Errorf("the command exited with status %d", status)
	}
	if err != nil && !errors.Is(err, fault.Unknown) {
		c.State = failed
	}
	return err
}

// conclude passes the checkpoint if no file was written while its command ran.
func (c *checkpoint) conclude(ctx context.Context, tool *cli.Tool, before *tree.Snapshot) error {
	const reason = "files were written while the command ran"
	after, err := scanFiles(ctx, tool, c.Host, c.Selection, func() *tree.Snapshot { return before })
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.spoil(err.Error(), nil)
	case err != nil:
		return err
	case after.Digest != before.Digest || after.Stamps != before.Stamps:
		c.spoil(reason, after.Differences(before, true))
	default:
		c.State = passed
		return nil
	}
	return invalidCheckpoint.Errorf("%s; if the command itself writes them, leave them out with --exclude", c.Reason)
}

type checkpointVerify struct {
	siteFlags
	Output bool         `long:"output" description:"Also print the last 32 KiB of what the command printed"`
	Args   nameArgument `positional-args:"yes"`
}

func (o *checkpointVerify) Run(ctx context.Context, tool *cli.Tool) error {
	c, err := findCheckpoint(ctx, tool, o.siteFlags, o.Args.Name)
	if err != nil {
		return err
	}
	refusal := c.verify(ctx, tool)
	if refusal != nil && !errors.Is(refusal, invalidCheckpoint) {
		return refusal
	}
	if o.Output && c.State != captured {
		output, err := os.ReadFile(c.file(tool.Home, "output"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		c.Output = string(output)
	}
	return cmp.Or(tool.Out.Write(c), refusal)
}

type checkpointAttach struct {
	siteFlags
	Args struct {
		Name  string   `positional-arg-name:"NAME" required:"yes"`
		Files []string `positional-arg-name:"FILE" required:"1"`
	} `positional-args:"yes"`
}

func (o *checkpointAttach) Run(ctx context.Context, tool *cli.Tool) error {
	c, err := findCheckpoint(ctx, tool, o.siteFlags, o.Args.Name)
	if err != nil {
		return err
	} else if err := c.verify(ctx, tool); err != nil {
		return err
	}
	for i, file := range o.Args.Files {
		if !path.IsAbs(file) {
			o.Args.Files[i] = path.Join(c.Cwd, file)
		}
	}
	artifacts, err := gatherEvidence(ctx, tool, c.Host, o.Args.Files)
	if err != nil {
		return err
	}
	c, err = checkpoints(tool.Home).Change(ctx, c.ID, func(stored *checkpoint) (*checkpoint, error) {
		if !stored.Time.Equal(c.Time) {
			return nil, invalidCheckpoint.Errorf("checkpoint %s was run again meanwhile; attach the files to that run", c.Name)
		}
		stored.Artifacts = append(slices.DeleteFunc(stored.Artifacts, func(e evidence) bool { return slices.Contains(artifacts, e) }), artifacts...)
		return stored, nil
	})
	if err != nil {
		return err
	}
	c.State = valid
	return tool.Out.Write(c)
}

type checkpointList struct {
	page
}

func (o *checkpointList) Run(_ context.Context, tool *cli.Tool) error {
	rows, err := firstPage(tool, o.page, checkpoints(tool.Home).All())
	if err != nil {
		return err
	}
	return writeAll(tool, rows)
}
