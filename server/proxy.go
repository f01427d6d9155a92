package server

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"relay/internal/wire"
)

// forwardedURL is the key of a context value: the relay's address as a trusted proxy was dialled.
type forwardedURL struct{}

func (c Config) trusts(address string) bool {
	ip, _ := netip.ParseAddr(address)
	return slices.ContainsFunc(c.TrustedProxies, func(proxies netip.Prefix) bool { return proxies.Contains(ip.Unmap().WithZone("")) })
}

// behindProxies takes a trusted proxy's word on who called what, and nobody else's.
func (s *Server) behindProxies(next http.Handler) http.Handler {
	if len(s.config.TrustedProxies) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if address := hostOf(r.RemoteAddr); s.config.trusts(address) {
			// From the nearest hop outwards: what lies past the first stranger is that stranger's claim.
			for _, hop := range slices.Backward(forwarded(r, "For")) {
				if ip, err := netip.ParseAddr(cmp.Or(hostOf(hop), strings.Trim(hop, "[]"))); err == nil && s.config.trusts(address) {
					address = ip.Unmap().WithZone("").String()
				} else {
					break
				}
			}
			dialled, err := wire.ParseLink(nearest(r, "Proto", schemeOf(r)) + "://" + nearest(r, "Host", r.Host) + nearest(r, "Prefix", ""))
			ctx := r.Context()
			if err == nil {
				ctx = context.WithValue(ctx, forwardedURL{}, dialled.URL.String())
			}
			r = r.WithContext(ctx)
			r.RemoteAddr = net.JoinHostPort(address, "0")
		}
		next.ServeHTTP(w, r)
	})
}

// forwarded returns the entries of an X-Forwarded header, the nearest proxy's last.
func forwarded(r *http.Request, what string) []string {
	return strings.FieldsFunc(strings.Join(r.Header.Values("X-Forwarded-"+what), ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func nearest(r *http.Request, what, otherwise string) string {
	if entries := forwarded(r, what); len(entries) > 0 {
		return entries[len(entries)-1]
	}
	return otherwise
}

func schemeOf(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

// underPublicPath serves a request from which no proxy has cut the public URL's path, and reports whether it was one.
func (s *Server) underPublicPath(w http.ResponseWriter, r *http.Request, routes http.Handler) bool {
	public, err := wire.ParseLink(s.config.PublicURL)
	switch {
	case err != nil || public.URL.Path == "":
		return false
	case r.URL.Path == public.URL.Path:
		http.Redirect(w, r, public.URL.EscapedPath()+"/", http.StatusTemporaryRedirect)
	case strings.HasPrefix(r.URL.Path, public.URL.Path+"/"):
		http.StripPrefix(public.URL.Path, routes).ServeHTTP(w, r)
	default:
		return false
	}
	return true
}
