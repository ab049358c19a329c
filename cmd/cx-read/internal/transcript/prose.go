package transcript

import (
	"reflect"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// newProse returns a reader of the Markdown in messages, to which HTML is just text.
func newProse() goldmark.Markdown {
	withoutHTML := func(parsers []util.PrioritizedValue, html any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(html) })
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(withoutHTML(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
			parser.WithInlineParsers(withoutHTML(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		)),
		goldmark.WithExtensions(extension.Table, extension.Strikethrough),
		goldmark.WithRendererOptions(html.WithHardWraps()),
	)
}

// defuse escapes, outside code, what would be a tag or an image to a reader of Markdown.
func defuse(prose goldmark.Markdown, markdown string) string {
	var safe strings.Builder
	done := 0
	keep := func(code text.Segment) {
		safe.WriteString(defuser.Replace(markdown[done:code.Start]) + markdown[code.Start:code.Stop])
		done = code.Stop
	}
	_ = ast.Walk(prose.Parser().Parse(text.NewReader([]byte(markdown))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		var code []text.Segment
		if span, ok := node.(*ast.Text); ok && node.Parent().Kind() == ast.KindCodeSpan {
			code = []text.Segment{span.Segment}
		} else if node.Kind() == ast.KindCodeBlock || node.Kind() == ast.KindFencedCodeBlock {
			code = node.Lines().Sliced(0, node.Lines().Len())
		}
		for _, segment := range code {
			if entering && segment.Start >= done {
				keep(segment)
			}
		}
		return ast.WalkContinue, nil
	})
	return safe.String() + defuser.Replace(markdown[done:])
}

var defuser = strings.NewReplacer("<", "&lt;", "![", "!&#91;")
