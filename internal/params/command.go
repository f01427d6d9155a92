package params

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// piece is fixed text, or else a placeholder.
type piece struct {
	text  string
	param *Param
}

// split finds the placeholders in an argument. Other braces are text.
func (s Set) split(arg string) (pieces []piece) {
	start := 0
	for i := 0; i < len(arg); i++ {
		if arg[i] != '{' {
			continue
		}
		name, _, closed := strings.Cut(arg[i+1:], "}")
		if p := s.Find(name); closed && p != nil {
			pieces = append(pieces, piece{text: arg[start:i]}, piece{param: p})
			start = i + len(name) + len("{}")
		}
	}
	return append(pieces, piece{text: arg[start:]})
}

// NamedIn returns the parameters that an argument has placeholders for.
func (s Set) NamedIn(arg string) (named Set) {
	for _, piece := range s.split(arg) {
		if piece.param != nil && named.Find(piece.param.Name) == nil {
			named = append(named, *piece.param)
		}
	}
	return named
}

// Fill puts bound values into arguments. One that names an absent
// parameter is left out, and one that names a list is repeated for each item.
func (s Set) Fill(args []string, values []byte) (filled []string, err error) {
	members, _ := membersOf(values)
	for _, arg := range args {
		named := s.NamedIn(arg)
		if slices.ContainsFunc(named, func(p Param) bool { return valueOf(members, p.Name) == nil }) {
			continue
		}
		items := []jsontext.Value{nil}
		if list := slices.IndexFunc(named, isList); list >= 0 {
			items = itemsOf(valueOf(members, named[list].Name))
		}
		for _, item := range items {
			one, err := s.fillOne(arg, members, item)
			if err != nil {
				return nil, err
			}
			filled = append(filled, one)
		}
	}
	return filled, nil
}

func isList(p Param) bool { return p.Type == Array }

// isFree reports whether a caller can write what they like in it.
func isFree(p Param) bool { return p.scalar().Type == String && p.scalar().Enum == nil }

func (s Set) fillOne(arg string, members []member, item jsontext.Value) (filled string, _ error) {
	var latest *Param
	for _, piece := range s.split(arg) {
		next := piece.text
		if p := piece.param; p != nil {
			if latest, next = p, word(valueOf(members, p.Name)); isList(*p) {
				next = word(item)
			}
		}
		if latest != nil && strings.HasPrefix(next, "-") && strings.Trim(filled, "-") == "" {
			problem := "start with -"
			if piece.param == nil {
				problem = "be empty"
			}
			return "", refuse(latest.Name, "the parameter %s cannot %s, as the command would then see an option", latest.Name, problem).
				WithHint("give another value, or ask the publisher to pass it as --%[1]s={%[1]s} or in %s", latest.Name, latest.Variable())
		}
		filled += next
	}
	return filled, nil
}

// Env returns NAME=VALUE for each bound value. A list is JSON.
func Env(values []byte) (env []string) {
	members, _ := membersOf(values)
	for _, m := range members {
		env = append(env, Param{Name: m.name}.Variable()+"="+word(m.value))
	}
	return env
}

// CheckCommand refuses a command in which a value could be the program, an option or code.
func (s Set) CheckCommand(argv []string) error {
	roles := rolesOf(argv)
	for i, arg := range argv {
		named := s.NamedIn(arg)
		for _, p := range named {
			if err := s.checkPlace(p, arg, roles[i]); err != nil {
				return err
			}
		}
		if lists := slices.DeleteFunc(named, func(p Param) bool { return !isList(p) }); len(lists) > 1 {
			return fmt.Errorf("the argument %q names two lists: give each an argument of its own", arg)
		}
	}
	return nil
}

func (s Set) checkPlace(p Param, arg string, r role) error {
	before, _, _ := strings.Cut(arg, "{"+p.Name+"}")
	switch {
	case r.kind == program:
		return fmt.Errorf("{%s} would choose the program, which a parameter never may: name the program yourself, or publish a script that reads %s", p.Name, p.Variable())
	case r.kind == code && isFree(p):
		return fmt.Errorf("{%s} is a free string where %s takes a script, so a caller could run any code: have the script read the variable %s, or give %[1]s an enum", p.Name, r.reader, p.Variable())
	case r.kind != data && !r.last && (isList(p) || p.Optional && p.Default == nil):
		return fmt.Errorf("{%s} may be absent or repeated, and %s would then take another argument for its script: read the variable %s, or move it after the script", p.Name, r.reader, p.Variable())
	case isFree(p) && (before == "-" || strings.HasPrefix(before, "--") && !strings.Contains(before, "=")):
		return fmt.Errorf("{%s} is a free string in the name of an option, in %q: write --NAME={%[1]s}, or give it an enum", p.Name, arg)
	}
	for _, choice := range append(slices.Clip(p.scalar().Enum), p.Default) {
		for _, item := range itemsOf(encode(choice)) {
			if strings.Trim(before, "-") == "" && strings.HasPrefix(word(item), "-") {
				return fmt.Errorf("{%s} can be %s, and a value may not start an option: write the dashes in the argument, as in --{%[1]s} or --%[1]s={%[1]s}", p.Name, item)
			}
		}
	}
	return nil
}
