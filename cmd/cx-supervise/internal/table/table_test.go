package table

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

type row struct{ ID, State string }

func closed(r *row) (bool, error) { return r.State == "closed", nil }

func collect(t *testing.T, rows iter.Seq2[*row, error]) map[string]string {
	t.Helper()
	states := map[string]string{}
	for r, err := range rows {
		if err != nil || states[r.ID] != "" {
			t.Fatalf("row %v came twice, or with %v", r, err)
		}
		states[r.ID] = r.State
	}
	return states
}

// Whatever is stored and forgotten, each query gives what a map would.
func TestQueriesAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	table := Table[row]{Dir: t.TempDir(), Tally: func(r *row) []string { return []string{r.State} }}
	model := map[string]string{}
	for step := range 200 {
		r := row{strconv.Itoa(random.IntN(80)), []string{"open", "closed", "closed"}[random.IntN(3)]}
		if err := table.Put(t.Context(), r.ID, &r); err != nil {
			t.Fatal(err)
		}
		if step%7 == 0 { // a writer is killed between the totals and the row
			if _, err := table.recount(t.Context(), r.ID, nil, []string{"open"}); err != nil {
				t.Fatal(err)
			}
		}
		if model[r.ID] = r.State; step%40 != 39 {
			continue
		}
		open := maps.Clone(model)
		maps.DeleteFunc(open, func(_, state string) bool { return state == "closed" })
		for range 2 {
			if got := collect(t, table.Open(t.Context(), closed)); !maps.Equal(got, open) {
				t.Fatalf("open: got %v, want %v", got, open)
			}
		}
		if got := collect(t, table.All()); !maps.Equal(got, model) {
			t.Fatalf("all: got %v, want %v", got, model)
		}
		if totals, err := table.Totals(); err != nil || totals["open"] != len(open) || totals["closed"] != len(model)-len(open) {
			t.Fatalf("totals: got %v, %v for %v", totals, err, model)
		}
	}
	if ids, err := table.index("open").All(); err != nil || len(slices.Compact(slices.Sorted(slices.Values(ids)))) >= len(model) {
		t.Errorf("no closed row was forgotten: %v, %v", ids, err)
	}
}
