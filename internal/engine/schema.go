package engine

import (
	"relay/caller/api"
	"relay/internal/schema"
	"relay/internal/wire"
)

// mismatchBytes is how much is shown of an answer that does not fit. Escaped, it is still within what callers read of an error.
const mismatchBytes = 128 << 10

// prepareSchema refuses a schema that no answer could be checked against.
func prepareSchema(request *Request) error {
	if request.OutputSchema == nil {
		return nil
	}
	wanted, err := schema.Compile(request.OutputSchema)
	if err == nil {
		request.OutputSchema = wanted.JSON()
	}
	return err
}

// valueOf returns a run's output as JSON. A waiting run holds only the schema's text, which is all that it counts for.
func valueOf(r *run, truncated bool) (string, error) {
	wanted, err := schema.Compile(r.request.OutputSchema)
	if err != nil {
		return "", err
	}
	r.mu.Lock()
	output := r.body.Log.Output
	r.mu.Unlock()
	value, err := wanted.Check(output, r.config.Secrets)
	if err != nil && truncated {
		return "", wire.AsError(err, api.SchemaMismatch).WithHint("the model cut its answer short, so ask for less")
	}
	return string(value), err
}
