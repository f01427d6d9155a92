package params

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"relay/caller/api"
)

var sample = Set{
	{Name: "region", Type: String, Enum: []any{"eu", "us"}, Default: "eu"},
	{Name: "n", Type: Integer, Maximum: new(1e18), Default: 4},
	{Name: "free", Type: String, Default: ""},
	{Name: "rate", Type: Number, ExclusiveMinimum: new(0.0), Optional: true},
	{Name: "dry-run", Type: Boolean, Default: false},
	{Name: "tags", Type: Array, Items: &Param{Type: String, Pattern: "^[a-z -]+$"}, MaxItems: new(uint(2)), Optional: true},
}

func TestValuesAreCheckedAndSpelledOneWay(t *testing.T) {
	const defaults = `{"region":"eu","n":4,"free":"","dry-run":false}`
	for given, want := range map[string]string{
		``: defaults, `{}`: defaults, `{"n": 4.0, "region":"\u0065u", "rate":null}`: defaults,
		`{"n":9007199254740993}`: `"n":9007199254740993`, `{"rate":2.50}`: `"rate":2.5`, `{"tags":[]}`: `"tags":[]`,
		`{"region":"EU"}`: `region must be one of "eu", "us", not "EU"`, `{"n":"4"}`: `n must be an integer`, `{"n":4.5}`: `n must be an integer`,
		`{"n":1e999}`: `n must be`, `{"rate":0}`: `more than 0`, `{"dry-run":1}`: `true or false`, `{"free":"a\u0000"}`: `NUL`,
		`{"tags":"a"}`: `must be a list`, `{"tags":["A"]}`: `matching ^[a-z -]+$`, `{"tags":["a","b","c"]}`: `length 2 or less`, `{"tags":[null]}`: `must be a list`,
		`{"other":1}`: `no parameter "other": this capability takes region, n,`, `[]`: `must be a JSON object`, `{"n":1,"n":2}`: `each parameter once`,
		`{"free":"` + strings.Repeat("x", MaxBytes) + `"}`: `limit of 32768 bytes`,
	} {
		bound, err := sample.Bind([]byte(given), nil)
		got := string(bound)
		if errors.Is(err, api.InvalidParams) {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.40s: got %s, want %s", given, got, want)
		}
	}
}

func TestUnclearDeclarationsAreRefused(t *testing.T) {
	if err := sample.Check(); err != nil {
		t.Fatal(err)
	}
	if again := FromSchema(sample.Schema()); string(*again.Schema()) != string(*sample.Schema()) {
		t.Errorf("the card's schema reads back as %s", *again.Schema())
	}
	for want, set := range map[string]Set{
		"another name":    {{Name: "a b", Type: String}},
		"RELAY_PARAM_A_B": {{Name: "a-b", Type: String}, {Name: "A_b", Type: String}},
		"its type":        {{Name: "a"}},
		"what it holds":   {{Name: "a", Type: Array}},
		"its default":     {{Name: "a", Type: Integer, Minimum: new(1.0), Default: 0}},
		"its enum has":    {{Name: "a", Type: Integer, Enum: []any{"1"}}},
		"its pattern":     {{Name: "a", Type: String, Pattern: "("}},
		"swap them":       {{Name: "a", Type: Number, Minimum: new(2.0), Maximum: new(1.0)}},
	} {
		if err := set.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAValueNeverStartsAnOption(t *testing.T) {
	for _, c := range [][2]string{
		{"{free}", `{"free":"--help"}`}, {"{n}", `{"n":-9}`}, {"-{n}", `{"n":-9}`}, {"{free}{n}", `{"n":-9}`}, {"{free}-x", `{}`}, {"{tags}", `{"tags":["a","-b"]}`},
	} {
		bound, _ := sample.Bind([]byte(c[1]), nil)
		if args, err := sample.Fill([]string{c[0]}, bound); !errors.Is(err, api.InvalidParams) {
			t.Errorf("%v gave %q, %v", c, args, err)
		}
	}
}

func TestAValueIsNeverTheProgramOrAScript(t *testing.T) {
	for _, line := range []string{
		"{free}", "./bin/{region}", "env A=1 {region}", "env {free}=1 ls", "sudo -u web {free}", "timeout -s KILL 5 nice {free}", "xargs {free}", "find . -exec {free} ;", "uv run {free}",
		"sh -c echo{free}", "/bin/bash -euo pipefail -c {free}", "bash -lc {tags}", "sh -c -- {free}", "sh {free}", "env -S sh{free}", "busybox sh -c {free}", "docker exec web sh -c {free}",
		"python3.12 -W ignore -c {free}", "python -Ic{free}", "python -m {free}", "node --eval={free}", "node -r ./a.js -p {free}", "node --title x -e {free}", "deno eval {free}",
		"perl -e 1 -e {free}", "perl -pi.bak -e {free}", "ruby -ne {free}", "php -r {free}", "awk -F , /{free}/", "sed -n s/a/{free}/ f", "sed -e p f -e {free}", "jq -r .{free}", "psql db -c {free}", "sqlite3 db {free}",
		"ssh host ls {free}", `C:\Windows\CMD.EXE /c echo {free}`, "report.bat {free}", "pwsh -Command echo {free}", "powershell echo {free} -File x", "flock f -c {free}",
		"sh -c echo{rate} {free}", "awk -v r={rate} 1 {free}", "tool --{free}", "tool -{free}", "perl -ne print {free}", "perl -e 1 -0777pi {free}", "env perl -lane print f {free}",
	} {
		if err := sample.CheckCommand(strings.Fields(line)); err == nil {
			t.Errorf("allowed: %s", line)
		}
	}
	for _, line := range []string{
		"./chart.py --q={free} {free} -n{n} --{region} {tags} {other}", "sh -c echo{n}{region}", "sh -c script sh {free} {tags}", "bash -e run.sh -c {free}", "python3 -u a.py -c {free}",
		"python -c code {free}", "python -m tool --q={free}", "node a.js -e {free}", "node -e code {free}", "awk -v q={free} {print} {free}", "jq --arg q {free} . {free}", "sed -n {n}p {free}",
		"env Q={free} tool {free}", "timeout {n} tool {free}", "uv run a.py {free}", "tool --lang python {free}", "tool python --q={free}", "pwsh -NoProfile -File a.ps1 {free}", "report.bat {n} {rate}", "psql -v q={free} -f a.sql",
		"perl -Mopen a.pl -n {free}", "perl -we code {free}", "perl -ne print {region}.log",
	} {
		if err := sample.CheckCommand(strings.Fields(line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func FuzzAValueStaysInsideItsArgument(f *testing.F) {
	for _, seed := range []string{"a b", "{n}", "$(id) `id` \"'\n", "-x", "\x00", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		parsed, err := sample.Parse([]string{"free=" + value})
		if err != nil {
			return
		}
		bound, err := sample.Bind(encode(parsed), nil)
		if err != nil {
			return
		}
		args, err := sample.Fill([]string{"{free}", "--q={{free}}"}, bound)
		if (err != nil) != strings.HasPrefix(value, "-") || err == nil && !slices.Equal(args, []string{value, "--q={" + value + "}"}) {
			t.Errorf("%q gave %q, %v", value, args, err)
		}
	})
}
