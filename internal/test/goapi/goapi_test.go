// Package goapi_test checks that programs written for the released Go API still compile.
package goapi_test

import (
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var public = []string{"relay/caller", "relay/conversation", "relay/server"}

func TestTheReleasedAPIIsKept(t *testing.T) {
	old := load(t, testkit.ReleasedSource(t), nil, public...)
	for _, broken := range breaks(old, load(t, here(t, ""), nil, public...)) {
		t.Error(broken)
	}
}

func TestABreakIsNoticed(t *testing.T) {
	overlay := map[string][]byte{}
	for file, change := range map[string][2]string{
		"caller/files.go":     {") Skip(", ") Pass("},
		"caller/api/card.go":  {"Resume bool", "Resume string"},
		"caller/api/reply.go": {"HistoryTruncated bool", "Shortened bool"},
	} {
		source, err := os.ReadFile(here(t, file))
		if err != nil {
			t.Fatal(err)
		}
		overlay[here(t, file)] = []byte(strings.Replace(string(source), change[0], change[1], 1))
	}
	found := breaks(load(t, testkit.ReleasedSource(t), nil, "relay/caller"), load(t, here(t, ""), overlay, "relay/caller"))
	want := []string{
		"relay/caller/api: Agent.Resume: changed from bool to string",
		"relay/caller/api: Event.HistoryTruncated: removed",
		"relay/caller/api: Reply.HistoryTruncated: removed",
		"relay/caller/api: Run.HistoryTruncated: removed",
		"relay/caller: (*Client).Skip: removed",
	}
	if !slices.Equal(found, want) {
		t.Errorf("want %q, got %q", want, found)
	}
}

func here(t *testing.T, file string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../..", file))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// load uses today's go.mod for the release too, so that nothing has to be downloaded.
// The release may then lack a module, or a function of one. If that spoils a type of the API, it shows as a break.
func load(t *testing.T, dir string, overlay map[string][]byte, paths ...string) map[string]*types.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{
		Mode:       packages.NeedName | packages.NeedTypes | packages.NeedImports | packages.NeedDeps,
		Dir:        dir,
		Env:        append(os.Environ(), "GOPROXY=off", "GOWORK=off", "CGO_ENABLED=0"),
		BuildFlags: []string{"-modfile", here(t, "go.mod")},
		Overlay:    overlay,
	}, paths...)
	if err != nil || len(loaded) != len(paths) {
		t.Fatalf("cannot load %s in %s: %v", paths, dir, err)
	}
	byPath := map[string]*types.Package{}
	for _, pkg := range loaded {
		if slices.ContainsFunc(pkg.Errors, func(e packages.Error) bool { return e.Kind != packages.TypeError || dir == here(t, "") }) {
			t.Fatalf("cannot load %s in %s: %v", pkg.PkgPath, dir, pkg.Errors)
		}
		byPath[pkg.PkgPath] = pkg.Types
	}
	return byPath
}

// breaks lists the incompatible changes. apidiff trusts a type of another
// package by its path and name, so each that the API exposes is compared as well,
// wherever it now lives.
func breaks(old, current map[string]*types.Package) (found []string) {
	for path, pkg := range old {
		now := exposed(current[path])
		for _, was := range exposed(pkg) {
			i := slices.IndexFunc(now, func(is *types.TypeName) bool { return is.Name() == was.Name() })
			if i < 0 {
				found = append(found, path+" no longer exposes "+was.Name())
				continue
			}
			// No program can have named an internal package, so its types are free to move.
			if strings.HasPrefix(was.Pkg().Path(), "relay/internal/") {
				move(was.Pkg(), now[i].Pkg().Path())
			}
			found = append(found, incompatible(was.Pkg(), now[i].Pkg(), `^[^:]*\b`+was.Name()+`\b`)...)
		}
		found = append(found, incompatible(pkg, current[path], ``)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// move gives pkg another import path.
func move(pkg *types.Package, path string) {
	moved := types.NewPackage(path, pkg.Name())
	for _, name := range pkg.Scope().Names() {
		moved.Scope().Insert(pkg.Scope().Lookup(name))
	}
	*pkg = *moved
}

func incompatible(old, current *types.Package, about string) (found []string) {
	wanted := regexp.MustCompile(about)
	for _, change := range apidiff.Changes(old, current).Changes {
		if !change.Compatible && wanted.MatchString(change.Message) {
			found = append(found, current.Path()+": "+change.Message)
		}
	}
	return found
}

// exposed lists the types of the module's other packages that a user of pkg can reach.
func exposed(pkg *types.Package) (names []*types.TypeName) {
	seen := map[types.Type]bool{}
	var walk func(types.Type)
	visit := func(object types.Object) {
		if field, ok := object.(*types.Var); object.Exported() || ok && field.Embedded() {
			walk(object.Type())
		}
	}
	walk = func(typ types.Type) {
		if typ = types.Unalias(typ); seen[typ] {
			return
		}
		seen[typ] = true
		switch typ := typ.(type) {
		case *types.Named:
			for argument := range typ.TypeArgs().Types() {
				walk(argument)
			}
			if home := typ.Obj().Pkg(); home == nil || !strings.HasPrefix(home.Path(), "relay/") {
				return
			} else if home != pkg {
				names = append(names, typ.Obj())
			}
			for method := range typ.Methods() {
				visit(method)
			}
			walk(typ.Underlying())
		case *types.Struct:
			for field := range typ.Fields() {
				visit(field)
			}
		case *types.Interface:
			for method := range typ.Methods() {
				visit(method)
			}
		case *types.Signature:
			for _, variable := range slices.AppendSeq(slices.Collect(typ.Params().Variables()), typ.Results().Variables()) {
				walk(variable.Type())
			}
		case *types.Map:
			walk(typ.Key())
			walk(typ.Elem())
		case interface{ Elem() types.Type }:
			walk(typ.Elem())
		}
	}
	for _, name := range pkg.Scope().Names() {
		visit(pkg.Scope().Lookup(name))
	}
	return names
}
