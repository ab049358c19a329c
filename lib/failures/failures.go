// Package failures counts the times that something which cx itself needs was
// missing. It holds no prompt, path, message or stack, and sends nothing: the
// user reads the counts with cx-repair doctor, and may pass them on.
package failures

import (
	"context"
	"runtime"
	"slices"
	"time"

	"cx/lib/cli"
	"cx/lib/home"
	"cx/lib/record"
	"cx/lib/store"
)

// A Code names a kind of failure.
type Code string

// The codes.
const (
	NoTerminal   Code = "no_terminal"   // the system gave no pseudo-terminal
	NoRoom       Code = "no_room"       // a terminal's output could not be stored
	HarnessStart Code = "harness_start" // an agent program is missing, or ended as it started
)

// A Tally counts one kind of failure in one release.
type Tally struct {
	Code     Code      `json:"code"`
	Harness  string    `json:"harness,omitempty"`
	Version  string    `json:"version"`
	Platform string    `json:"platform"`
	Count    int       `json:"count"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
}

// Type implements [record.Record].
func (*Tally) Type() record.Type { return "failure" }

func logOf(dir home.Dir) store.Log[Tally] {
	return store.Log[Tally]{Path: dir.State("failures.ndjson"), Format: 1}
}

// Count counts a failure, with the name of its harness if it has one. If even
// that fails, the caller still has the failure itself to report.
func Count(dir home.Dir, code Code, harness string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	log, now := logOf(dir), time.Now().UTC().Truncate(time.Second)
	_ = log.Replace(ctx, func() ([]Tally, error) {
		tallies, err := log.All()
		i := slices.IndexFunc(tallies, func(t Tally) bool { return t.Code == code && t.Harness == harness && t.Version == cli.Version })
		if i < 0 {
			i = len(tallies)
			tallies = append(tallies, Tally{Code: code, Harness: harness, Version: cli.Version, Platform: runtime.GOOS + "/" + runtime.GOARCH, First: now})
		}
		tallies[i].Count++
		tallies[i].Last = now
		return tallies, err
	})
}

// All returns the tallies, in the order of their first failures.
func All(dir home.Dir) ([]Tally, error) { return logOf(dir).All() }
