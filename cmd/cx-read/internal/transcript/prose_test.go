package transcript

import (
	"testing"

	"github.com/yuin/goldmark/v2/ast"
)

func FuzzDefusedTextHoldsNoTagOrImage(f *testing.F) {
	f.Add("![a](`) `<img src=x>`")
	f.Add("<a title='`'>`<b>` ![x][y]\n\n[y]: z\n\n    <pre>")
	p := newProse()
	f.Fuzz(func(t *testing.T, markdown string) {
		defused := p.defuse(markdown)
		_ = ast.Walk(p.parser.Parse([]byte(defused)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
			switch node.(type) {
			case *ast.RawHTML, *ast.HTMLBlock, *ast.Image:
				t.Fatalf("%q holds a %T", defused, node)
			}
			return ast.WalkContinue, nil
		})
	})
}
