package wire

import "time"

// States of a Tunnel.
const (
	TunnelConnecting = "connecting"
	TunnelUp         = "up"
	// TunnelUnreachable is logged in and forwarding, yet the publisher cannot reach the public port.
	TunnelUnreachable = "unreachable"
	TunnelDown        = "down"
)

// Tunnel is how --via is doing.
type Tunnel struct {
	Via     string    `json:"via"`
	URL     string    `json:"url"`
	State   string    `json:"state"`
	Since   time.Time `json:"since"`
	Problem string    `json:"problem,omitzero"`
	Fix     string    `json:"fix,omitzero"`
}
