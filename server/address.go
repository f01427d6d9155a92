package server

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/network"
	"relay/internal/network/discovery"
	"relay/internal/wire"
)

func (s *Server) loadCertificate() (err error) {
	var certificate tls.Certificate
	switch c := s.config; {
	case !c.TLS:
		return nil
	case c.TLSCert != "":
		certificate, err = network.LoadCertificate(c.TLSCert, c.TLSKey)
	default:
		certificate, err = network.SelfSigned(c.StateDir, s.publicHost())
	}
	s.certificate = &certificate
	return err
}

func (s *Server) tlsConfig() *tls.Config {
	config := &tls.Config{NextProtos: []string{"http/1.1"}}
	if s.config.TLSCert != "" {
		config.Certificates = []tls.Certificate{*s.certificate}
	} else {
		config.GetCertificate = network.Renewing(*s.certificate, s.config.StateDir, s.publicHost())
	}
	return config
}

func (s *Server) publicHost() string {
	if address, err := url.Parse(s.config.PublicURL); err == nil {
		return address.Hostname()
	}
	return ""
}

// Pin returns the SHA-256 of the self-signed certificate's public key. It is
// empty for a real certificate, whose key changes when it is renewed.
func (s *Server) Pin() string {
	if s.certificate == nil || s.config.TLSCert != "" {
		return ""
	}
	return wire.PinOf(s.certificate.Leaf)
}

// URL returns where callers are likeliest to reach a listener with this address.
func (s *Server) URL(bound net.Addr) string {
	if urls := s.urls(bound); len(urls) > 0 {
		return urls[0]
	}
	return ""
}

// urls lists where callers may reach a listener, likeliest first. Loopback is there only for want of any other.
func (s *Server) urls(bound net.Addr) (urls []string) {
	if s.config.PublicURL != "" {
		urls = append(urls, strings.TrimRight(s.config.PublicURL, "/"))
	}
	tcp, isTCP := bound.(*net.TCPAddr)
	if !isTCP {
		return urls
	}
	for _, ip := range network.Addresses(tcp.IP) {
		if address := s.urlAt(ip, tcp.Port); len(urls) == 0 || !ip.IsLoopback() && !slices.Contains(urls, address) {
			urls = append(urls, address)
		}
	}
	return urls
}

// urlAt has a real certificate's name in place of an address that it does not cover.
func (s *Server) urlAt(ip net.IP, port int) string {
	scheme, host := "http", ip.String()
	if s.certificate != nil {
		scheme = "https"
	}
	if s.config.TLSCert != "" && s.certificate.Leaf.VerifyHostname(host) != nil {
		names := s.certificate.Leaf.DNSNames
		if i := slices.IndexFunc(names, func(name string) bool { return !strings.Contains(name, "*") }); i >= 0 {
			host = names[i]
		}
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(port))
}

// currentURLs is urls for the listener, if there is one yet.
func (s *Server) currentURLs() []string {
	select {
	case <-s.listening:
		return s.urls(s.bound)
	default:
		return s.urls(nil)
	}
}

// currentURL is worked out afresh each time, as a laptop's address changes.
func (s *Server) currentURL() (*url.URL, error) {
	var bound net.Addr
	if s.config.PublicURL == "" {
		select {
		case <-s.listening:
			bound = s.bound
		case <-time.After(2 * time.Second):
		}
	}
	link, err := wire.ParseLink(s.URL(bound))
	if err != nil {
		return nil, api.InvalidRequest.Errorf("the relay does not know its own address").WithHint("set PublicURL")
	}
	return link.URL, nil
}

// dialledURL is the address of a request's relay or capability, as its caller knows it.
func (s *Server) dialledURL(r *http.Request) string {
	proxied, _ := r.Context().Value(forwardedURL{}).(string)
	address := cmp.Or(strings.TrimRight(s.config.PublicURL, "/"), proxied, schemeOf(r)+"://"+r.Host)
	if name := r.PathValue("capability"); name != "" {
		address += wire.CapabilityPrefix + url.PathEscape(name)
	}
	return address
}

func (s *Server) announce(bound *net.TCPAddr) (stop func()) {
	service := discovery.Service{Name: s.Name(), Address: bound, TLS: s.certificate != nil, Pin: s.Pin()}
	if address, err := url.Parse(s.URL(bound)); err == nil && s.config.TLSCert != "" {
		service.Host = address.Hostname()
	}
	stop = discovery.Announce(service, s.config.Log)
	s.goodbyes.Store(bound, stop)
	return stop
}

// sayGoodbye is for Shutdown, after which a program may exit without waiting for Serve.
func (s *Server) sayGoodbye() {
	for _, stop := range s.goodbyes.Range {
		stop.(func())()
	}
}
