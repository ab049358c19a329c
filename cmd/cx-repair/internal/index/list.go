package index

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"
)

// A Listing is a thread's row in Codex's list.
type Listing struct {
	Thread, Path     string
	Created, Updated time.Time
	Archived         bool
	Paginated        bool

	Source, Originator, Version string
	Provider, Model, Cwd        string
	Sandbox, Approval           string
	Name                        string
	Preview                     string // Codex hides a thread that has none
}

// Listing returns a thread's row, or nil. Complete is false if Codex keeps no
// list, or is still filling it for the first time.
func (d *Databases) Listing(ctx context.Context, thread string) (listing *Listing, complete bool, err error) {
	err = d.state.read(ctx, func(tx *sql.Tx) error {
		if err := tx.QueryRow("SELECT count(*) FROM backfill_state WHERE status = 'complete'").Scan(&complete); err != nil {
			return err
		}
		columns, err := columnsOf(tx, "threads")
		if err != nil {
			return err
		}
		either := func(column, otherwise string) string {
			if slices.Contains(columns, column) {
				return "ifnull(" + column + ", " + otherwise + ")"
			}
			return otherwise
		}
		var millis int64
		rows, err := collect(tx,
			func(l *Listing) []any {
				return []any{&l.Path, &l.Source, &l.Version, &l.Provider, &l.Cwd, &millis, &l.Originator, &l.Preview}
			},
			"SELECT rollout_path, source, cli_version, model_provider, cwd, "+either("created_at_ms", "created_at * 1000")+", "+
				either("originator", "''")+", "+either("preview", "first_user_message")+" FROM threads WHERE id = ?", thread)
		if len(rows) > 0 {
			listing = &rows[0]
			listing.Thread, listing.Created = thread, time.UnixMilli(millis)
		}
		return err
	})
	return listing, complete, err
}

// ListKnown returns an error unless [Databases.List] would work.
func (d *Databases) ListKnown(ctx context.Context) error { return d.state.known(ctx) }

// List puts a thread on Codex's list. Of a row that exists, it changes only where
// the file is, and a preview that is empty.
func (d *Databases) List(ctx context.Context, l Listing) error {
	type column struct {
		name   string
		value  any
		update string
	}
	const always, ifEmpty = "$ = excluded.$", "$ = iif($ = '', excluded.$, $)"
	mode := "legacy"
	if l.Paginated {
		mode = "paginated"
	}
	optional := func(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }
	columns := []column{
		{"id", l.Thread, ""},
		{"rollout_path", l.Path, always},
		{"archived", l.Archived, always},
		{"archived_at", sql.NullInt64{Int64: l.Updated.Unix(), Valid: l.Archived}, always},
		{"created_at", l.Created.Unix(), ""},
		{"created_at_ms", l.Created.UnixMilli(), ""},
		{"updated_at", l.Updated.Unix(), ""},
		{"updated_at_ms", l.Updated.UnixMilli(), ""},
		{"history_mode", mode, ""},
		{"source", l.Source, ""},
		{"originator", optional(l.Originator), ""},
		{"cli_version", l.Version, ""},
		{"model_provider", cmp.Or(l.Provider, d.provider), ""},
		{"model", optional(l.Model), ""},
		{"cwd", l.Cwd, ""},
		{"sandbox_policy", l.Sandbox, ""},
		{"approval_mode", l.Approval, ""},
		{"name", optional(l.Name), ""},
		{"title", l.Preview, ifEmpty},
		{"first_user_message", l.Preview, ifEmpty},
		{"preview", l.Preview, ifEmpty},
	}
	return d.state.write(ctx, func(tx *sql.Tx) error {
		present, err := columnsOf(tx, "threads")
		if err != nil {
			return err
		}
		var names, updates []string
		var values []any
		for _, c := range slices.DeleteFunc(columns, func(c column) bool { return !slices.Contains(present, c.name) }) {
			names, values = append(names, c.name), append(values, c.value)
			if c.update != "" {
				updates = append(updates, strings.ReplaceAll(c.update, "$", c.name))
			}
		}
		_, err = tx.Exec("INSERT INTO threads ("+strings.Join(names, ", ")+") VALUES (?"+strings.Repeat(", ?", len(names)-1)+
			") ON CONFLICT (id) DO UPDATE SET "+strings.Join(updates, ", "), values...)
		return err
	})
}
