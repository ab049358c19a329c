package cloud

import (
	"slices"
	"strings"
	"testing"

	"cx/lib/appserver"
)

func TestAMessageGetsAnIDOnlyWhereThereIsNoDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		labels string // ID:STATE, all for the same text and turn
		want   []string
	}{
		"no label":              {"", []string{""}},
		"left":                  {"a:leaving", []string{"a"}},
		"left twice":            {"a:leaving a:leaving", []string{"a"}},
		"never left":            {"a:leaving a:not_sent", []string{""}},
		"left, then not again":  {"a:leaving a:leaving a:not_sent", []string{"a"}},
		"two left":              {"a:leaving b:leaving", []string{""}},
		"one of two accepted":   {"a:leaving b:leaving b:accepted", []string{"b"}},
		"two accepted":          {"a:accepted b:accepted", []string{"a", "b"}},
		"the second is pending": {"a:accepted b:accepted", []string{"a"}},
		"a twin from elsewhere": {"a:accepted", []string{"", ""}},
	} {
		labels := Labels{Message{Text: "other", ClientID: "x"}.Label("turn", Accepted), Message{Text: "text", ClientID: "y"}.Label("earlier", Accepted)}
		for label := range strings.FieldsSeq(c.labels) {
			id, state, _ := strings.Cut(label, ":")
			labels = append(labels, Message{Text: "text\n", ClientID: id}.Label("turn", state))
		}
		var items []*appserver.Item
		for range c.want {
			items = append(items, &appserver.Item{Type: appserver.ItemUserMessage, Content: appserver.Text("text")})
		}
		labels.Attach("turn", items)
		if !slices.EqualFunc(items, c.want, func(item *appserver.Item, id string) bool { return item.ClientID == id }) {
			t.Errorf("%s: the first got %q, want %q", name, items[0].ClientID, c.want)
		}
	}
}
