package transcript

import (
	"io"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/text"
)

// prose handles the Markdown in messages.
type prose struct {
	parser   parser.Parser
	renderer html.Renderer
}

func newProse() prose {
	return prose{
		parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser())),
		html.New(html.WithHardWraps(), html.WithExtensions(extension.NewTableHTMLRenderer(), extension.NewStrikethroughHTMLRenderer())),
	}
}

// writeHTML renders Markdown. Its writer keeps any error.
func (p prose) writeHTML(w io.Writer, markdown string) {
	source := []byte(p.defuse(markdown))
	_ = p.renderer.Render(w, source, p.parser.Parse(source))
}

// defuse escapes, outside code, what would be a tag or an image.
func (p prose) defuse(markdown string) string {
	// Code must be found as it will be once there are no tags and images, but at the same offsets.
	masked := []byte(masker.Replace(markdown))
	var safe strings.Builder
	done := 0
	_ = ast.Walk(p.parser.Parse(masked), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		for _, code := range codeIn(node) {
			if entering && code.Start >= done {
				safe.WriteString(defuser.Replace(markdown[done:code.Start]) + markdown[code.Start:code.Stop])
				done = code.Stop
			}
		}
		return ast.WalkContinue, nil
	})
	return safe.String() + defuser.Replace(markdown[done:])
}

var (
	defuser = strings.NewReplacer("<", "&lt;", "![", "!&#91;")
	masker  = strings.NewReplacer("<", "x", "![", "!x")
)

func codeIn(node ast.Node) (code []text.Index) {
	switch node := node.(type) {
	case *ast.CodeSpan:
		return node.Value.Indices()
	case *ast.CodeBlock:
		for _, line := range node.Value.Segments() {
			code = append(code, text.NewIndexFromSegment(line))
		}
	}
	return code
}
