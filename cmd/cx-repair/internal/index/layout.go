package index

import (
	"cmp"
	"hash/maphash"
	"slices"
)

// A Position is a place between two lines of a file.
type Position struct {
	Ordinal int64 // of the record that follows
	Offset  int64
}

// A Layout says where the turns and the items of a file lie. All the ordinals
// and offsets in Codex's index follow from it.
type Layout struct {
	Start, End Position // of the file's whole lines
	Turns      map[string]*Turn
	items      []item
}

// A Turn lies between two positions.
type Turn struct {
	Start Position
	End   Position // zero while the turn is open
}

// An item is kept small, since a file may have millions.
type item struct {
	key     uint64
	ordinal int64
}

var itemSeed = maphash.MakeSeed()

func itemKey(turn, id string) uint64 { return maphash.Comparable(itemSeed, [2]string{turn, id}) }

// Mark notes a record that starts or ends a turn. Codex places a turn at the first
// record that names it, and heeds only its first end.
func (l *Layout) Mark(turn string, before, after Position, ends bool) {
	if l.Turns == nil {
		l.Turns = map[string]*Turn{}
	}
	if l.Turns[turn] == nil {
		l.Turns[turn] = &Turn{Start: before}
	}
	if ends && !l.Turns[turn].ended() {
		l.Turns[turn].End = after
	}
}

// AddItem notes a record that holds an item, or a later state of one.
func (l *Layout) AddItem(turn, id string, ordinal int64) {
	l.items = append(l.items, item{itemKey(turn, id), ordinal})
}

func (t *Turn) ended() bool { return t.End != Position{} }

// turnAround returns the start of the last turn that begins no later than an ordinal.
func (l *Layout) turnAround(ordinal int64) Position {
	start := l.Start
	for _, turn := range l.Turns {
		if turn.Start.Ordinal <= ordinal && turn.Start.Ordinal > start.Ordinal {
			start = turn.Start
		}
	}
	return start
}

// An itemFinder looks up a layout's items, and remembers which it was asked for.
type itemFinder struct {
	byKey    []item
	found    []bool  // for each of byKey
	ordinals []int64 // in order; rarely needed
}

func (l *Layout) finder() *itemFinder {
	slices.SortFunc(l.items, func(a, b item) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.ordinal, b.ordinal)) })
	return &itemFinder{byKey: l.items, found: make([]bool, len(l.items))}
}

// find returns the ordinals of an item's first and last record.
func (f *itemFinder) find(turn, id string) (first, last int64, found bool) {
	key := itemKey(turn, id)
	i, found := slices.BinarySearchFunc(f.byKey, key, func(it item, key uint64) int { return cmp.Compare(it.key, key) })
	if !found {
		return 0, 0, false
	}
	for first = f.byKey[i].ordinal; i < len(f.byKey) && f.byKey[i].key == key; i++ {
		last, f.found[i] = f.byKey[i].ordinal, true
	}
	return first, last, true
}

// taken reports whether an item has this ordinal.
func (f *itemFinder) taken(ordinal int64) bool {
	if f.ordinals == nil {
		f.ordinals = make([]int64, len(f.byKey))
		for i, it := range f.byKey {
			f.ordinals[i] = it.ordinal
		}
		slices.Sort(f.ordinals)
	}
	_, found := slices.BinarySearch(f.ordinals, ordinal)
	return found
}

// firstUnasked returns the lowest ordinal of an item that was not looked up, or limit.
func (f *itemFinder) firstUnasked(limit int64) int64 {
	for i, it := range f.byKey {
		if !f.found[i] {
			limit = min(limit, it.ordinal)
		}
	}
	return limit
}
