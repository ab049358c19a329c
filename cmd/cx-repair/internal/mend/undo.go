package mend

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"

	"cx/cmd/cx-repair/internal/change"
	"cx/cmd/cx-repair/internal/index"
	"cx/cmd/cx-repair/internal/survey"
	"cx/lib/fault"
	"cx/lib/rollout"
)

// Changed returns the threads and stray files that have backups, the latest changed first.
func (w *Workshop) Changed() ([]Target, error) {
	changes, err := change.Finished(w.home)
	var targets []Target
	seen := map[string]bool{}
	for _, c := range slices.Backward(changes) {
		for _, f := range c.Files {
			file := f.Rollout()
			target := Target{Address: file.Thread, File: file, parts: []part{{File: file, stray: c.Stray}}}
			if c.Stray {
				target.Address = file.Path
			}
			if !seen[target.Address] {
				seen[target.Address], targets = true, append(targets, target)
			}
		}
	}
	return targets, err
}

// Forget removes the backups of every change to a target, and tells forgotten of each.
func (w *Workshop) Forget(ctx context.Context, target Target, forgotten func(c *change.Change, bytes int64)) error {
	l, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer l.release()
	changes, err := change.Finished(w.home)
	for _, c := range changes {
		if !target.In(c) {
			continue
		}
		size := c.BackupBytes()
		if err := c.Discard(); err != nil {
			return err
		}
		forgotten(c, size)
	}
	return err
}

// Undo takes back the latest change to a target, with all the files that it touched, and returns it.
func (w *Workshop) Undo(ctx context.Context, target Target) (*change.Change, error) {
	if finished, err := w.finishEarlier(ctx, target); err != nil {
		return nil, err
	} else if finished != nil && finished.Undoes != "" && !w.hasChange(finished.Undoes) {
		w.reread(ctx, nil)
		return finished, nil // the same request, repeated after a kill, must not go back twice
	}
	undone, err := w.undoLatest(ctx, target)
	w.reread(ctx, nil)
	return undone, err
}

func (w *Workshop) hasChange(name string) bool {
	changes, _ := change.Finished(w.home) // undoLatest reports the error
	return slices.ContainsFunc(changes, func(c *change.Change) bool { return c.Name() == name })
}

func (w *Workshop) undoLatest(ctx context.Context, target Target) (*change.Change, error) {
	l, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer l.release()
	earlier, err := w.latestChange(target)
	if err != nil {
		return nil, err
	}
	now, err := l.ownAll(ctx, earlier)
	if err != nil {
		return nil, err
	}
	undo, err := change.New(w.home, change.Plan{Action: "undo", Stray: earlier.Stray, Undoes: earlier.Name()})
	if err != nil {
		return nil, err
	}
	layouts := make([]*index.Layout, len(now))
	for i := 0; err == nil && i < len(now); i++ {
		layouts[i], err = l.stageUndo(ctx, undo, earlier, earlier.Files[i], now[i])
	}
	if err == nil {
		err = undo.Commit(ctx, func() error { return w.refuseNewForks(earlier) })
	}
	if err != nil {
		return nil, errors.Join(err, undo.Discard())
	}
	err = undo.Install()
	for i, layout := range layouts {
		if err == nil && layout != nil {
			err = w.refit(context.WithoutCancel(ctx), now[i], layout)
		}
	}
	if err != nil {
		return nil, fault.Failed.Errorf("%w; run cx-repair undo again to finish the job", err)
	}
	return earlier, undo.Finish()
}

func (w *Workshop) latestChange(target Target) (*change.Change, error) {
	changes, err := change.Finished(w.home)
	if err != nil {
		return nil, err
	}
	for i, c := range slices.Backward(changes) {
		if !target.In(c) {
			continue
		}
		for _, f := range c.Files {
			if slices.ContainsFunc(changes[i+1:], func(later *change.Change) bool { return later.Holds(f.Rollout(), c.Stray) }) {
				return nil, fault.Refused.Errorf("thread %s was changed together with this one, and again later; undo that first", f.Rollout().Thread)
			}
		}
		return c, nil
	}
	return nil, fault.NotFound.Errorf("%s has no backup, so there is nothing to undo", target.Address)
}

// stageUndo stages one file's backup, and returns its layout if Codex indexes it.
func (l *locks) stageUndo(ctx context.Context, undo, earlier *change.Change, f *change.File, now rollout.File) (*index.Layout, error) {
	backup := earlier.Backup(f).Path
	if now.Path == "" {
		return nil, fault.Refused.Errorf("%s is gone; what it was before the %s is in %s", f.Path, earlier.Action, backup)
	}
	if err := l.ownSettled(ctx, part{File: now, stray: earlier.Stray}); err != nil {
		return nil, err
	}
	info, err := os.Stat(now.Path)
	if err != nil {
		return nil, err
	}
	if untouched, err := nothingSince(ctx, now, f.After); err != nil {
		return nil, err
	} else if !untouched {
		return nil, fault.Refused.Errorf("%s has been written to since the %s, and undo would lose that; the earlier bytes are in %s", now.Path, earlier.Action, backup)
	}
	staged, err := undo.StageBackup(ctx, earlier, f, now, info)
	if err != nil || earlier.Stray {
		return nil, err
	}
	s, err := survey.Of(ctx, staged, survey.Options{Items: true})
	if err != nil || !s.Header.Paginated {
		return nil, err
	}
	if err := l.databases.HistoryKnown(ctx); err != nil {
		return nil, fault.Refused.Errorf("%w", err)
	}
	return &s.Layout, nil
}

// nothingSince reports whether a file is as a change left it, but for what Codex
// notes when it merely opens a thread.
func nothingSince(ctx context.Context, file rollout.File, left change.Digest) (bool, error) {
	if same, err := left.Begins(ctx, file); !same || err != nil {
		return false, err
	}
	content, err := rollout.Open(file)
	if err != nil {
		return false, err
	}
	defer content.Close()
	for entry, err := range content.Entries(left.Size, rollout.End) {
		if err != nil {
			return false, err
		}
		if kind := entry.Kind(); len(bytes.TrimSpace(entry.Bytes)) > 0 && kind != "thread_settings_applied" && kind != "token_count" {
			return false, nil
		}
	}
	return true, nil
}

// refuseNewForks fails if a fork or a revert has come to depend on the changed files.
func (w *Workshop) refuseNewForks(c *change.Change) error {
	for _, f := range c.Files {
		if c.Stray {
			break
		}
		forks, err := w.forks(f.Rollout().ID)
		if err != nil {
			return err
		}
		for _, fork := range forks {
			if born, _ := rollout.Born(fork.ID); born.UnixMilli() >= c.Time.UnixMilli() {
				return fault.Refused.Errorf("thread %s has been forked or reverted from it since the %s, and undo would break that; the earlier bytes are in %s", fork.Thread, c.Action, c.Dir)
			}
		}
	}
	return nil
}
