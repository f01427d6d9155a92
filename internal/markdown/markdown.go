// Package markdown parses an answer into a tree that the page draws element by
// element, so that no text is ever treated as HTML.
package markdown

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extensionast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
)

const (
	// MaxBytes bounds a text.
	MaxBytes = 256 << 10
	// Links to one definition, and short rows of a wide table, make a tree far larger than its text.
	maxTreeBytes = 4 << 20
	maxCells     = 100_000
	// The parser takes about a kilobyte for each character that may open a span.
	maxMarks  = 20_000
	nodeBytes = 32
	maxDepth  = 64
)

// ErrTooComplex is for text whose tree would take too much time or memory.
var ErrTooComplex = errors.New("the text is too complex to format")

// Node is an HTML element or, without a Tag, text.
type Node struct {
	Tag      string `json:"tag,omitzero"`
	Text     string `json:"text,omitzero"`
	Children []Node `json:"children,omitempty"`
	// Href is a link's, Language a code block's, Start a numbered list's, Align a cell's and Checked a task's.
	Href     string `json:"href,omitzero"`
	Language string `json:"language,omitzero"`
	Start    *int   `json:"start,omitzero"`
	Align    string `json:"align,omitzero"`
	Checked  *bool  `json:"checked,omitzero"`
}

var github = sync.OnceValue(func() parser.Parser { return parser.New(parser.WithExtensions(extension.NewGFMParser())) })

// Parse reads GitHub's Markdown. Raw HTML stays text, and an image becomes a link.
func Parse(source []byte) ([]Node, error) {
	source = bytes.ReplaceAll(bytes.ToValidUTF8(source, []byte("\ufffd")), []byte("\r\n"), []byte("\n"))
	if isCostly(source) {
		return nil, ErrTooComplex
	}
	t := &tree{source: source}
	nodes := t.children(github().Parse(source), 0)
	if t.size > maxTreeBytes {
		return nil, ErrTooComplex
	}
	return nodes, nil
}

func isCostly(source []byte) bool {
	marks, cells, widest := 0, 0, 0
	for _, mark := range []byte("[*_~") {
		marks += bytes.Count(source, []byte{mark})
	}
	for line := range bytes.Lines(source) {
		if widest = max(widest, bytes.Count(line, []byte("|"))); len(bytes.TrimSpace(line)) == 0 {
			widest = 0
		}
		cells += widest
	}
	return marks > maxMarks || cells > maxCells
}

type tree struct {
	source []byte
	size   int
}

func (t *tree) children(parent ast.Node, depth int) (nodes []Node) {
	if depth > maxDepth {
		t.size += maxTreeBytes
	}
	for child := parent.FirstChild(); child != nil && t.size <= maxTreeBytes; child = child.NextSibling() {
		converted := t.convert(child, t.children(child, depth+1))
		for _, node := range converted {
			t.size += nodeBytes + len(node.Text) + len(node.Href)
		}
		nodes = append(nodes, converted...)
	}
	return nodes
}

func (t *tree) convert(from ast.Node, children []Node) []Node {
	node := Node{Children: children}
	switch from := from.(type) {
	case *ast.Text:
		if node.Text = from.Value.Value(t.source); from.SoftLineBreak() || from.HardLineBreak() {
			return []Node{node, {Tag: "br"}} // as in a comment on GitHub
		}
	case *ast.RawHTML:
		node.Text = from.Value.Str(t.source)
	case *ast.HTMLBlock:
		node.Tag, node.Text = "p", strings.TrimRight(from.Value.Str(t.source), "\n")
	case *ast.CodeSpan:
		node.Tag, node.Text = "code", from.Value.Value(t.source)
	case *ast.CodeBlock:
		node.Tag, node.Text = "pre", from.Value.Str(t.source)
		node.Language, _ = from.Language(t.source)
	case *ast.Heading:
		node.Tag = "h" + strconv.Itoa(from.Level)
	case *ast.List:
		if node.Tag = "ul"; from.IsOrdered() {
			node.Tag, node.Start = "ol", &from.Start
		}
	case *ast.ListItem:
		node.Tag = "li"
		if status, isTask := extension.TaskStatusOf(from); isTask {
			node.Checked = new(status == extension.TaskStatusCompleted)
		}
	case *ast.Link:
		return link(from.Destination.Value(t.source), children)
	case *ast.AutoLink:
		return link(from.Destination.Value(t.source), []Node{{Text: from.Label.Value(t.source)}})
	case *ast.Image: // loading it would tell its host about the reader
		return link(from.Destination.Value(t.source), slices.Concat([]Node{{Text: "[image: "}}, children, []Node{{Text: "]"}}))
	case *extensionast.TableHeader:
		for i := range children {
			children[i].Tag = "th"
		}
		node = Node{Tag: "thead", Children: []Node{{Tag: "tr", Children: children}}}
	case *extensionast.TableCell:
		node.Tag, node.Align = "td", from.Alignment.String()
	default:
		if node.Tag = plainTag(from); node.Tag == "" {
			return children
		}
	}
	return []Node{node}
}

func plainTag(node ast.Node) string {
	switch node.Kind() {
	case ast.KindParagraph:
		return "p"
	case ast.KindBlockquote:
		return "blockquote"
	case ast.KindThematicBreak:
		return "hr"
	case ast.KindEmphasis:
		return "em"
	case ast.KindStrong:
		return "strong"
	case extensionast.KindStrikethrough:
		return "del"
	case extensionast.KindTable:
		return "table"
	case extensionast.KindTableBody:
		return "tbody"
	case extensionast.KindTableRow:
		return "tr"
	}
	return ""
}

// link shows any other destination than a web or mail address, such as a path of the publisher's, as text.
func link(destination string, label []Node) []Node {
	parsed, _ := url.Parse(destination)
	if scheme := cmp.Or(parsed, &url.URL{}).Scheme; scheme == "http" || scheme == "https" || scheme == "mailto" {
		return []Node{{Tag: "a", Href: destination, Children: label}}
	} else if destination == "" {
		return label
	}
	return append(label, Node{Text: " (" + destination + ")"})
}
