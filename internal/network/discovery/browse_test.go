package discovery

import (
	"net"
	"net/url"
	"testing"

	"github.com/miekg/dns"
)

func FuzzParse(f *testing.F) {
	announced := zone{label: "one", Service: Service{Address: &net.TCPAddr{IP: net.IPv4(10, 0, 0, 1), Port: 8787}, TLS: true, Host: "relay.test"}}
	packet, _ := (&dns.Msg{Answer: announced.Records(dns.Question{Name: serviceType + ".local.", Qtype: dns.TypePTR})}).Pack()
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
