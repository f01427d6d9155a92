package server

import (
	"errors"
	"net/http"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/capability"
	"relay/internal/redact"
	"relay/internal/wire"
)

func (s *Server) reload(*http.Request) (report wire.Reloaded, err error) {
	if s.config.Reload == nil {
		return report, api.InvalidRequest.Errorf("the relay has no config file to read again").WithHint("restart it with the flags that you want, or with --config FILE")
	}
	// Or an older reading of the file could be applied last.
	s.reloading.Lock()
	defer s.reloading.Unlock()
	capabilities, needRestart, err := s.config.Reload()
	if err == nil {
		var specs []capability.Spec
		for _, c := range capabilities {
			specs = append(specs, capability.Spec(c))
		}
		report, err = s.registry.Reload(specs)
	}
	if errors.Is(err, api.ShuttingDown) {
		return report, err
	} else if err != nil {
		why := redact.String(err.Error(), s.config.secrets())
		s.config.Log.Warn("a reload changed nothing", "error", why)
		return report, api.InvalidRequest.Errorf("nothing was changed: %s", why).WithHint("correct the file, and run relay reload again")
	}
	report.NeedsRestart = needRestart
	s.config.Log.Info("reloaded", "added", report.Added, "changed", report.Changed, "removed", report.Removed, "needs_restart", needRestart)
	s.audit.Owner("reload", "")
	return report, nil
}

// capabilityFor also finds a removed capability, whose engine takes no new work.
func (s *Server) capabilityFor(r *http.Request) (*capability.Capability, error) {
	name := r.PathValue("capability")
	found, err := s.capabilityNamed(name)
	if err == nil {
		return found, nil
	} else if found = s.registry.Removed(name); found != nil {
		return found, nil
	}
	return nil, err
}

// holderOfRun finds the capability of a run that is asked for at the root,
// which may have stood for that capability until a reload.
func (s *Server) holderOfRun(r *http.Request, caller auth.Caller) *capability.Capability {
	if id, open := r.PathValue("id"), s.registry.Open(); id != "" && r.PathValue("capability") == "" && len(open) > 1 {
		for _, c := range open {
			if _, err := c.Engine.As(caller).Get(id); err == nil {
				return c
			}
		}
	}
	return nil
}
