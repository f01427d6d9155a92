package a2a

import (
	"cmp"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"relay/caller/api"
	"relay/internal/version"
)

// Path is the route, under each capability.
const Path = "/a2a"

const scheme = "bearer"

// CardFields make a relay's card an A2A card too.
type CardFields struct {
	Version              string                          `json:"version"`
	SupportedInterfaces  []*a2a.AgentInterface           `json:"supportedInterfaces"`
	Capabilities         a2a.AgentCapabilities           `json:"capabilities"`
	DefaultInputModes    []string                        `json:"defaultInputModes"`
	DefaultOutputModes   []string                        `json:"defaultOutputModes"`
	Skills               []a2a.AgentSkill                `json:"skills"`
	SecuritySchemes      a2a.NamedSecuritySchemes        `json:"securitySchemes"`
	SecurityRequirements a2a.SecurityRequirementsOptions `json:"securityRequirements"`
	DocumentationURL     string                          `json:"documentationUrl"`
}

// Describe returns the fields for the relay with this card, at url.
func Describe(card api.Card, url string) CardFields {
	fields := CardFields{
		Version: version.Number(), DocumentationURL: url + "/llms.txt",
		SupportedInterfaces:  []*a2a.AgentInterface{a2a.NewAgentInterface(url+Path, a2a.TransportProtocolJSONRPC)},
		Capabilities:         a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes:    []string{"text/plain", "application/json"},
		DefaultOutputModes:   []string{"text/plain", "application/octet-stream"},
		SecuritySchemes:      a2a.NamedSecuritySchemes{scheme: a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
		SecurityRequirements: a2a.SecurityRequirementsOptions{{scheme: {}}},
	}
	if card.Has(api.FeatureFiles) {
		fields.DefaultInputModes = append(fields.DefaultInputModes, "*/*")
	}
	for _, choice := range card.Offers() {
		fields.Skills = append(fields.Skills, a2a.AgentSkill{ID: choice.Name, Name: choice.Name, Description: cmp.Or(choice.Description, choice.Name), Tags: []string{"relay"}})
	}
	return fields
}
