package index

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"cx/lib/fault"
)

// A Row is a turn or an item that Codex's index held, and for which the file has no place.
type Row struct {
	Turn   string `json:"turn"`
	Item   string `json:"item"`
	Millis int64  `json:"created_at_ms"`
	JSON   string `json:"json"`
}

// Refit makes the index of a file fit its layout, in one transaction. It goes by
// the ids of turns and items, so it needs no knowledge of what the file was before,
// and doing it twice does no harm.
//
// It moves rows rather than having Codex build them anew: Codex rebuilds only the
// file that it resumes, so forks and reverts would lose sight of their earlier turns.
// Items that must go are first given to save, as the index may be their only copy.
//
// Refit reports whether the file holds anything that Codex has yet to read into the index.
func (d *Databases) Refit(ctx context.Context, id string, layout *Layout, save func([]Row) error) (behind bool, err error) {
	err = d.history.write(ctx, func(tx *sql.Tx) error {
		history, err := readHistory(tx, id)
		if err != nil || history.Turns() == 0 && history.Reached == (Position{}) {
			return err
		}
		r := refit{tx: tx, id: id, layout: layout, save: save, unread: layout.End.Ordinal}
		err = r.run(history)
		behind = r.unread < layout.End.Ordinal
		return err
	})
	if err != nil {
		return false, err
	}
	return behind, d.dropStaleMetadata(ctx, id, layout)
}

type refit struct {
	tx     *sql.Tx
	id     string
	layout *Layout
	save   func([]Row) error

	unread     int64 // the first ordinal whose record the index lacks
	renumbered bool
	err        error // the first of any statement
}

// exec runs a statement whose first parameter is the file's id.
func (r *refit) exec(statement string, args ...any) {
	if r.err == nil {
		_, r.err = r.tx.Exec(statement, append([]any{r.id}, args...)...)
	}
}

func (r *refit) run(history History) error {
	r.turns(history.turns)
	if err := errors.Join(r.err, r.items(), r.realtimeItems()); err != nil {
		return err
	}
	// Ordinals are unique, so each moved row has waited at the negative of its new one.
	for _, table := range []string{"thread_turns", "thread_items"} {
		r.exec("UPDATE " + table + " SET rollout_ordinal = -1 - rollout_ordinal WHERE thread_id = ?1 AND rollout_ordinal < 0")
	}
	// Codex reads on from here, and takes rows that it already has in its stride.
	reached := r.layout.End
	if r.unread < reached.Ordinal {
		reached = r.layout.turnAround(r.unread)
	}
	r.exec(`INSERT INTO thread_history_projection_state VALUES (?1, ?2, ?3)
		ON CONFLICT DO UPDATE SET next_rollout_byte_offset = ?2, next_rollout_ordinal = ?3`, reached.Offset, reached.Ordinal)
	return r.err
}

func (r *refit) turns(rows []turnRow) {
	const where = " WHERE thread_id = ?1 AND turn_id = ?2"
	whole := make(map[string]bool, len(rows))
	for _, row := range rows {
		turn := r.layout.Turns[row.id]
		if turn == nil {
			r.exec("DELETE FROM thread_turns"+where, row.id)
			continue
		}
		if turn.Start != row.start {
			r.renumbered = r.renumbered || turn.Start.Ordinal != row.start.Ordinal
			r.exec("UPDATE thread_turns SET rollout_ordinal = -1 - ?3, rollout_byte_offset = ?4"+where, row.id, turn.Start.Ordinal, turn.Start.Offset)
		}
		switch rowEnded := row.end.Ordinal > 0; {
		case rowEnded && !turn.ended():
			r.exec(`UPDATE thread_turns SET status = 'inProgress', error_json = NULL, completed_at = NULL, duration_ms = NULL,
				rollout_end_ordinal = NULL, rollout_end_byte_offset = NULL`+where, row.id)
		case rowEnded && turn.End != row.end:
			r.renumbered = r.renumbered || turn.End.Ordinal != row.end.Ordinal
			r.exec("UPDATE thread_turns SET rollout_end_ordinal = ?3 - 1, rollout_end_byte_offset = ?4"+where, row.id, turn.End.Ordinal, turn.End.Offset)
		}
		whole[row.id] = row.end.Ordinal > 0 || !turn.ended()
	}
	for id, turn := range r.layout.Turns {
		if !whole[id] {
			r.unread = min(r.unread, turn.Start.Ordinal)
		}
	}
}

type itemRow struct {
	rowID, ordinal, updated int64
	turn, id                string
}

// A shift moves the items of a range of ordinals alike. Few are needed, however many items move.
type shift struct {
	first, last   int64
	by, updatedBy int64
}

func (r *refit) items() error {
	shifts, gone, err := r.planItems()
	if err != nil {
		return err
	}
	if err := r.removeItems(gone); err != nil {
		return err
	}
	for _, s := range shifts {
		if s.by != 0 || s.updatedBy != 0 {
			r.exec(`UPDATE thread_items SET rollout_ordinal = -1 - (rollout_ordinal + ?4), updated_at_ordinal = updated_at_ordinal + ?5
				WHERE thread_id = ?1 AND rollout_ordinal BETWEEN ?2 AND ?3`, s.first, s.last, s.by, s.updatedBy)
		}
	}
	return r.err
}

const whereRow = " WHERE thread_id = ?1 AND rowid = ?2"

func (r *refit) removeItems(rowIDs []int64) error {
	const batchBytes = 4 << 20
	var batch []Row
	size := 0
	for i, rowID := range rowIDs {
		var row Row
		err := r.tx.QueryRow("SELECT turn_id, item_id, created_at_ms, item_json FROM thread_items"+whereRow, r.id, rowID).
			Scan(&row.Turn, &row.Item, &row.Millis, &row.JSON)
		if err != nil {
			return err
		}
		r.exec("DELETE FROM thread_items"+whereRow, rowID)
		batch, size = append(batch, row), size+len(row.JSON)
		if size > batchBytes || i == len(rowIDs)-1 {
			if err := r.save(batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return r.err
}

// planItems returns how the items move, and the row ids of those that have no place.
func (r *refit) planItems() (shifts []shift, gone []int64, err error) {
	rows, err := r.tx.Query(`SELECT rowid, rollout_ordinal, updated_at_ordinal, turn_id, item_id
		FROM thread_items WHERE thread_id = ? ORDER BY rollout_ordinal`, r.id)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	finder, latest := r.layout.finder(), int64(-1)
	for rows.Next() {
		var row itemRow
		if err := rows.Scan(&row.rowID, &row.ordinal, &row.updated, &row.turn, &row.id); err != nil {
			return nil, nil, err
		}
		first, last, found := finder.find(row.turn, row.id)
		if !found {
			first = r.spareOrdinal(finder, row.turn, latest)
			last = first
		}
		latest = max(latest, first)
		switch next := (shift{row.ordinal, row.ordinal, first - row.ordinal, last - row.updated}); {
		case first < 0:
			gone = append(gone, row.rowID)
		case len(shifts) > 0 && shifts[len(shifts)-1].by == next.by && shifts[len(shifts)-1].updatedBy == next.updatedBy:
			shifts[len(shifts)-1].last = row.ordinal
		default:
			shifts = append(shifts, next)
		}
	}
	r.unread = finder.firstUnasked(r.unread)
	return shifts, gone, rows.Err()
}

// spareOrdinal finds a place for an item whose line was destroyed, so that Codex
// goes on showing it: the ordinal after the item before it, if no item has that. Else -1.
func (r *refit) spareOrdinal(finder *itemFinder, turnID string, latest int64) int64 {
	turn := r.layout.Turns[turnID]
	if turn == nil {
		return -1
	}
	spare := max(latest+1, turn.Start.Ordinal)
	if finder.taken(spare) || spare >= r.layout.End.Ordinal || turn.ended() && spare >= turn.End.Ordinal {
		return -1
	}
	return spare
}

// realtimeItems has Codex read the rows of voice sessions again if they have moved.
func (r *refit) realtimeItems() error {
	if columns, err := columnsOf(r.tx, "thread_realtime_items"); len(columns) == 0 {
		return err
	}
	from := r.layout.End.Ordinal
	lost, err := collect(r.tx, func(row *Row) []any { return []any{&row.Item, &row.Millis, &row.JSON} },
		"SELECT item_id, created_at_ms, item_json FROM thread_realtime_items WHERE thread_id = ? AND rollout_ordinal >= ?", r.id, from)
	if err == nil && len(lost) > 0 {
		err = r.save(lost)
	}
	if err != nil {
		return err
	}
	if r.renumbered {
		from = 0
	}
	result, err := r.tx.Exec("DELETE FROM thread_realtime_items WHERE thread_id = ? AND rollout_ordinal >= ?", r.id, from)
	if err != nil {
		return err
	}
	removed, err := result.RowsAffected()
	if removed > 0 {
		r.unread = min(r.unread, from)
	}
	return err
}

// dropStaleMetadata forgets Codex's summaries of the turns whose ordinals have
// changed. Codex treats them like the turns from before it made summaries.
func (d *Databases) dropStaleMetadata(ctx context.Context, id string, layout *Layout) error {
	type summary struct {
		row, end int64
		turn     string
	}
	err := d.turnMetadata.write(ctx, func(tx *sql.Tx) error {
		summaries, err := collect(tx, func(s *summary) []any { return []any{&s.row, &s.end, &s.turn} },
			"SELECT id, position + 1, turn_id FROM turns WHERE rollout = ? AND position >= 0", id)
		stale := slices.DeleteFunc(summaries, func(s summary) bool {
			return layout.Turns[s.turn] != nil && layout.Turns[s.turn].End.Ordinal == s.end
		})
		for i := 0; err == nil && i < len(stale); i++ {
			_, err = tx.Exec("DELETE FROM facts WHERE turn = ?1; DELETE FROM turns WHERE id = ?1", stale[i].row)
		}
		return err
	})
	if errors.Is(err, fault.Unsupported) {
		return nil // no history depends on it
	}
	return err
}
