// Package table keeps rows by id, so that no query reads more than it prints.
//
// The shards under rows/ are the truth: the last line with an id is that row.
// The two indexes hold only ids. They are written first, so a kill can leave an
// id that leads nowhere, but never a row that is not listed.
package table

import (
	"context"
	"iter"
	"path/filepath"
	"slices"

	"cx/lib/store"
)

const format = 1

// Table is a folder of rows of type T.
type Table[T any] struct {
	Dir string
	// Tally, if set, returns the counters to which a row adds one. See [Table.Totals].
	Tally func(*T) []string
}

type line[T any] struct {
	ID     string         `json:"row_id"` // no row has a field of this name
	Row    *T             `json:"row"`
	Totals map[string]int `json:"totals,omitempty"` // of the whole shard, with this line
}

func (t Table[T]) rows() store.Store[line[T]] {
	return store.Store[line[T]]{Dir: filepath.Join(t.Dir, "rows"), Format: format}
}

func (t Table[T]) index(name string) store.Log[string] {
	return store.Store[string]{Dir: t.Dir, Format: format}.Log(name)
}

// Get returns a row, or nil if there is none.
func (t Table[T]) Get(id string) (*T, error) {
	last, err := t.rows().Shard(id).Last("row_id", id)
	if last == nil {
		return nil, err
	}
	return last.Row, nil
}

// Change stores the row that edit returns, unless that is nil, and returns the
// row as it then stands. Edit gets the old row or nil, and may alter it. No
// other writer runs meanwhile.
func (t Table[T]) Change(ctx context.Context, id string, edit func(*T) (*T, error)) (*T, error) {
	lock, err := store.Lock(ctx, t.lockPath())
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	old, err := t.Get(id)
	if err != nil {
		return nil, err
	}
	shard := t.rows().Shard(id)
	totals, err := totalsOf(shard)
	if err != nil {
		return nil, err
	}
	t.add(totals, old, -1)
	row, err := edit(old)
	if err != nil || row == nil {
		return old, err
	}
	t.add(totals, row, +1)
	if old == nil {
		if err := t.index("all").Append(ctx, id); err != nil {
			return nil, err
		}
	}
	if err := t.surface(ctx, id); err != nil {
		return nil, err
	}
	return row, shard.Append(ctx, line[T]{id, row, totals})
}

// Put stores a row, in place of any with its id.
func (t Table[T]) Put(ctx context.Context, id string, row *T) error {
	_, err := t.Change(ctx, id, func(*T) (*T, error) { return row, nil })
	return err
}

// surface makes sure that [Table.Open] looks at a row.
func (t Table[T]) surface(ctx context.Context, id string) error {
	for last, err := range t.index("open").Backward() {
		if err != nil || last == id {
			return err
		}
		break
	}
	return t.index("open").Append(ctx, id)
}

func (t Table[T]) lockPath() string { return filepath.Join(t.Dir, "lock") }

func (t Table[T]) add(totals map[string]int, row *T, n int) {
	if row != nil && t.Tally != nil {
		for _, counter := range t.Tally(row) {
			totals[counter] += n
		}
	}
}

func totalsOf[T any](shard store.Log[line[T]]) (map[string]int, error) {
	for last, err := range shard.Backward() {
		if err != nil || last.Totals != nil {
			return last.Totals, err
		}
		break
	}
	return map[string]int{}, nil
}

// Totals returns how many rows add to each counter. It reads one line of each shard.
func (t Table[T]) Totals() (map[string]int, error) {
	shards, err := t.rows().Logs()
	if err != nil {
		return nil, err
	}
	sums := map[string]int{}
	for _, shard := range shards {
		totals, err := totalsOf(shard)
		if err != nil {
			return nil, err
		}
		for counter, n := range totals {
			sums[counter] += n
		}
	}
	return sums, nil
}

// All yields every row, the newest first.
func (t Table[T]) All() iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for id, err := range t.ids("all", new(int)) {
			var row *T
			if err == nil {
				row, err = t.Get(id)
			}
			if (row != nil || err != nil) && !yield(row, err) {
				return
			}
		}
	}
}

// Open yields the rows that are not closed, the last changed first. A closed
// row must stay so until it is changed, because Open may forget it.
func (t Table[T]) Open(ctx context.Context, closed func(*T) (bool, error)) iter.Seq2[*T, error] {
	const slack = 16
	return func(yield func(*T, error) bool) {
		var spare []string
		var repeats int
		for id, err := range t.ids("open", &repeats) {
			var row *T
			if err == nil {
				row, err = t.getOpen(id, closed)
			}
			if row == nil && err == nil {
				spare = append(spare, id)
			} else if !yield(row, err) {
				break
			}
		}
		if len(spare)+repeats/slack > slack {
			_ = t.forget(ctx, spare, closed) // only tidies, and must not fail a reader on a full disk
		}
	}
}

func (t Table[T]) getOpen(id string, closed func(*T) (bool, error)) (*T, error) {
	row, err := t.Get(id)
	if row == nil {
		return nil, err
	}
	if isClosed, err := closed(row); isClosed || err != nil {
		return nil, err
	}
	return row, nil
}

// forget drops from the open index its repeats, and those of the ids that are still closed.
func (t Table[T]) forget(ctx context.Context, ids []string, closed func(*T) (bool, error)) error {
	lock, err := store.TryLock(t.lockPath())
	if lock == nil {
		return err
	}
	defer lock.Close()
	drop := map[string]bool{}
	for _, id := range ids {
		row, err := t.getOpen(id, closed)
		drop[id] = row == nil && err == nil
	}
	return t.index("open").Replace(ctx, func() (kept []string, _ error) {
		for id, err := range t.ids("open", new(int)) {
			if err != nil {
				return nil, err
			} else if !drop[id] {
				kept = append(kept, id)
			}
		}
		slices.Reverse(kept)
		return kept, nil
	})
}

// ids yields each id of an index once, from its end, and counts the repeats.
func (t Table[T]) ids(index string, repeats *int) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		seen := map[string]bool{}
		for id, err := range t.index(index).Backward() {
			if seen[id] && err == nil {
				*repeats++
			} else if seen[id] = true; !yield(id, err) {
				return
			}
		}
	}
}
