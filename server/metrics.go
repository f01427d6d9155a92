package server

import (
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/VictoriaMetrics/metrics"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/internal/engine"
	"relay/internal/wire"
)

var durationBuckets = [...]float64{0.005, 0.025, 0.1, 0.5, 2, 10, 30, 120, 600, math.Inf(1)}

// capabilityMetrics has a histogram of its own, as the library's lacks Prometheus's buckets.
type capabilityMetrics struct {
	*metrics.Set
	mu      sync.Mutex
	within  [len(durationBuckets)]int64
	seconds float64
}

func (m *capabilityMetrics) observe(seconds float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seconds += seconds
	for i, bound := range durationBuckets {
		if seconds <= bound {
			m.within[i]++
		}
	}
}

func (m *capabilityMetrics) write(w io.Writer, c *capability.Capability) {
	m.WritePrometheus(w)
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, bound := range durationBuckets {
		fmt.Fprintln(w, series(c, "run_duration_seconds_bucket", fmt.Sprintf(`,le="%g"`, bound)), m.within[i])
	}
	fmt.Fprintln(w, series(c, "run_duration_seconds_sum", ""), m.seconds)
	fmt.Fprintln(w, series(c, "run_duration_seconds_count", ""), m.within[len(m.within)-1])
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "{", "(", "}", ")")

// series names a metric of a capability.
func series(c *capability.Capability, name, moreLabels string) string {
	return `relay_` + name + `{capability="` + labelEscapes.Replace(c.Name) + `"` + moreLabels + `}`
}

// metricsOf goes by name, so counters go on when a capability is replaced.
func (s *Server) metricsOf(c *capability.Capability) *capabilityMetrics {
	set, found := s.metrics.Load(c.Name)
	if !found {
		set, _ = s.metrics.LoadOrStore(c.Name, &capabilityMetrics{Set: metrics.NewSet()})
	}
	return set.(*capabilityMetrics)
}

func (s *Server) countRun(c *capability.Capability, a engine.Account) {
	set := s.metricsOf(c)
	set.GetOrCreateCounter(series(c, "runs_total", `,outcome="`+a.Outcome+`"`)).Inc()
	set.observe(a.Duration.Seconds())
}

func (s *Server) countRefusal(c *capability.Capability, code api.Code) {
	s.metricsOf(c).GetOrCreateCounter(series(c, "refusals_total", `,code="`+string(code)+`"`)).Inc()
}

// showMetrics leaves out the capabilities that the key is not for.
func (s *Server) showMetrics(w http.ResponseWriter, _ *http.Request, v visit) error {
	shown, err := s.offeredTo(v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	var samples strings.Builder
	for _, e := range shown {
		s.metricsOf(e).write(&samples, e)
		load := e.Engine.Load()
		gauges := map[string]int{
			"runs_running": load.Running, "runs_queued": load.Queued, "runs_pending_approval": load.PendingApproval,
			"runs_kept": load.Kept, "kept_bytes": int(load.KeptBytes), "conversations": load.Conversations, "slots": e.MaxConcurrency,
		}
		for name, value := range gauges {
			metrics.WriteGaugeUint64(&samples, series(e, name, ""), uint64(value))
		}
	}
	writeByFamily(w, samples.String())
	metrics.WriteProcessMetrics(w)
	metrics.WriteFDMetrics(w)
	return nil
}

// writeByFamily regroups the capabilities' samples, as the format wants each metric in one place.
func writeByFamily(w io.Writer, samples string) {
	const histogram = "relay_run_duration_seconds"
	families := map[string]string{}
	for line := range strings.Lines(samples) {
		name, _, _ := strings.Cut(line, "{")
		kind := " gauge"
		if strings.HasPrefix(name, histogram) {
			name, kind = histogram, " histogram"
		} else if strings.HasSuffix(name, "_total") {
			kind = " counter"
		}
		families[name+kind] += line
	}
	for _, family := range slices.Sorted(maps.Keys(families)) {
		fmt.Fprintf(w, "# TYPE %s\n%s", family, families[family])
	}
}

func (s *Server) showReadiness(w http.ResponseWriter, r *http.Request, v visit) error {
	if s.draining.Load() {
		return api.ShuttingDown.Errorf("the relay is shutting down")
	}
	if s.store != nil {
		if err := s.store.Err(); err != nil {
			return wire.Storage(err)
		}
	}
	return showHealth(w, r, v)
}
