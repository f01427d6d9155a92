package discovery

import (
	"net"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

func testZone() zone {
	service := Service{Address: &net.TCPAddr{Port: 8787}, TLS: true, Host: "relay.test"}
	return newZone(service, "one", []*net.IPNet{{IP: net.IPv4(10, 0, 0, 1)}})
}

func TestAnswers(t *testing.T) {
	z := testZone()
	for _, c := range []struct {
		name  string
		kind  uint16
		known []dns.RR
		want  string
	}{
		{"_RELAY._tcp.local.", dns.TypePTR, nil, "PTR"},
		{serviceName, dns.TypePTR, stamped(z.records(), ttl, 0), ""},
		{serviceName, dns.TypePTR, stamped(z.records(), ttl/2-1, 0), "PTR"},
		{"_services._dns-sd._udp.local.", dns.TypePTR, nil, "PTR"},
		{"one." + serviceName, dns.TypeANY, nil, "SRV TXT"},
		{"one.local.", dns.TypeA, nil, "A"},
		{"one.local.", dns.TypeAAAA, nil, "NSEC"},
		{"two.local.", dns.TypeA, nil, ""},
	} {
		var got []string
		for _, record := range z.answers(&dns.Msg{Question: []dns.Question{{Name: c.name, Qtype: c.kind, Qclass: dns.ClassINET | classFlag}}, Answer: c.known}) {
			got = append(got, dns.TypeToString[record.Header().Rrtype])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOnlyAnotherComputersAddressIsAConflict(t *testing.T) {
	subnets := []*net.IPNet{{IP: net.IPv4(10, 0, 0, 1)}}
	r := &responder{zone: testZone(), link: link{subnets: subnets}}
	if r.handle(response(r.records(), nil, ttl), group()); r.conflict.Load() {
		t.Error("its own announcement is a conflict")
	}
	rival := newZone(Service{Address: new(net.TCPAddr)}, r.label, []*net.IPNet{{IP: net.IPv4(203, 0, 113, 77)}})
	if r.handle(response(rival.records(), nil, ttl), group()); !r.conflict.Load() {
		t.Error("a rival is no conflict")
	}
}
