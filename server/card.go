package server

import (
	"net/http"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/internal/exec/agent"
	"relay/internal/files"
	"relay/internal/params"
	"relay/internal/protocol/a2a"
	"relay/internal/wire"
)

func cardOfSpec(c capability.Spec, durable bool) api.Card {
	card := api.Card{
		Name: c.Name, Description: c.Description,
		Transport: wire.Transport, Authentication: "bearer", Sessions: "relay-managed",
		Limits: api.Limits{
			ExecutionTimeoutSeconds: c.ExecutionTimeout.Seconds(),
			MaxRequestBytes:         int64(c.MaxRequestBytes),
			MaxOutputBytes:          int64(c.MaxOutputBytes),
		},
		Features: []string{api.FeatureBytes, api.FeatureRuns, api.FeatureStream, api.FeatureIdempotency, api.FeatureFork, api.FeatureIdentity, api.FeatureForget, api.FeatureConversations, api.FeatureSchema},
	}
	if card.Params = params.Set(c.Params).Schema(); card.Params != nil {
		card.Features = append(card.Features, api.FeatureParams)
	}
	if facts, err := agent.Lookup(c.Agent); err == nil {
		card.Agent = &facts.Agent
	}
	if c.MaxQueue > 0 {
		card.Features = append(card.Features, api.FeatureQueue)
		card.Limits.MaxQueue, card.Limits.QueueTimeoutSeconds = c.MaxQueue, c.QueueTimeout.Seconds()
	}
	if c.Files {
		card.Features = append(card.Features, api.FeatureFiles)
		card.Limits.MaxFileBytes, card.Limits.MaxFiles = int64(c.MaxFileBytes), files.MaxFiles
	}
	if c.Worktree {
		card.Features, card.Limits.MaxFileBytes = append(card.Features, api.FeatureWorktree), int64(c.MaxFileBytes)
	}
	if c.Approve {
		card.Features = append(card.Features, api.FeatureApproval)
	}
	if durable {
		card.Features = append(card.Features, api.FeatureDurable)
	}
	return card
}

// rootCard describes a relay that has no one capability to stand for it. Its
// limits let an older caller get as far as being told to choose.
func (s *Server) rootCard() api.Card {
	card := cardOfSpec(capability.Spec{Name: s.Name()}.WithDefaults(), false)
	card.Features, card.Choices = []string{api.FeatureIdentity}, s.choices()
	return card
}

func (s *Server) choices() (choices []api.Choice) {
	for _, e := range s.registry.All() {
		choices = append(choices, api.Choice{Name: e.Name, Description: e.Description, Params: params.Set(e.Params).Schema()})
	}
	return choices
}

func (s *Server) cardOf(e *capability.Capability) (card api.Card) {
	if e == nil {
		card = s.rootCard()
	} else {
		card = cardOfSpec(e.Spec, s.store != nil)
		card.ReadOnly = e.ReadOnly()
		if s.config.Name != card.Name {
			card.Relay = s.config.Name
		}
	}
	if s.rooms != nil {
		card.Features = append(card.Features, api.FeatureRooms)
	}
	if s.tunnel.Load() != nil {
		card.Features = append(card.Features, api.FeatureTunnel)
	}
	return card
}

// ReadOnly reports whether the card of the capability with this name says that a run changes nothing.
func (s *Server) ReadOnly(name string) bool {
	e, err := s.capabilityNamed(name)
	return err == nil && s.cardOf(e).ReadOnly
}

func (s *Server) showCard(w http.ResponseWriter, r *http.Request, v visit) error {
	card := s.cardOf(v.Capability)
	writeJSON(w, http.StatusOK, struct {
		api.Card
		a2a.CardFields
	}{card, a2a.Describe(card, s.dialledURL(r))})
	return nil
}
