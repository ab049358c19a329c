package mend

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"cx/cmd/cx-repair/internal/change"
	"cx/cmd/cx-repair/internal/index"
	"cx/cmd/cx-repair/internal/survey"
	"cx/lib/fault"
	"cx/lib/rollout"
)

// A family is the files that change as one: those of a target that need work, and
// every fork and revert whose place in them moves.
type family struct {
	*locks
	change *change.Change

	exams    map[string]*exam // by path
	examined []*exam
	treated  map[*exam]bool
	slimming map[*exam]map[int64]bool
	forksOf  map[*exam][]*exam
	layouts  map[*exam]*index.Layout // of the staged files
}

func (w *Workshop) newFamily(exams []*exam) *family {
	f := &family{
		locks: &locks{Workshop: w}, exams: map[string]*exam{}, examined: slices.Clone(exams), treated: map[*exam]bool{},
		slimming: map[*exam]map[int64]bool{}, forksOf: map[*exam][]*exam{}, layouts: map[*exam]*index.Layout{},
	}
	for _, e := range exams {
		f.exams[e.Path] = e
	}
	return f
}

// dependants returns the exams of the files that continue a file.
func (f *family) dependants(ctx context.Context, parent *exam) ([]*exam, error) {
	if forks, known := f.forksOf[parent]; known || !parent.indexed() {
		return forks, nil
	}
	files, err := f.possibleForks(parent.ID)
	if err != nil {
		return nil, err
	}
	f.forksOf[parent] = nil
	for _, file := range files {
		if f.exams[file.Path] == nil {
			if err := f.examineFork(ctx, file); err != nil {
				return nil, err
			}
		}
	}
	for _, e := range f.examined {
		if e.base != nil && e.base.ID == parent.ID && e != parent {
			f.forksOf[parent] = append(f.forksOf[parent], e)
		}
	}
	return f.forksOf[parent], nil
}

func (f *family) examineFork(ctx context.Context, file rollout.File) error {
	p, err := f.partOf(file)
	if err != nil {
		return err
	}
	e, err := f.examine(ctx, p, false)
	if err != nil {
		return err
	}
	if e.Records == 0 && f.bases[file.ID] != "" {
		return fault.Refused.Errorf("%s continues this thread and cannot be read; restore it or move it away first", file.Path)
	}
	e.part.limit = 0 // the target inherits none of it
	f.exams[file.Path], f.examined = e, append(f.examined, e)
	return nil
}

// apply makes the change, given the target's exams with parents first.
func (f *family) apply(ctx context.Context, action string, target Target, exams []*exam) (err error) {
	if f.locks, err = f.lock(ctx); err != nil {
		return err
	}
	defer f.release()
	if f.change, err = change.New(f.home, change.Plan{Action: action, Stray: target.stray()}); err != nil {
		return err
	}
	for _, e := range exams {
		if err == nil && !f.treated[e] && (e.wantsWork() || len(f.slimming[e]) > 0) {
			err = f.treat(ctx, e, e.base, nil)
		}
	}
	if err == nil && len(f.change.Files) > 0 {
		err = f.change.Commit(ctx, func() error { return f.lastCheck(ctx) })
	}
	if err != nil {
		return errors.Join(err, f.change.Discard())
	}
	return f.complete(context.WithoutCancel(ctx))
}

// treat stages the cure of one file, and of all that depends on it.
func (f *family) treat(ctx context.Context, e *exam, base *rollout.Base, moved map[int64]int64) error {
	f.treated[e] = true
	if mode := e.Meta.Text("history_mode"); mode != "" && mode != "legacy" && mode != "paginated" {
		return fault.Refused.Errorf("this cx does not know the format of %s, %q; update cx", e.Path, mode)
	}
	if err := cmp.Or(f.refuseIfListed(ctx, e), f.ownSettled(ctx, e.part)); err != nil {
		return err
	}
	if !change.Unchanged(e.Path, e.Info) {
		return fault.Refused.Errorf("%s changed meanwhile, so it was left alone; try again", e.Path)
	}
	base = cmp.Or(base, e.Header.Base) // as stated, if the parent cannot be found
	rebased := moved != nil || len(f.slimming[e]) > 0
	switch {
	case rebased || e.needs(survey.Rewrite) || e.needs(survey.Append) && e.Compressed():
		return f.rewrite(ctx, &rewrite{exam: e, newBase: base, moved: moved, slimming: f.slimming[e]})
	case e.needs(survey.Append):
		_, err := f.change.Stage(ctx, change.Draft{File: e.File, Surveyed: e.Info, Append: true, Write: e.writeAppendix})
		return err
	}
	return nil
}

func (f *family) rewrite(ctx context.Context, r *rewrite) error {
	if r.indexed() {
		if err := f.databases.HistoryKnown(ctx); err != nil {
			return fault.Refused.Errorf("%w", err)
		}
	}
	forks, err := f.dependants(ctx, r.exam)
	if err != nil {
		return err
	}
	bases := make([]*rollout.Base, len(forks))
	for i, fork := range forks {
		// A live fork will stop the change, so find that out before the long part.
		bases[i] = new(*fork.base)
		if fork.base.EndOffset > r.firstEdit() {
			if err := f.own(ctx, fork.part); err != nil {
				return err
			}
		}
	}
	r.cuts = slices.SortedFunc(slices.Values(bases), func(a, b *rollout.Base) int { return cmp.Compare(a.EndOffset, b.EndOffset) })
	if err := f.stage(ctx, r); err != nil {
		return err
	}
	for i, fork := range forks {
		if *bases[i] == *fork.base && fork.Header.Found && *fork.base == *fork.Header.Base || f.treated[fork] {
			continue
		}
		moved := map[int64]int64{}
		maps.Copy(moved, r.moved)
		moved[cmp.Or(fork.Header.Base, fork.base).EndOrdinal] = bases[i].EndOrdinal
		if err := f.treat(ctx, fork, bases[i], moved); err != nil {
			return err
		}
	}
	return nil
}

// firstEdit returns an offset after which every place in the file is all but sure to move.
func (r *rewrite) firstEdit() int64 {
	first := rollout.End
	for offset := range r.slimming {
		first = min(first, offset)
	}
	for _, fault := range r.Faults {
		if fault.Cure == survey.Rewrite && fault.Kind != staleBase {
			first = min(first, fault.Offset)
		}
	}
	return first
}

// stage writes the new file, and has it pass the same survey that found the faults.
func (f *family) stage(ctx context.Context, r *rewrite) error {
	room := r.Info.Size()
	for _, heavy := range r.Heavy {
		if r.slimming[heavy.Offset] && !r.Compressed() {
			room -= heavy.Saving
		}
	}
	staged, err := f.change.Stage(ctx, change.Draft{
		File: r.File, Surveyed: r.Info, Room: room, Write: func(out io.Writer) error { return r.run(ctx, out) },
	})
	if err != nil {
		return err
	}
	after, err := survey.Of(ctx, staged, survey.Options{Items: true})
	if err != nil {
		return err
	}
	if len(after.Faults) > 0 {
		return fault.Failed.Errorf("the mended copy of %s still has a fault (%s at byte %d), so nothing was changed; please report this",
			r.Path, after.Faults[0].Kind, after.Faults[0].Offset)
	} else if after.Records != r.records {
		return fault.Failed.Errorf("the mended copy of %s has %d of %d records, so nothing was changed; please report this", r.Path, after.Records, r.records)
	}
	f.layouts[r.exam] = &after.Layout
	return nil
}

// lastCheck looks for what no lock prevents: a new fork, and a Codex that takes no locks.
func (f *family) lastCheck(ctx context.Context) error {
	for e := range f.treated {
		if err := refuseIfOpen(ctx, e.File); err != nil {
			return err
		}
		if f.layouts[e] == nil || !e.indexed() {
			continue
		}
		forks, err := f.forks(e.ID)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(forks, func(fork rollout.File) bool { return f.exams[fork.Path] == nil }) {
			return fault.Refused.Errorf("thread %s was forked meanwhile, so it was left alone; try again", e.Thread)
		}
	}
	return nil
}

// complete does all that follows the commit.
func (f *family) complete(ctx context.Context) error {
	err := f.change.Install()
	for _, e := range f.examined {
		if err == nil && f.treated[e] && e.indexed() && (f.layouts[e] != nil || e.needs(survey.Refit)) {
			err = f.refit(ctx, e.File, f.layouts[e])
		}
	}
	if err == nil && f.change.Committed {
		err = f.change.Finish()
	}
	if err != nil {
		return fault.Failed.Errorf("%w; run cx-repair fix again to finish the job", err)
	}
	for _, e := range f.examined {
		if f.treated[e] && e.needs(survey.List) {
			err = errors.Join(err, f.list(ctx, e))
		}
	}
	return err
}
