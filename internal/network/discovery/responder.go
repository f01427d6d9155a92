package discovery

import (
	"cmp"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/ipv4"

	"relay/internal/network"
)

// The numbers of RFC 6762.
const (
	mdnsPort      = 5353
	maxPacket     = 9000
	probes        = 3
	probeInterval = 250 * time.Millisecond
	announcements = 3
	// repeatInterval is the least time between two multicasts of a record.
	repeatInterval = time.Second
)

func group() *net.UDPAddr { return &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: mdnsPort} }

// responder speaks mDNS for a zone on one link. It answers other responders by multicast even
// where they would take unicast, which reaches only one of the programs that share their port.
type responder struct {
	zone
	link
	conn    *net.UDPConn
	running sync.WaitGroup
	// conflict says that another computer has the zone's name, and broken that the socket failed.
	conflict, broken atomic.Bool

	mu sync.Mutex
	// steps counts the probes and then the announcements sent.
	steps     int
	stepTimer *time.Timer
	// pending answers go out when answerTimer fires.
	pending     []dns.RR
	answerTimer *time.Timer
	lastSent    map[dns.RR]time.Time
	stopped     bool
}

func respond(z zone, on link) (*responder, error) {
	conn, err := net.ListenMulticastUDP("udp4", &on.Interface, group())
	if err != nil {
		return nil, err
	}
	socket := ipv4.NewPacketConn(conn)
	// Without loopback, Avahi or Bonjour on this computer would hear nothing.
	if err := cmp.Or(socket.SetMulticastInterface(&on.Interface), socket.SetMulticastLoopback(true), socket.SetMulticastTTL(255), socket.SetTTL(255)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	_ = socket.SetControlMessage(ipv4.FlagInterface|ipv4.FlagDst, true) // Windows has none
	r := &responder{zone: z, link: on, conn: conn, lastSent: map[dns.RR]time.Time{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stepTimer = time.AfterFunc(rand.N(probeInterval), r.step)
	r.running.Go(func() { r.listen(socket) })
	return r, nil
}

func (r *responder) stop(goodbye bool) {
	r.mu.Lock()
	r.stopped = true
	r.stepTimer.Stop()
	if goodbye && r.steps > probes {
		// The type stays, as other relays may have it.
		r.send(response(append([]dns.RR{r.pointer}, r.details...), nil, 0), group())
	}
	r.mu.Unlock()
	_ = r.conn.Close()
	r.running.Wait()
}

// step sends the next probe or announcement.
func (r *responder) step() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped || r.conflict.Load() {
		return
	}
	if r.steps++; r.steps <= probes {
		r.send(r.probe(), group())
		r.stepTimer.Reset(probeInterval)
		return
	}
	r.schedule(r.records(), 0)
	if sent := r.steps - probes; sent < announcements {
		r.stepTimer.Reset(repeatInterval << (sent - 1))
	}
}

func (r *responder) listen(socket *ipv4.PacketConn) {
	packet := make([]byte, maxPacket)
	for {
		n, arrival, source, err := socket.ReadFrom(packet)
		if err != nil {
			r.broken.Store(true)
			return
		}
		var message dns.Msg
		if from, ok := source.(*net.UDPAddr); ok && r.isOnLink(arrival, from.IP) && message.Unpack(packet[:n]) == nil {
			r.handle(&message, from)
		}
	}
}

// isOnLink leaves out the other links' packets, which every socket gets, and any that were routed here.
func (r *responder) isOnLink(arrival *ipv4.ControlMessage, from net.IP) bool {
	if arrival != nil && arrival.IfIndex != r.Index {
		return false
	}
	return arrival != nil && arrival.Dst.Equal(group().IP) || slices.ContainsFunc(r.subnets, func(subnet *net.IPNet) bool { return subnet.Contains(from) })
}

func (r *responder) handle(message *dns.Msg, from *net.UDPAddr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.stopped || message.Opcode != dns.OpcodeQuery || message.Rcode != dns.RcodeSuccess:
	case message.Response:
		if from.Port == mdnsPort && slices.ContainsFunc(slices.Concat(message.Answer, message.Extra), r.isRival) {
			r.conflict.Store(true)
		}
	case from.Port != mdnsPort:
		r.answerOnce(message, from)
	case r.steps > probes:
		answers := r.answers(message)
		var delay time.Duration
		if slices.ContainsFunc(answers, isShared) {
			delay = 20*time.Millisecond + rand.N(100*time.Millisecond) // or every relay would speak at once
		}
		r.schedule(answers, delay)
	}
}

// answerOnce is for an asker who will hear no announcement. It waits neither for the probes nor
// for the announcer to notice a new address, so that a relay is found as soon as it serves or moves.
func (r *responder) answerOnce(query *dns.Msg, from *net.UDPAddr) {
	if len(r.answers(query)) == 0 {
		return
	}
	if subnets := subnetsOf(r.Interface, r.service.Address.IP); len(subnets) > 0 {
		now := newZone(r.service, r.label, subnets)
		r.send(now.legacyResponse(query, now.answers(query)), from)
	}
}

// isRival spots the zone's host name with another computer's address.
func (r *responder) isRival(record dns.RR) bool {
	address, ok := record.(*dns.A)
	return ok && address.Hdr.Ttl > 0 && strings.EqualFold(address.Hdr.Name, r.host) &&
		!slices.ContainsFunc(r.subnets, func(subnet *net.IPNet) bool { return subnet.IP.Equal(address.A) }) &&
		address.A.IsGlobalUnicast() && !slices.ContainsFunc(network.Addresses(net.IPv4zero), address.A.Equal)
}

// schedule multicasts answers after delay, with any that are already waiting.
func (r *responder) schedule(answers []dns.RR, delay time.Duration) {
	if r.pending = union(r.pending, answers); len(r.pending) > 0 && r.answerTimer == nil {
		r.answerTimer = time.AfterFunc(delay, r.sendPending)
	}
}

// sendPending holds back what went out a moment ago, so that no asker can make a flood.
func (r *responder) sendPending() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return
	}
	isRecent := func(record dns.RR) bool { return time.Since(r.lastSent[record]) < repeatInterval }
	answers := slices.DeleteFunc(slices.Clone(r.pending), isRecent)
	if len(answers) > 0 {
		extras := slices.DeleteFunc(r.extras(answers), isRecent)
		r.send(response(answers, extras, ttl), group())
		now := time.Now()
		for _, record := range slices.Concat(answers, extras) {
			r.lastSent[record] = now
		}
	}
	r.pending = slices.DeleteFunc(r.pending, func(record dns.RR) bool { return slices.Contains(answers, record) })
	r.answerTimer = nil
	r.schedule(nil, repeatInterval/10)
}

// send ignores failure, as mDNS repeats itself and the announcer notices a link that is gone.
func (r *responder) send(message *dns.Msg, to *net.UDPAddr) {
	if packet, err := message.Pack(); err == nil {
		_ = r.conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = r.conn.WriteToUDP(packet, to)
	}
}
