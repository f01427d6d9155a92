package engine_test

import (
	"io"
	"strings"
	"testing"

	"relay/caller/api"
	"relay/internal/engine"
)

func fitting(schema string) detail {
	return func(r *engine.Request) { r.OutputSchema = []byte(schema) }
}

func saying(answer string) func(*engine.Job) error {
	return func(job *engine.Job) error {
		_, err := io.WriteString(job.Output, answer)
		return err
	}
}

func TestAnAnswerAsDataIsExactAndMaskedAfterARestart(t *testing.T) {
	onDisk(t, func(f *fixture) {
		k := newKey("frontend")
		run := f.start(k, "count", fitting(`{ "type": "array" }`))
		f.end("count", saying("[9007199254740993, 1.50, \"\\u0068unter22\"]\n"))
		const want = `[9007199254740993,1.50,"[redacted]"]`
		equal(f, string(f.collect(run).JSON), want)
		f.restart()
		equal(f, string(f.collect(f.get(k, run.ID())).JSON), want)
	}, func(c *engine.Config) { c.Secrets = []string{"hunter22"} })
}

func TestAMismatchHasTheWholeTextAndABadSchemaRunsNothing(t *testing.T) {
	bothWays(t, func(f *fixture) {
		k, prose := newKey("frontend"), strings.Repeat("No JSON here. ", 1000)
		f.refused(api.InvalidRequest, k, "never", fitting(`{"$ref":"#"}`))
		run := f.start(k, "count", fitting(`{}`))
		f.end("count", saying(prose))
		failure := f.collect(run).Error
		equal(f, failure.Code, api.SchemaMismatch)
		equal(f, failure.Output, prose)
		f.ran("count")
	}, func(c *engine.Config) { c.MaxOutputBytes = 1 << 20 })
}
