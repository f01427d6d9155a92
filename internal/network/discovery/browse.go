package discovery

import (
	"context"
	"errors"
	"iter"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/ipv4"

	"relay/internal/wire"
)

const (
	listenTime = 1200 * time.Millisecond
	// Wi-Fi drops multicast freely, so the query is repeated.
	queryInterval = 300 * time.Millisecond
	maxFound      = 256
)

// Found is what something on the network claims.
type Found struct {
	// Address is HOST:PORT.
	Address  string
	URL, Pin string
}

// Browse yields each announcement once, as it comes. It asks from a port
// of its own, so answers come straight back (RFC 6762, 5.1).
func Browse(ctx context.Context, yield func(Found) bool) error {
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	seen, packet := map[string]bool{}, make([]byte, maxPacket)
	for end := time.Now().Add(listenTime); time.Now().Before(end) && ctx.Err() == nil; {
		if !query(conn) {
			return errors.New("no network here carries multicast")
		}
		for _ = conn.SetReadDeadline(time.Now().Add(queryInterval)); ; {
			n, from, err := conn.ReadFromUDP(packet)
			if err != nil {
				break
			}
			if instance, found := parse(packet[:n], from.IP); instance != "" && !seen[instance] {
				if seen[instance] = true; !yield(found) || len(seen) == maxFound {
					return nil
				}
			}
		}
	}
	return nil
}

// Locate yields the addresses that claim a pin.
func Locate(ctx context.Context, pin string) iter.Seq[string] {
	return func(yield func(string) bool) {
		_ = Browse(ctx, func(found Found) bool { return found.Pin != pin || yield(found.Address) })
	}
}

func query(conn *net.UDPConn) (sent bool) {
	question, _ := new(dns.Msg).SetQuestion(serviceName, dns.TypePTR).Pack()
	socket := ipv4.NewPacketConn(conn)
	for _, device := range networks(net.IPv4zero) {
		if socket.SetMulticastInterface(&device.Interface) == nil {
			_, err := conn.WriteToUDP(question, group())
			sent = sent || err == nil
		}
	}
	return sent
}

// parse returns no instance for a packet that announces no relay. Of several
// addresses it prefers the sender's, which is known to be in reach.
func parse(packet []byte, sender net.IP) (instance string, found Found) {
	var message dns.Msg
	if message.Unpack(packet) != nil {
		return "", found
	}
	var ip net.IP
	var port string
	facts := map[string]string{}
	for _, record := range append(message.Answer, message.Extra...) {
		switch record := record.(type) {
		case *dns.SRV:
			instance, port = record.Hdr.Name, strconv.Itoa(int(record.Port))
		case *dns.A:
			if ip == nil || record.A.Equal(sender) {
				ip = record.A
			}
		case *dns.TXT:
			for _, fact := range record.Txt {
				name, value, _ := strings.Cut(fact, "=")
				facts[name] = value
			}
		}
	}
	if !strings.HasSuffix(instance, "."+serviceName) || !ip.IsGlobalUnicast() {
		return "", found
	}
	found = Found{Address: net.JoinHostPort(ip.String(), port), Pin: facts["pin"]}
	if found.URL = "http://" + found.Address; facts["tls"] == "true" {
		host := facts["host"]
		if host == "" || wire.CheckName("", strings.ReplaceAll(host, ".", "x")) != nil {
			host = ip.String()
		}
		found.URL = "https://" + net.JoinHostPort(host, port)
	}
	return instance, found
}
