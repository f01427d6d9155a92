package discovery

import (
	"net/url"
	"testing"

	"github.com/miekg/dns"
)

func FuzzParse(f *testing.F) {
	announced := testZone()
	packet, _ := announced.legacyResponse(new(dns.Msg), []dns.RR{announced.pointer}).Pack()
	if _, found := parse(packet, nil); found.URL != "https://relay.test:8787" {
		f.Errorf("found %+v", found)
	}
	f.Add(packet)
	f.Fuzz(func(t *testing.T, packet []byte) {
		if instance, found := parse(packet, nil); instance != "" {
			if address, err := url.Parse(found.URL); err != nil || address.Path+address.RawQuery+address.Fragment != "" || address.User != nil {
				t.Errorf("the URL %q is more than an address", found.URL)
			}
		}
	})
}
