package tunnel

import (
	"strings"
	"testing"
)

func TestParseHub(t *testing.T) {
	for written, want := range map[string]Hub{
		" hub\r\n":             {Host: "hub"},
		"me@hub.example:2222":  {"me", "hub.example", "2222"},
		"me@corp.example@hub":  {"me@corp.example", "hub", ""},
		"2001:db8::1":          {Host: "2001:db8::1"},
		"me@[2001:db8::1]:222": {"me", "2001:db8::1", "222"},
	} {
		if got, err := ParseHub(written); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", written, got, err)
		}
	}
	for _, written := range []string{"", "-v", "me@-v", "-l@hub", "@hub", "hub:", "hub:0", "hub:65536", "a b", "a;b", "$a@hub", "ssh://hub"} {
		if got, err := ParseHub(written); err == nil {
			t.Errorf("%q: got %+v", written, got)
		}
	}
}

func FuzzParseHub(f *testing.F) {
	f.Add("me@[::1]:22")
	f.Fuzz(func(t *testing.T, written string) {
		if hub, err := ParseHub(written); err == nil && (hub.destination()[0] == '-' || hub.Host[0] == '-' || strings.ContainsAny(hub.destination(), " \n$`;'\"%")) {
			t.Errorf("%q: got %+v", written, hub)
		}
	})
}
