package doctor

import "relay/internal/wire"

// JudgeTunnel records the state of a tunnel, if there is one.
func (f *Findings) JudgeTunnel(t *wire.Tunnel) {
	switch {
	case t == nil:
	case t.State == wire.TunnelUp:
		f.Pass("tunnel", "%s leads here, via %s", t.URL, t.Via)
	case t.State == wire.TunnelConnecting:
		f.Warn("tunnel", "ssh is still connecting to "+t.Via, "run relay doctor again in a moment")
	default:
		*f = append(*f, Finding{"tunnel", Failed, "via " + t.Via + ": " + t.Problem, t.Fix})
	}
}
