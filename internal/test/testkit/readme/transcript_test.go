package readme

import "testing"

func TestOnlyWhatAPageLeavesOutMayDiffer(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		want           bool
	}{
		{"on https://10.7.0.1:8812\n", "on  https://10.7.0.1:9001\n\n", true},
		{"on https://10.7.0.1:8812\n", "on https://127.0.0.1:8812\n", false},
		{"run_... done\n", "run_4f1c done\n", true},
		{"run_... done\n", "run_4f1c\nis done\n", false},
		{"one\n...\nfour\n", "one\ntwo\nthree\nfour\n", true},
		{"one\n...\nfour\n", "one\ntwo\n", false},
		{"one\n", "one\ntwo\n", false},
		{"2 files\n", "3 files\n", false},
		{"", "a warning\n", false},
	} {
		if got := matches(c.shown, c.printed); got != c.want {
			t.Errorf("matches(%q, %q) = %v", c.shown, c.printed, got)
		}
	}
}
