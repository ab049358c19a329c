package index

import (
	"context"
	"database/sql"
	"errors"
)

// Codex forks a thread without its writer lock. It reads the rest of the thread's file into the
// index, takes the fork's place from there, and only some time later creates the fork's file.
// So no look at the files can tell that a fork is under way. But if the index has something
// left to read, a fork must write to it: that leaves a trace, and it has to wait for a refit.

// A Tripwire tells whether Codex has begun to fork a file.
type Tripwire struct{ reached Position }

// ErrTripped says that Codex has read a file into its index since the [Tripwire] was set.
var ErrTripped = errors.New("a fork has been begun")

// SetTripwire leaves Codex something to read in a file whose lines stop at end: the last newline
// once more. To Codex that is a blank line, so it does no harm if it stays.
func (d *Databases) SetTripwire(ctx context.Context, id string, end int64) (*Tripwire, error) {
	wire := &Tripwire{}
	return wire, d.history.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE thread_history_projection_state SET next_rollout_byte_offset = ?2 - 1
			WHERE thread_id = ?1 AND next_rollout_byte_offset = ?2`, id, end)
		if err == nil {
			wire.reached, err = reached(tx, id)
		}
		return err
	})
}

// avoid returns a position that is as good as next for Codex to read on from, and is not the wire's.
// A fork that waits for the refit has read the old file, and starts again only if the position has moved.
func (t *Tripwire) avoid(next Position, layout *Layout) Position {
	switch {
	case next.Offset != t.reached.Offset:
		return next
	case next.Offset == 0:
		return layout.HeaderEnd
	}
	return Position{next.Ordinal, next.Offset - 1}
}
