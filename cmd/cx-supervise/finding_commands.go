package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"cx/lib/cli"
	"cx/lib/journal"
	"cx/lib/record"
)

type findingCommands struct {
	Create  findingCreate  `command:"create" description:"Name a concern; a key that exists changes nothing"`
	Send    findingSend    `command:"send" description:"Tell the thread, once for each revision"`
	Resolve findingResolve `command:"resolve" description:"Close a finding as mended"`
	Dismiss findingDismiss `command:"dismiss" description:"Close a finding as not worth pursuing"`
	Reopen  findingReopen  `command:"reopen" description:"Begin a new revision, if something has changed"`
	Rate    findingRate    `command:"rate" description:"Say whether a finding was useful"`
	Show    findingShow    `command:"show" description:"Print one finding"`
	List    findingList    `command:"list" description:"List the findings that are not closed"`
	Stats   findingStats   `command:"stats" description:"Count a thread's findings and ratings"`
}

// concern holds the flags that describe a revision.
type concern struct {
	evidenceFlag
	Title     string `long:"title" unquote:"false" value-name:"TEXT" description:"The concern, in one line"`
	Condition string `long:"condition" unquote:"false" value-name:"TEXT" description:"What must be true for it to be resolved"`
}

// describe gives a finding what the flags say, and hashes its evidence anew.
func (c *concern) describe(ctx context.Context, d *desk, f *finding) (err error) {
	f.Title, f.Condition = cmp.Or(c.Title, f.Title), cmp.Or(strings.TrimSpace(c.Condition), f.Condition)
	if err := cmp.Or(tidy("--title", &f.Title, longestLine), tidy("--condition", new(cmp.Or(f.Condition, "none")), longestNote)); err != nil {
		return err
	}
	if len(c.Evidence) > 0 {
		f.Evidence, err = gatherEvidence(ctx, d.tool, d.thread.Host, c.Evidence)
		return err
	}
	refs := refsOf(f.Evidence)
	f.Evidence = nil
	for _, ref := range refs {
		if e, err := evidenceOf(ctx, d.tool, d.thread.Host, ref); err == nil {
			f.Evidence = append(f.Evidence, e)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

type findingCreate struct {
	concern
	Args keyArguments `positional-args:"yes"`
}

func (c *findingCreate) Run(ctx context.Context, tool *cli.Tool) error {
	if err := tidyName("a finding's key", &c.Args.Key); err != nil {
		return err
	}
	return atDesk(ctx, tool, c.Args.Thread, func(d *desk) error {
		f, err := d.findings.Change(ctx, c.Args.Key, func(old *finding) (*finding, error) {
			if old != nil {
				return nil, nil
			}
			f := &finding{Key: c.Args.Key, Thread: d.thread.String(), State: findingOpen, Revision: 1, Time: now()}
			return f, c.describe(ctx, d, f)
		})
		if err != nil {
			return err
		}
		return d.printFindings(ctx, f)
	})
}

type findingSend struct {
	adviceFlags
	Args struct {
		Thread string `positional-arg-name:"THREAD" fan-out:"yes" required:"yes"`
		Key    string `positional-arg-name:"KEY" required:"yes"`
		Text   string `positional-arg-name:"TEXT" required:"yes"`
	} `positional-args:"yes"`
}

func (c *findingSend) Run(ctx context.Context, tool *cli.Tool) error {
	text, err := textArgument(tool, c.Args.Text)
	if err != nil {
		return err
	}
	return atDesk(ctx, tool, c.Args.Thread, func(d *desk) error {
		f, err := d.finding(c.Args.Key)
		if err != nil {
			return err
		}
		i, err := c.draft(ctx, d, text)
		if err != nil {
			return err
		}
		if err := d.claim(ctx, f); err != nil {
			return err
		}
		i.Key, i.Finding, i.Evidence = f.Message, f.Key, append(f.Evidence, i.Evidence...)
		subject := []string{fmt.Sprintf("Finding %s: %s", f.Key, f.Title)}
		if f.Condition != "" {
			subject = append(subject, "Resolved when: "+f.Condition)
		}
		return d.advise(ctx, i, c.sendFlags, subject...)
	})
}

// claim gives a finding the key of its one message, or refuses.
func (d *desk) claim(ctx context.Context, f *finding) error {
	switch state, err := d.stateOf(ctx, f); {
	case err != nil:
		return err
	case f.State != findingOpen:
		return findingClosed.Errorf("finding %s is %s; if it has come back, use cx-supervise finding reopen", f.Key, state)
	case state != findingOpen:
		return alreadyRaised.Errorf("finding %s was sent already, as %s; wait for the thread, or reopen it once something has changed", f.Key, f.Message)
	}
	if err := recheckEvidence(ctx, d.tool, d.thread.Host, f.Evidence); err != nil {
		return fmt.Errorf("%w; look again, and if the concern stands use cx-supervise finding reopen", err)
	}
	// A key that the journal lacks may yet be used by a sender that was cut off, so it stays.
	if entry, err := journal.Open(d.tool.Home).Get(f.Message); err != nil || entry == nil && f.Message != "" {
		return err
	}
	f.nextKey()
	return d.findings.Put(ctx, f.Key, f)
}

// editFinding stores what edit makes of a finding, and prints it.
func editFinding(ctx context.Context, tool *cli.Tool, args keyArguments, edit func(*desk, *finding) error) error {
	return atDesk(ctx, tool, args.Thread, func(d *desk) error {
		f, err := d.finding(args.Key)
		if err != nil {
			return err
		}
		if err := edit(d, f); err != nil {
			return err
		}
		f.Time = now()
		if err := d.findings.Put(ctx, f.Key, f); err != nil {
			return err
		}
		return d.printFindings(ctx, f)
	})
}

// closing holds what both ways to close a finding take.
type closing struct {
	Note string       `long:"note" required:"yes" unquote:"false" value-name:"TEXT" description:"Why"`
	Args keyArguments `positional-args:"yes"`
}

func (c *closing) close(ctx context.Context, tool *cli.Tool, as findingState, check checkpointFlag) error {
	if err := tidy("--note", &c.Note, longestNote); err != nil {
		return err
	}
	return editFinding(ctx, tool, c.Args, func(d *desk, f *finding) (err error) {
		if _, err := d.stateOf(ctx, f); err != nil {
			return err
		}
		f.State, f.Note = as, c.Note
		f.Proof, err = check.proof(ctx, tool, d.thread)
		return err
	})
}

type findingResolve struct {
	closing
	checkpointFlag
}

func (c *findingResolve) Run(ctx context.Context, tool *cli.Tool) error {
	return c.close(ctx, tool, findingResolved, c.checkpointFlag)
}

type findingDismiss struct{ closing }

func (c *findingDismiss) Run(ctx context.Context, tool *cli.Tool) error {
	return c.close(ctx, tool, findingDismissed, checkpointFlag{})
}

type findingReopen struct {
	concern
	Args keyArguments `positional-args:"yes"`
}

func (c *findingReopen) Run(ctx context.Context, tool *cli.Tool) error {
	return editFinding(ctx, tool, c.Args, func(d *desk, f *finding) error {
		state, err := d.stateOf(ctx, f)
		if err != nil {
			return err
		}
		old := *f
		if err := c.describe(ctx, d, f); err != nil {
			return err
		}
		isNew := func(e evidence) bool { return !slices.Contains(old.Evidence, e) }
		gone := len(c.Evidence) == 0 && len(f.Evidence) < len(old.Evidence)
		if state != needsReview && f.Condition == old.Condition && !gone && !slices.ContainsFunc(f.Evidence, isNew) {
			return unchanged.Errorf("neither the evidence nor the condition of finding %s has changed, so there is nothing new to say", f.Key)
		}
		f.State, f.Revision, f.Message, f.Note, f.Proof = findingOpen, f.Revision+1, "", "", nil
		return nil
	})
}

type findingRate struct {
	Note string `long:"note" unquote:"false" value-name:"TEXT" description:"Why"`
	Args struct {
		Thread string `positional-arg-name:"THREAD" fan-out:"yes" required:"yes"`
		Key    string `positional-arg-name:"KEY" required:"yes"`
		Rating string `positional-arg-name:"useful|unnecessary|incorrect" required:"yes"`
	} `positional-args:"yes"`
}

func (c *findingRate) Run(ctx context.Context, tool *cli.Tool) error {
	rating, err := record.ParseWord("rating", c.Args.Rating, ratings)
	if err != nil {
		return err
	}
	return editFinding(ctx, tool, keyArguments{c.Args.Thread, c.Args.Key}, func(_ *desk, f *finding) error {
		f.Rating, f.Remark = rating, c.Note
		return nil
	})
}

type findingShow struct {
	Args keyArguments `positional-args:"yes"`
}

func (c *findingShow) Run(ctx context.Context, tool *cli.Tool) error {
	d, err := openDesk(ctx, tool, c.Args.Thread)
	if err != nil {
		return err
	}
	f, err := d.finding(c.Args.Key)
	if err != nil {
		return err
	}
	return d.printFindings(ctx, f)
}

type findingList struct {
	listing
	Args threadArgument `positional-args:"yes"`
}

func (c *findingList) Run(ctx context.Context, tool *cli.Tool) error {
	d, err := openDesk(ctx, tool, c.Args.Thread)
	if err != nil {
		return err
	}
	rows, err := firstPage(tool, c.page, rowsOf(ctx, c.listing, d.findings, (*finding).closed))
	if err != nil {
		return err
	}
	return d.printFindings(ctx, rows...)
}

type findingStats struct {
	Args threadArgument `positional-args:"yes"`
}

type statsRecord struct {
	Thread      string   `json:"thread"`
	Open        int      `json:"open"`
	Resolved    int      `json:"resolved"`
	Dismissed   int      `json:"dismissed"`
	Useful      int      `json:"useful"`
	Unnecessary int      `json:"unnecessary"`
	Incorrect   int      `json:"incorrect"`
	UsefulShare *float64 `json:"useful_share"` // of those that were rated; null if none was
}

// Type implements [record.Record].
func (*statsRecord) Type() record.Type { return "finding_stats" }

func (c *findingStats) Run(ctx context.Context, tool *cli.Tool) error {
	d, err := openDesk(ctx, tool, c.Args.Thread)
	if err != nil {
		return err
	}
	n, err := d.findings.Totals()
	if err != nil {
		return err
	}
	stats := &statsRecord{
		Thread: d.thread.String(), Open: n[string(findingOpen)], Resolved: n[string(findingResolved)], Dismissed: n[string(findingDismissed)],
		Useful: n["useful"], Unnecessary: n["unnecessary"], Incorrect: n["incorrect"],
	}
	if rated := stats.Useful + stats.Unnecessary + stats.Incorrect; rated > 0 {
		stats.UsefulShare = new(float64(stats.Useful) / float64(rated))
	}
	return tool.Out.Write(stats)
}
