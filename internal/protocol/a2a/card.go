package a2a

import (
	"cmp"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"relay/caller/api"
	"relay/internal/version"
)

// Path is the route, under each capability.
const Path = "/a2a"

const (
	scheme    = "bearer"
	version03 = "0.3"
)

// CardFields make a relay's card an A2A card too, in both versions.
type CardFields struct {
	Version              string                          `json:"version"`
	SupportedInterfaces  []*a2a.AgentInterface           `json:"supportedInterfaces"`
	Capabilities         a2a.AgentCapabilities           `json:"capabilities"`
	DefaultInputModes    []string                        `json:"defaultInputModes"`
	DefaultOutputModes   []string                        `json:"defaultOutputModes"`
	Skills               []a2a.AgentSkill                `json:"skills"`
	SecuritySchemes      map[string]bearerScheme         `json:"securitySchemes"`
	SecurityRequirements a2a.SecurityRequirementsOptions `json:"securityRequirements"`
	DocumentationURL     string                          `json:"documentationUrl"`

	// Only 0.3 reads these.
	URL                string                `json:"url"`
	ProtocolVersion    string                `json:"protocolVersion"`
	PreferredTransport a2a.TransportProtocol `json:"preferredTransport"`
	Security           []map[string][]string `json:"security"`
}

// bearerScheme has the field of 1.0, then those of 0.3.
type bearerScheme struct {
	HTTPAuth a2a.HTTPAuthSecurityScheme `json:"httpAuthSecurityScheme"`
	Type     string                     `json:"type"`
	Scheme   string                     `json:"scheme"`
}

// Describe returns the fields for the relay with this card, at url.
func Describe(card api.Card, url string) CardFields {
	fields := CardFields{
		Version: version.Number(), DocumentationURL: url + "/llms.txt",
		SupportedInterfaces:  []*a2a.AgentInterface{a2a.NewAgentInterface(url+Path, a2a.TransportProtocolJSONRPC), {URL: url + Path, ProtocolBinding: a2a.TransportProtocolJSONRPC, ProtocolVersion: version03}},
		Capabilities:         a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes:    []string{"text/plain", "application/json"},
		DefaultOutputModes:   []string{"text/plain", "application/json", "application/octet-stream"},
		SecuritySchemes:      map[string]bearerScheme{scheme: {HTTPAuth: a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}, Type: "http", Scheme: "Bearer"}},
		SecurityRequirements: a2a.SecurityRequirementsOptions{{scheme: {}}},

		URL: url + Path, ProtocolVersion: version03 + ".0", PreferredTransport: a2a.TransportProtocolJSONRPC,
		Security: []map[string][]string{{scheme: {}}},
	}
	if card.Has(api.FeatureFiles) {
		fields.DefaultInputModes = append(fields.DefaultInputModes, "*/*")
		fields.DefaultOutputModes = append(fields.DefaultOutputModes, "*/*")
	}
	for _, choice := range card.Offers() {
		skill := a2a.AgentSkill{ID: choice.Name, Name: choice.Name, Description: cmp.Or(choice.Description, choice.Name), Tags: []string{"relay"}}
		if choice.Params != nil { // A2A has no field for a schema, and a calling model reads this one
			skill.Description += "\n\nSend the parameters as a data part that fits this JSON Schema. Text is optional.\n" + string(*choice.Params)
		}
		fields.Skills = append(fields.Skills, skill)
	}
	return fields
}
