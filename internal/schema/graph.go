package schema

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	// maxExpansion bounds how many subschemas apply to one value, once each $ref is followed.
	maxExpansion = 10_000
	// maxPatternBytes bounds one pattern, and maxPatternSize all of them with their repeats written out.
	maxPatternBytes = 1000
	maxPatternSize  = 100_000
)

// node is a subschema, with those that the validator may go on to.
type node struct {
	*jsonschema.Schema
	path string
	// written is the subschema as the caller wrote it, or nil if that is true or false.
	written object
	// same apply to the same value, and so do anyOf, whose errors add up.
	same, anyOf []*node
	// These apply to what is inside the value.
	members                         map[string]*node
	leading                         []*node
	everyMember, everyItem, ofNames []*node
	// listed is the size of the lists that a value is compared with, and patternSize that of its patterns.
	listed, patternSize int
	expansion           int
}

type graph struct {
	nodes       []*node
	byPath      map[string]*node
	draft7      bool
	patternSize int
	// rebased is the path of a subschema with an $id, below which a $ref would mean something else.
	rebased string
	err     error
}

// graphOf lists the subschemas, root first. It follows the validator's own
// reading of them, and refuses what that would get wrong or never finish.
func graphOf(root *jsonschema.Schema, written any) ([]*node, error) {
	g := &graph{byPath: map[string]*node{}, draft7: root.Schema == draft7}
	g.add(root, "#", written)
	for _, n := range g.nodes {
		if g.err == nil && n.Ref != "" {
			g.fail(n, g.link(n))
		}
	}
	for _, n := range g.nodes {
		if g.err == nil {
			g.fail(n, n.expand())
		}
	}
	return g.nodes, g.err
}

func (g *graph) fail(n *node, err error) {
	if g.err == nil && err != nil {
		g.err = fmt.Errorf("at %s, %w", n.path, err)
	}
}

func (g *graph) add(s *jsonschema.Schema, path string, written any) *node {
	n := &node{Schema: s, path: path}
	if s == nil {
		g.fail(n, errors.New("null is not a schema"))
		return n
	}
	n.written, _ = written.(object)
	g.nodes, g.byPath[path] = append(g.nodes, n), n
	g.fail(n, g.review(n))

	one := func(keyword string, sub *jsonschema.Schema) []*node {
		if sub == nil {
			return nil
		}
		return []*node{g.add(sub, path+"/"+keyword, n.written[keyword])}
	}
	list := func(keyword string, subs []*jsonschema.Schema) (added []*node) {
		written, _ := n.written[keyword].(array)
		written = slices.Concat(written, make(array, len(subs))) // the validator takes a keyword in any case
		for i, sub := range subs {
			added = append(added, g.add(sub, path+"/"+keyword+"/"+strconv.Itoa(i), written[i]))
		}
		return added
	}
	byName := func(keyword string, subs map[string]*jsonschema.Schema) map[string]*node {
		written, _ := n.written[keyword].(object)
		added := map[string]*node{}
		for _, name := range slices.Sorted(maps.Keys(subs)) {
			escaped := strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
			added[name] = g.add(subs[name], path+"/"+keyword+"/"+escaped, written[name])
		}
		return added
	}
	named := func(keyword string, subs map[string]*jsonschema.Schema) []*node {
		return slices.Collect(maps.Values(byName(keyword, subs)))
	}
	byName("$defs", s.Defs)
	byName("definitions", s.Definitions)
	one("contentSchema", s.ContentSchema)
	n.anyOf = list("anyOf", s.AnyOf)
	n.same = slices.Concat(list("allOf", s.AllOf), list("oneOf", s.OneOf), one("not", s.Not), one("if", s.If), one("then", s.Then), one("else", s.Else),
		named("dependentSchemas", s.DependentSchemas), named("dependencies", s.DependencySchemas))
	n.members, n.ofNames = byName("properties", s.Properties), one("propertyNames", s.PropertyNames)
	n.everyMember = slices.Concat(named("patternProperties", s.PatternProperties), one("additionalProperties", s.AdditionalProperties), one("unevaluatedProperties", s.UnevaluatedProperties))
	n.leading = append(list("prefixItems", s.PrefixItems), list("items", s.ItemsArray)...)
	n.everyItem = slices.Concat(one("items", s.Items), one("additionalItems", s.AdditionalItems), one("contains", s.Contains), one("unevaluatedItems", s.UnevaluatedItems))
	return n
}

// review looks at a subschema's own keywords.
func (g *graph) review(n *node) error {
	if n.ID != "" && n.ID[0] != '#' && n.path != "#" {
		g.rebased = n.path
	}
	n.ID, n.Anchor, n.DynamicAnchor = "", "", "" // no $ref may use them
	// The validator has rounded the numbers in these.
	if exact, found := n.written["enum"].(array); found {
		n.Enum = exact
	}
	if exact, found := n.written["const"]; found {
		n.Const = &exact
	}
	n.listed = sizeOf(array(n.Enum)) + len(fmt.Sprint(n.Required, n.DependentRequired, n.DependencyStrings, n.Types))
	if n.Const != nil {
		n.listed += sizeOf(*n.Const)
	}
	for _, name := range append(slices.Clip(n.Types), n.Type) {
		if !slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, name) {
			return fmt.Errorf("there is no type %q: use object, array, string, number, integer, boolean or null", name)
		}
	}
	switch step := n.MultipleOf; {
	case n.DynamicRef != "":
		return errors.New("$dynamicRef is not supported: use $ref")
	case step != nil && (*step <= 0 || math.Mod(*step*1024, 1) != 0):
		return fmt.Errorf("multipleOf %v cannot be checked exactly: leave it out, or count in whole units", *step)
	case !g.draft7 && (n.ItemsArray != nil || n.DependencySchemas != nil || n.DependencyStrings != nil):
		return fmt.Errorf("dependencies and a list in items belong to draft 7: set $schema to %s", draft7)
	case g.draft7 && (n.PrefixItems != nil || n.DependentSchemas != nil || n.DependentRequired != nil):
		return errors.New("prefixItems, dependentSchemas and dependentRequired belong to draft 2020-12: leave out $schema")
	}
	for _, pattern := range append(slices.Collect(maps.Keys(n.PatternProperties)), n.Pattern) {
		if err := g.addPattern(n, pattern); err != nil {
			return err
		}
	}
	return nil
}

func (g *graph) addPattern(n *node, pattern string) error {
	if pattern == "" || g.err != nil {
		return nil
	} else if len(pattern) > maxPatternBytes {
		return fmt.Errorf("a pattern is longer than the limit of %d bytes", maxPatternBytes)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return fmt.Errorf("a pattern is not RE2, which has no lookahead or backreference: %w", err)
	}
	size := sizeOfPattern(parsed)
	if n.patternSize, g.patternSize = n.patternSize+size, g.patternSize+size; g.patternSize > maxPatternSize {
		return fmt.Errorf("the patterns exceed the limit of %d parts, with their repeats written out", maxPatternSize)
	}
	return nil
}

func sizeOfPattern(pattern *syntax.Regexp) int {
	size := 1 + len(pattern.Rune)
	if pattern.Op == syntax.OpCharClass {
		size = 1 + len(pattern.Rune)/64
	}
	for _, sub := range pattern.Sub {
		size += sizeOfPattern(sub)
	}
	return size * max(1, pattern.Min, pattern.Max)
}

func (g *graph) link(n *node) error {
	path, _ := url.PathUnescape(n.Ref)
	switch target := g.byPath[path]; {
	case n.Ref[0] != '#':
		return fmt.Errorf("$ref %q is outside the schema, and relay fetches nothing: copy it into $defs", n.Ref)
	case target == nil:
		return fmt.Errorf("$ref %q names no subschema: write it as #/$defs/NAME", n.Ref)
	case g.rebased != "":
		return fmt.Errorf("$ref cannot be used with the $id at %s: remove that", g.rebased)
	default:
		n.same = append(n.same, target)
		return nil
	}
}

// expand counts the subschemas that apply to the same value as n.
func (n *node) expand() error {
	const counting = -1
	if n.expansion == counting {
		return errors.New("$ref goes round in a circle: let it recur only inside properties or items")
	} else if n.expansion > 0 {
		return nil
	}
	n.expansion = counting
	count := 1
	for _, next := range slices.Concat(n.same, n.anyOf) {
		if err := next.expand(); err != nil {
			return err
		} else if count += next.expansion; count > maxExpansion {
			return fmt.Errorf("$ref makes more than the limit of %d subschemas apply to one value", maxExpansion)
		}
	}
	n.expansion = count
	return nil
}
