package web

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cx/lib/appserver"
)

// A cursor into a turn stays good only if its finished items never change places, and none joins them but at the end.
func TestItemsAreAddedOnlyAtTheEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		events := []string{`{"method":"item/started","params":{"item":{"type":"commandExecution","id":"first"}}}`}
		var worklog []string
		var before []appserver.Item
		for step := range 12 {
			method, id := []string{"started", "completed"}[random.IntN(2)], random.IntN(4)
			switch random.IntN(3) {
			case 0:
				events = append(events, fmt.Sprintf(`{"method":"item/%s","params":{"item":{"type":"commandExecution","id":"c%d"}}}`, method, id))
			case 1:
				events = append(events, fmt.Sprintf(`{"method":"item/%s","params":{"item":{"type":"agentMessage","phase":"commentary","id":"m%d"}}}`, method, id))
			default:
				worklog = append(worklog, fmt.Sprintf(`{"id":"m%d","role":"assistant","content":["remark"]}`, step))
			}
			status := map[bool]string{false: "running", true: "completed"}[step == 11]
			var now turn
			if err := json.Unmarshal(fmt.Appendf(nil, `{"turn_status":%q,"thread_events":{"events":[%s]},"worklog":{"messages":[%s]},
				"output_items":[{"type":"message","content":["answer"]}]}`, status, strings.Join(events, ","), strings.Join(worklog, ",")), &now); err != nil {
				t.Fatal(err)
			}
			after := slices.DeleteFunc(now.translate(nil).Items, func(item appserver.Item) bool { return item.Status == appserver.InProgress })
			if len(after) < len(before) || !slices.EqualFunc(before, after[:len(before)], func(a, b appserver.Item) bool { return a.ID == b.ID }) {
				t.Fatalf("%+v became %+v", before, after)
			}
			before = after
		}
	}
}

func TestChangesOf(t *testing.T) {
	patch := "diff --git a/old b/new\nsimilarity index 50%\nrename from old\nrename to new\n--- a/old\n+++ b/new\n@@ -1,2 +1,2 @@\n same\n-a\n+b\n" +
		"diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-bye\n"
	want := []appserver.FileChange{
		{Path: "old", Kind: appserver.ChangeKind{Type: "update", MovePath: "new"}, Diff: "@@ -1,2 +1,2 @@\n same\n-a\n+b\n"},
		{Path: "gone", Kind: appserver.ChangeKind{Type: "delete"}, Diff: "bye\n"},
	}
	if got := changesOf(patch); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := changesOf("no patch"); len(got) != 1 || got[0].Diff != "no patch" {
		t.Errorf("lost a patch that cannot be read: %+v", got)
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add(`{"a":{"parent":"b","turn":{"id":"a","turn_status":"completed","output_items":[{"type":"output_diff","diff":"--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+x\n"}]}},
		"b":{"parent":"a","turn":{"id":"t~usertrn_b","input_items":[{"type":"message","content":{"parts":["x"]}}]}}}`)
	f.Fuzz(func(t *testing.T, mapping string) {
		var s snapshot
		if json.Unmarshal([]byte(mapping), &s.tree.Nodes) != nil || s.tree.Nodes["a"].Turn == nil || s.tree.Nodes["a"].Turn.ID != "a" {
			return
		}
		for _, n := range s.tree.Nodes {
			if n.Turn == nil {
				return
			}
		}
		s.Assistant = s.tree.Nodes["a"].Turn
		if turns := s.translate(nil); len(turns) == 0 || len(turns) > len(s.tree.Nodes) {
			t.Errorf("%d nodes made %d turns", len(s.tree.Nodes), len(turns))
		}
	})
}
