package journal

// Position returns how far the feed has been read.
func (f *Feed) Position() int64 { return f.offset }

// Rewind goes back to the position of an earlier feed, unless that does not fit
// this journal, which was then removed and begun anew.
func (f *Feed) Rewind(position int64) {
	if _, _, err := f.journal.changes().From(position); err == nil {
		f.offset = min(f.offset, position)
	}
}
