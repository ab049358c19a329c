package delivery

// Position returns how far the tracker has read the journal's changes.
func (t *Tracker) Position() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.feed.Position()
}

// Rewind makes the tracker go on from the position of an earlier one.
func (t *Tracker) Rewind(position int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.feed.Rewind(position)
}
