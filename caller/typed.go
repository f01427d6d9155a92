package caller

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/wire"
)

// addTypes adds the parameters and the schema, which an older relay would ignore.
func addTypes(asked *wire.Request, request Request, card Card) (err error) {
	if len(request.Params) > 0 {
		if !card.Has(api.FeatureParams) {
			return unsupported(card, "take parameters")
		} else if asked.Params, err = json.Marshal(request.Params, json.Deterministic(true)); err != nil {
			return api.InvalidParams.Errorf("the parameters are not JSON values: %v", err)
		}
	}
	if request.OutputSchema != nil {
		if !card.Has(api.FeatureSchema) {
			return unsupported(card, "check an answer against a schema")
		} else if asked.OutputSchema = jsontext.Value(request.OutputSchema); !asked.OutputSchema.IsValid() {
			return api.InvalidRequest.Errorf("the schema is not valid JSON").WithHint(`send a JSON Schema such as {"type":"object"}`)
		}
	}
	return nil
}
