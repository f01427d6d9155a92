package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sample(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("sales.csv")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func reportOn(t *testing.T, file, request string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sales.csv")
	write(t, path, file)
	var out strings.Builder
	err := run(path, strings.NewReader(request), &out)
	return out.String(), err
}

func TestUntidyInputReadsLikeClean(t *testing.T) {
	const want = `product        sales      amount
Gadget             2      399.95
Widget             3     1795.25
Widget, large      1     2400.00
total              6     4595.20
`
	clean := sample(t)
	for name, file := range map[string]string{
		"clean":        clean,
		"BOM":          bom + clean,
		"CRLF":         strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":   strings.NewReplacer(", ", ", ", ",", ";").Replace(clean),
		"tabs":         strings.NewReplacer(", ", ", ", ",", "\t").Replace(clean),
		"spaces":       strings.NewReplacer(", ", ", ", ",", " , ", "\n", "\t\n ").Replace(clean),
		"empty rows":   "\n" + strings.ReplaceAll(clean, "\n", "\n,,,\n\n"),
		"capitals":     strings.Replace(clean, "date,region", "Date,REGION", 1),
		"extra column": strings.ReplaceAll("note,"+strings.TrimSpace(clean), "\n", "\nx,"),
	} {
		if got, err := reportOn(t, file, bom+" By  Product\r\n"); err != nil || got != want {
			t.Errorf("%s: error %v, report\n%s", name, err, got)
		}
	}
}

func TestBadFileNamesLineCauseAndFix(t *testing.T) {
	const top = "date,region,product,amount\n\n"
	for _, c := range []struct{ file, cause, fix string }{
		{"", "line 1: the file is empty", "date,region,product,amount"},
		{"Sales 2026\n" + top, `line 1: no "date" column in "sales 2026"`, "start the file with"},
		{"date,region,product,amount,Amount", `line 1: two "amount" columns`, "rename"},
		{top + "01/02/2026,North,Widget,1", `line 3: date "01/02/2026"`, "2026-01-31"},
		{top + "2026-01-02,North,Widget,1.234", `line 3: amount "1.234"`, "1234.50"},
		{top + "2026-01-02,North,Widget,1,200", "line 3: 5 fields where the header has 4", "quote"},
		{top + "2026-01-02,,Widget,1", "line 3: region is empty", "fill it in"},
		{top + "2026-01-02,North,\"Widget,1\nmore\n", "line 3: a quote is out of place", `""`},
		{top + "2026-01-02,Z\xfcrich,Widget,1", "line 3: the text is not UTF-8", "save the file as"},
	} {
		got, err := reportOn(t, c.file, "by region")
		if err == nil || got != "" || !strings.Contains(err.Error(), "sales.csv "+c.cause) || !strings.Contains(err.Error(), c.fix) {
			t.Errorf("%q: got report %q and error %v, want %q and %q", c.file, got, err, c.cause, c.fix)
		}
	}
}
