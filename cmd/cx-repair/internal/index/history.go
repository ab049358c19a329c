package index

import (
	"context"
	"database/sql"
	"fmt"
)

// History is what Codex's index holds of one file.
type History struct {
	Reached Position // how far Codex has read the file; zero if it has not begun
	turns   []turnRow
}

type turnRow struct {
	id    string
	start Position
	end   Position // zero while the turn is open
}

// History reads the index of the file with this id.
func (d *Databases) History(ctx context.Context, id string) (history History, err error) {
	err = d.history.read(ctx, func(tx *sql.Tx) (err error) {
		history, err = readHistory(tx, id)
		return err
	})
	return history, err
}

// HistoryKnown returns an error unless [Databases.Refit] would work.
func (d *Databases) HistoryKnown(ctx context.Context) error { return d.history.known(ctx) }

// HistoryPath returns the path of the database that holds the index.
func (d *Databases) HistoryPath() string { return d.history.path() }

func readHistory(tx *sql.Tx, id string) (history History, err error) {
	reached, err := collect(tx, func(p *Position) []any { return []any{&p.Ordinal, &p.Offset} },
		"SELECT next_rollout_ordinal, next_rollout_byte_offset FROM thread_history_projection_state WHERE thread_id = ?", id)
	if err != nil {
		return history, err
	} else if len(reached) > 0 {
		history.Reached = reached[0]
	}
	history.turns, err = collect(tx,
		func(t *turnRow) []any {
			return []any{&t.id, &t.start.Ordinal, &t.start.Offset, &t.end.Ordinal, &t.end.Offset}
		},
		`SELECT turn_id, rollout_ordinal, ifnull(rollout_byte_offset, 0), ifnull(rollout_end_ordinal + 1, 0), ifnull(rollout_end_byte_offset, 0)
		FROM thread_turns WHERE thread_id = ? ORDER BY rollout_ordinal`, id)
	return history, err
}

// Turns returns the number of turns in the index.
func (h History) Turns() int { return len(h.turns) }

// Misfit says how the index contradicts a file's turns, or returns "" if it does
// not. An index that has merely not read all of the file yet fits.
func (h History) Misfit(layout *Layout) string {
	if h.Reached.Offset > layout.End.Offset {
		return fmt.Sprintf("it expects %d bytes, and the file has %d", h.Reached.Offset, layout.End.Offset)
	}
	read := 0
	for _, turn := range layout.Turns {
		if turn.Start.Offset < h.Reached.Offset {
			read++
		}
	}
	for _, row := range h.turns {
		turn := layout.Turns[row.id]
		if turn == nil || !row.start.agrees(turn.Start) || !row.end.agrees(turn.End) && (row.end.Ordinal > 0 || turn.End.Offset <= h.Reached.Offset) {
			return fmt.Sprintf("turn %s is not where the index has it", row.id)
		}
		if turn.Start.Offset < h.Reached.Offset {
			read--
		}
	}
	if read > 0 {
		return fmt.Sprintf("it has passed over %d turns", read)
	}
	return ""
}

// agrees allows for rows from before Codex stored the offsets of turns.
func (p Position) agrees(actual Position) bool {
	return p.Ordinal == actual.Ordinal && (p.Offset == 0 || p.Offset == actual.Offset)
}

// BeginsAtZero reports whether the index has a turn so early that the file inherits nothing.
func (h History) BeginsAtZero() bool {
	const shortestBase = 3 // a header, and a turn's start and end
	return len(h.turns) > 0 && h.turns[0].start.Ordinal <= shortestBase
}

// A Boundary is a place in a file at which a fork or a revert can begin.
type Boundary struct {
	ID     string
	Offset int64
}

// Boundaries returns the places, in all files, that have this ordinal.
func (d *Databases) Boundaries(ctx context.Context, ordinal int64) (found []Boundary, err error) {
	err = d.history.read(ctx, func(tx *sql.Tx) error {
		found, err = collect(tx, func(b *Boundary) []any { return []any{&b.ID, &b.Offset} },
			`SELECT thread_id, rollout_byte_offset FROM thread_turns WHERE rollout_ordinal = ?1 AND rollout_byte_offset > 0
			UNION SELECT thread_id, rollout_end_byte_offset FROM thread_turns WHERE rollout_end_ordinal = ?1 - 1 AND rollout_end_byte_offset > 0
			UNION SELECT thread_id, next_rollout_byte_offset FROM thread_history_projection_state WHERE next_rollout_ordinal = ?1`, ordinal)
		return err
	})
	return found, err
}
