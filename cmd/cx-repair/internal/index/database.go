// Package index reads and mends Codex's SQLite databases: the list of threads, and
// the index of each paginated rollout file. It reads whatever answers its queries,
// but writes only to a schema that it knows in full.
package index

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	_ "modernc.org/sqlite" // SQLite's own code, so it locks a database exactly as Codex does

	"cx/lib/fault"
	"cx/lib/home"
)

// Databases are those of one Codex home. Any of them may be absent.
type Databases struct {
	state, history, turnMetadata database

	provider string // the one whose threads Codex lists
}

// Of returns the databases of a home. They are opened when they are first used.
func Of(dir home.Dir) *Databases {
	var config struct {
		SQLiteHome string `toml:"sqlite_home"`
		Provider   string `toml:"model_provider"`
	}
	// Without a file the defaults apply, and with a broken one Codex would not start.
	text, _ := os.ReadFile(dir.Path("config.toml"))
	_ = toml.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &config)
	folder := folderOf(dir, config.SQLiteHome)
	return &Databases{
		provider:     cmp.Or(config.Provider, "openai"),
		state:        database{schema: stateSchema, folder: folder},
		history:      database{schema: historySchema, folder: folder},
		turnMetadata: database{schema: turnMetadataSchema, folder: folder},
	}
}

// folderOf returns where Codex keeps a home's databases.
func folderOf(dir home.Dir, configured string) string {
	if rest, ok := strings.CutPrefix(configured, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	} else if configured != "" && !filepath.IsAbs(configured) {
		return dir.Path(configured)
	}
	folder, _ := filepath.Abs(cmp.Or(configured, strings.TrimSpace(os.Getenv("CODEX_SQLITE_HOME")), string(dir)))
	return folder
}

// Close closes the databases.
func (d *Databases) Close() {
	d.state.close()
	d.history.close()
	d.turnMetadata.close()
}

// Known returns an error unless each database that exists may be written to.
func (d *Databases) Known(ctx context.Context) error {
	return errors.Join(d.state.known(ctx), d.history.known(ctx))
}

type database struct {
	schema
	folder string

	reader *sql.DB
	frozen fs.FileInfo // the file as it was, if reader takes it to be unchanging
}

func (d *database) path() string {
	return filepath.Join(d.folder, fmt.Sprintf("%s_%d.sqlite", d.name, d.generation))
}

func (d *database) close() {
	if d.reader != nil {
		d.reader.Close()
		d.reader = nil
	}
}

func (d *database) open(options string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: d.path()}).EscapedPath()+"?_pragma=busy_timeout(15000)&"+options)
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// read calls query on one snapshot of the database, unless there is none.
func (d *database) read(ctx context.Context, query func(*sql.Tx) error) error {
	info, err := os.Stat(d.path())
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	} else if err != nil {
		return err
	}
	// Even a reader would create the log and its index. Without a log, nobody has
	// the database open, and it can be read as a plain file.
	_, noLog := os.Stat(d.path() + "-wal")
	if d.frozen != nil && (noLog == nil || !info.ModTime().Equal(d.frozen.ModTime())) {
		d.close()
	}
	if d.reader == nil {
		options := "mode=ro"
		d.frozen = nil
		if noLog != nil {
			options, d.frozen = "mode=ro&immutable=1", info
		}
		if d.reader, err = d.open(options); err != nil {
			return err
		}
	}
	return d.explain("read", transact(ctx, d.reader, query))
}

// write calls change in one transaction, unless there is no database.
func (d *database) write(ctx context.Context, change func(*sql.Tx) error) error {
	if info, err := os.Stat(d.path()); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	d.close()
	db, err := d.open("mode=rw&_txlock=immediate&_pragma=synchronous(full)")
	if err != nil {
		return err
	}
	defer db.Close()
	return d.explain("update", transact(ctx, db, func(tx *sql.Tx) error {
		if err := d.matches(tx); err != nil {
			return err
		}
		return change(tx)
	}))
}

func (d *database) explain(verb string, err error) error {
	if err == nil || errors.Is(err, fault.Unsupported) {
		return err
	}
	return fmt.Errorf("%s %s: %w", verb, d.path(), err)
}

// known returns an error unless the database is absent or may be written to.
func (d *database) known(ctx context.Context) error {
	names, _ := filepath.Glob(filepath.Join(d.folder, d.name+"_*.sqlite"))
	for _, name := range names {
		var generation int
		_, _ = fmt.Sscanf(filepath.Base(name), d.name+"_%d", &generation)
		if generation > d.generation {
			return unknownSchema(name, "it is of a later generation")
		}
	}
	return d.read(ctx, d.matches)
}

func (d *database) matches(tx *sql.Tx) error {
	if d.migration > 0 {
		var migration int
		if err := tx.QueryRow("SELECT max(version) FROM _sqlx_migrations").Scan(&migration); err != nil {
			return err
		} else if migration > d.migration {
			return unknownSchema(d.path(), fmt.Sprintf("it has migration %d", migration))
		}
	}
	for name, table := range d.tables {
		columns, err := columnsOf(tx, name)
		if err != nil {
			return err
		}
		if odd := table.oddColumn(columns); odd != "" {
			return unknownSchema(d.path(), fmt.Sprintf("see column %s of %s", odd, name))
		}
	}
	return nil
}

func unknownSchema(path, sign string) error {
	return fault.Unsupported.Errorf("this cx does not know the schema of %s (%s); update cx", path, sign)
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit, and closing rolls back too
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// collect runs a query. The function fields returns where a row's columns go.
func collect[T any](tx *sql.Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		all = slices.Grow(all, 1)[:len(all)+1]
		if err := rows.Scan(fields(&all[len(all)-1])...); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}

func single[T any](value *T) []any { return []any{value} }

// columnsOf returns nothing for a table that does not exist.
func columnsOf(tx *sql.Tx, table string) ([]string, error) {
	return collect(tx, single[string], "SELECT name FROM pragma_table_info(?)", table)
}
