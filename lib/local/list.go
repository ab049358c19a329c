package local

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"cx/lib/fault"
	"cx/lib/parallel"
	"cx/lib/record"
	"cx/lib/rollout"
	"cx/lib/source"
)

// Newest returns the current file of every thread, the latest written first.
func (s *Source) Newest() ([]rollout.Stamped, error) {
	if err := s.Home.Check(); err != nil {
		return nil, err
	}
	folders, err := rollout.Folders(s.Home)
	if err != nil {
		return nil, err
	}
	files, err := rollout.Survey(folders)
	slices.SortFunc(files, func(a, b rollout.Stamped) int {
		if a.Modified != b.Modified {
			return cmp.Compare(b.Modified, a.Modified)
		}
		return strings.Compare(b.Thread, a.Thread)
	})
	return files, err
}

// Threads implements [source.Source].
func (s *Source) Threads(ctx context.Context, filter source.Filter) iter.Seq2[*record.Thread, error] {
	return func(yield func(*record.Thread, error) bool) {
		threads, err := s.list(ctx, filter)
		if err == nil {
			err = s.name(threads)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for _, thread := range threads {
			if !yield(thread, nil) {
				return
			}
		}
	}
}

func (s *Source) list(ctx context.Context, filter source.Filter) ([]*record.Thread, error) {
	files, err := s.Newest()
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f rollout.Stamped) bool { return f.Archived() != filter.Archived })
	var threads []*record.Thread
	idle := newSettled(s.Home)
	defer idle.save(ctx)
	for len(files) > 0 && (filter.Limit == 0 || len(threads) < filter.Limit) {
		const fewest = 16
		batch := files
		if filter.Limit > 0 {
			batch = files[:min(max(filter.Limit-len(threads), fewest), len(files))]
		}
		files = files[len(batch):]
		for thread := range parallel.Map(batch, func(f rollout.Stamped) *record.Thread { return s.row(ctx, f, filter, idle) }) {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if thread != nil && (filter.Limit == 0 || len(threads) < filter.Limit) {
				threads = append(threads, thread)
			}
		}
	}
	return threads, nil
}

// row describes a thread, or returns nil if the filter leaves it out. One that
// cannot be read is listed as unknown.
func (s *Source) row(ctx context.Context, file rollout.Stamped, filter source.Filter, idle *settled) *record.Thread {
	var thread *record.Thread
	status, err := idle.status(file, func() (*record.Status, error) { return s.glance(ctx, file.Thread, file.File) })
	if err == nil && filter.AdmitsStatus(status.Status) {
		thread, err = s.describe(ctx, status, file.File, filter)
	}
	if err == nil || errors.Is(err, fault.NotFound) || !filter.AdmitsStatus(record.Unknown) {
		return thread
	}
	return &record.Thread{
		Thread: file.Thread, Status: record.Unknown, Reason: err.Error(),
		Updated: time.Unix(0, file.Modified).UTC(), Path: file.Path, Bytes: file.Size, Archived: file.Archived(),
	}
}

// Describe implements [source.Source].
func (s *Source) Describe(ctx context.Context, id string) (*record.Thread, error) {
	file, err := s.File(id)
	if err != nil {
		return nil, err
	}
	status, err := s.glance(ctx, id, file)
	if err != nil {
		return nil, err
	}
	thread, err := s.describe(ctx, status, file, source.Filter{})
	if err != nil {
		return nil, err
	}
	return thread, s.name([]*record.Thread{thread})
}

func (s *Source) glance(ctx context.Context, id string, file rollout.File) (*record.Status, error) {
	h, err := s.OpenFile(id, file)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	return h.Glance(ctx)
}

// describe adds to a status what the start of the file tells. It returns nil if the filter leaves the thread out.
func (s *Source) describe(ctx context.Context, status *record.Status, file rollout.File, filter source.Filter) (*record.Thread, error) {
	h, err := s.OpenFile(status.Thread, file)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	header, err := h.Header()
	content := h.Content()
	thread := &record.Thread{
		Thread: status.Thread, Status: status.Status, Reason: cmp.Or(status.Reason, status.Error),
		Cwd: header.Cwd, Source: header.Source, Parent: header.Parent, ForkedFrom: header.ForkedFrom,
		Updated: content.Info.ModTime().UTC().Truncate(time.Millisecond),
		Path:    content.Path, Bytes: content.Info.Size(), Archived: content.Archived(),
	}
	if !filter.AdmitsOrigin(thread) && within(thread.Cwd, filter.Cwd) {
		filter.Cwd = ""
	}
	if err != nil || !filter.AdmitsOrigin(thread) {
		return nil, err
	}
	first, err := h.FirstMessage(ctx, &s.openings)
	if err != nil {
		return nil, err
	}
	thread.Preview = record.Preview(first)
	return thread, nil
}

func (s *Source) name(threads []*record.Thread) error {
	if len(threads) == 0 {
		return nil
	}
	ids := make([]string, len(threads))
	for i, thread := range threads {
		ids[i] = thread.Thread
	}
	names, err := rollout.Names(s.Home, ids...)
	for _, thread := range threads {
		thread.Name = names[thread.Thread]
	}
	return err
}
