package main

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

const (
	referenceFile = "../../docs/cli.md"
	regenerate    = "UPDATE_DOCS=1 go test ./cmd/relay -run TestTheFlagReferenceIsCurrent"
)

const referenceOpening = `# Commands and flags

<!-- Generated from the help text. Edit that, then run: ` + regenerate + ` -->

This page lists every command and flag. In a terminal, ` + "`relay COMMAND --help-all`" + ` prints the same for one command.

Where a flag is shown with a number, as in ` + "`--port=8787`" + `, that is its default.
A time is a number of seconds, such as 90 or 0.5, or has a unit: 90s, 10m, 2h, 30d.
`

func TestTheFlagReferenceIsCurrent(t *testing.T) {
	parser, err := newParser(commands())
	if err != nil {
		t.Fatal(err)
	}
	want := reference(parser.Model.Node)
	if os.Getenv("UPDATE_DOCS") != "" {
		if err := os.WriteFile(referenceFile, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referenceFile); err != nil {
		t.Fatal(err)
	} else if string(got) != want {
		t.Errorf("docs/cli.md differs from the help text; regenerate it with:\n%s", regenerate)
	}
}

// flagSet is a struct of flags that several commands embed. The reference lists it once.
type flagSet struct {
	title string
	kind  reflect.Type
	flags []*kong.Flag
}

func reference(root *kong.Node) string {
	sets := []*flagSet{
		{title: "Publishing flags", kind: reflect.TypeFor[serveCommand]()},
		{title: "Calling flags", kind: reflect.TypeFor[callFlags]()},
		{title: "Answer flags", kind: reflect.TypeFor[collectFlags]()},
		{title: "Owner flags", kind: reflect.TypeFor[ownerFlags]()},
		{title: "Room member flags", kind: reflect.TypeFor[memberFlags]()},
	}
	var page strings.Builder
	page.WriteString(referenceOpening)
	group := ""
	for _, node := range root.Children {
		if node.Group.Title != group {
			group = node.Group.Title
			fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group, ":"))
		}
		writeCommand(&page, node, sets)
	}
	for _, set := range sets {
		fmt.Fprintf(&page, "\n## %s\n", set.title)
		writeFlagSet(&page, set.flags)
	}
	return page.String()
}

func writeCommand(page *strings.Builder, node *kong.Node, sets []*flagSet) {
	name := node.Name
	for parent := node.Parent; parent != nil; parent = parent.Parent {
		name = parent.Name + " " + name
	}
	fmt.Fprintf(page, "\n### %s\n\n%s", name, node.Help)
	own := slices.DeleteFunc(slices.Clone(node.Flags), func(flag *kong.Flag) bool { return flag.Hidden })
	var links, items []string
	for _, set := range sets {
		if shared := flagsIn(node.Target, set.kind, own); len(shared) > 0 {
			set.flags = shared
			own = slices.DeleteFunc(own, func(flag *kong.Flag) bool { return slices.Contains(shared, flag) })
			title := strings.ToLower(set.title)
			links = append(links, fmt.Sprintf("[%s](#%s)", title, strings.ReplaceAll(title, " ", "-")))
		}
	}
	if len(links) > 0 {
		fmt.Fprintf(page, " Takes the %s.", strings.Join(links, " and the "))
	}
	for _, argument := range node.Positional {
		items = append(items, fmt.Sprintf("- `%s`: %s\n", argument.Summary(), argument.Help))
	}
	for _, flag := range own {
		items = append(items, flagItem(flag))
	}
	if page.WriteString("\n"); len(items) > 0 {
		page.WriteString("\n" + strings.Join(items, ""))
	}
	for _, child := range node.Children {
		writeCommand(page, child, sets)
	}
}

// flagsIn goes by address, as kong's model does not say which embedded struct a flag came from.
func flagsIn(command reflect.Value, kind reflect.Type, flags []*kong.Flag) (found []*kong.Flag) {
	if command.Type() != kind {
		field, embedded := command.Type().FieldByName(kind.Name())
		if !embedded {
			return nil
		}
		command = command.FieldByIndex(field.Index)
	}
	start := command.UnsafeAddr()
	for _, flag := range flags {
		if at := flag.Target.UnsafeAddr(); start <= at && at < start+kind.Size() {
			found = append(found, flag)
		}
	}
	return found
}

// writeFlagSet keeps the headings of --help, where it has several.
func writeFlagSet(page *strings.Builder, flags []*kong.Flag) {
	var titles []string
	items := map[string]string{}
	for _, flag := range flags {
		title := ""
		if flag.Group != nil {
			title = flag.Group.Title
		}
		if items[title] == "" {
			titles = append(titles, title)
		}
		items[title] += flagItem(flag)
	}
	for _, title := range titles {
		if len(titles) > 1 {
			fmt.Fprintf(page, "\n### %s\n", title)
		}
		page.WriteString("\n" + items[title])
	}
}

func flagItem(flag *kong.Flag) string {
	help := flag.Help
	if flag.Required {
		help += " Required."
	}
	return fmt.Sprintf("- `%s`: %s\n", flag, help)
}
