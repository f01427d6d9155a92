package discovery

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

const (
	serviceName = "_relay._tcp.local."
	// ttl is how many seconds a relay that left without a goodbye stays listed.
	ttl = 120
	// legacyTTL is for askers who will hear of no change (RFC 6762, 6.7).
	legacyTTL = 10
	// classFlag means "flush older records" in a record, and "unicast will do" in a question.
	classFlag = 1 << 15
)

// zone is a relay's DNS-SD records (RFC 6763) on one link.
type zone struct {
	service     Service
	label, host string
	// serviceType lists the type, pointer the instance, and details say where that is.
	serviceType, pointer dns.RR
	details              []dns.RR
	// absences say that a name has no other types, so that nobody waits for an IPv6 address.
	absences []dns.RR
}

func newZone(service Service, label string, subnets []*net.IPNet) zone {
	header := func(name string, kind uint16) dns.RR_Header {
		return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: ttl}
	}
	// The host name is the relay's own, as the computer's belongs to Avahi or Bonjour.
	instance, host := label+"."+serviceName, label+".local."
	z := zone{
		service: service, label: label, host: host,
		serviceType: &dns.PTR{Hdr: header("_services._dns-sd._udp.local.", dns.TypePTR), Ptr: serviceName},
		pointer:     &dns.PTR{Hdr: header(serviceName, dns.TypePTR), Ptr: instance},
		details: []dns.RR{
			&dns.SRV{Hdr: header(instance, dns.TypeSRV), Port: uint16(service.Address.Port), Target: host},
			&dns.TXT{Hdr: header(instance, dns.TypeTXT), Txt: []string{fmt.Sprint("tls=", service.TLS), "pin=" + service.Pin, "host=" + service.Host}},
		},
		absences: []dns.RR{
			&dns.NSEC{Hdr: header(host, dns.TypeNSEC), NextDomain: host, TypeBitMap: []uint16{dns.TypeA}},
			&dns.NSEC{Hdr: header(instance, dns.TypeNSEC), NextDomain: instance, TypeBitMap: []uint16{dns.TypeTXT, dns.TypeSRV}},
		},
	}
	for _, subnet := range subnets {
		z.details = append(z.details, &dns.A{Hdr: header(host, dns.TypeA), A: subnet.IP})
	}
	return z
}

func (z zone) records() []dns.RR { return append([]dns.RR{z.serviceType, z.pointer}, z.details...) }

// answers returns what a query asks for and does not already know.
func (z zone) answers(query *dns.Msg) (answers []dns.RR) {
	for _, question := range query.Question {
		if class := question.Qclass &^ classFlag; class != dns.ClassINET && class != dns.ClassANY {
			continue
		}
		otherName := func(record dns.RR) bool { return !strings.EqualFold(record.Header().Name, question.Name) }
		matches := slices.DeleteFunc(z.records(), func(record dns.RR) bool {
			return otherName(record) || question.Qtype != dns.TypeANY && question.Qtype != record.Header().Rrtype
		})
		if len(matches) == 0 {
			matches = slices.DeleteFunc(slices.Clone(z.absences), otherName)
		}
		answers = union(answers, matches)
	}
	return withoutKnown(answers, query)
}

func withoutKnown(records []dns.RR, query *dns.Msg) []dns.RR {
	return slices.DeleteFunc(records, func(record dns.RR) bool {
		return slices.ContainsFunc(query.Answer, func(known dns.RR) bool { return known.Header().Ttl >= ttl/2 && dns.IsDuplicate(known, record) })
	})
}

func union(records, more []dns.RR) []dns.RR {
	for _, record := range more {
		if !slices.Contains(records, record) {
			records = append(records, record)
		}
	}
	return records
}

// extras are the records that whoever gets these answers would ask for next.
func (z zone) extras(answers []dns.RR) []dns.RR {
	if len(answers) == 1 && answers[0] == z.serviceType {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(z.details, z.absences), func(record dns.RR) bool { return slices.Contains(answers, record) })
}

// response is for multicast. A lifetime of 0 makes it a goodbye.
func response(answers, extras []dns.RR, lifetime uint32) *dns.Msg {
	return &dns.Msg{
		MsgHdr: dns.MsgHdr{Response: true, Authoritative: true}, Compress: true,
		Answer: stamped(answers, lifetime, classFlag), Extra: stamped(extras, lifetime, classFlag),
	}
}

// legacyResponse is an ordinary DNS reply, for a one-off asker such as Browse.
func (z zone) legacyResponse(query *dns.Msg, answers []dns.RR) *dns.Msg {
	return &dns.Msg{
		MsgHdr: dns.MsgHdr{Id: query.Id, Response: true, Authoritative: true}, Compress: true, Question: query.Question,
		Answer: stamped(answers, legacyTTL, 0), Extra: stamped(z.extras(answers), legacyTTL, 0),
	}
}

// probe asks whether anyone has the zone's names.
func (z zone) probe() *dns.Msg {
	probe := &dns.Msg{Compress: true, Ns: stamped(z.details, ttl, 0)}
	for _, name := range []string{z.label + "." + serviceName, z.host} {
		probe.Question = append(probe.Question, dns.Question{Name: name, Qtype: dns.TypeANY, Qclass: dns.ClassINET})
	}
	return probe
}

// stamped copies records, with a lifetime, and a flag on those that are this relay's alone.
func stamped(records []dns.RR, lifetime uint32, flag uint16) (copies []dns.RR) {
	for _, record := range records {
		record = dns.Copy(record)
		if record.Header().Ttl = lifetime; !isShared(record) {
			record.Header().Class |= flag
		}
		copies = append(copies, record)
	}
	return copies
}

// isShared says that other relays answer the same question.
func isShared(record dns.RR) bool { return record.Header().Rrtype == dns.TypePTR }
