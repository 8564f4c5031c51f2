package server

import "net/http"

func healthy(w http.ResponseWriter, _ *http.Request) { http.Error(w, "ok", http.StatusOK) }

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.draining.Err() != nil:
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case s.services.DB.Ping(r.Context()) != nil:
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
	case !s.queueHasStarted():
		http.Error(w, "the job queue has not started", http.StatusServiceUnavailable)
	default:
		healthy(w, r)
	}
}

func (s *Server) queueHasStarted() bool {
	select {
	case <-s.config.QueueStarted:
		return true
	default:
		return s.config.QueueStarted == nil
	}
}

func isProbe(r *http.Request) bool {
	return r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || r.URL.Path == "/metrics"
}

// probesOnly keeps what watches a process, and nothing that serves users.
func probesOnly(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isProbe(r) {
			routes.ServeHTTP(w, r)
		} else {
			http.Error(w, "this process is a worker: ask one whose --role is api or all", http.StatusNotFound)
		}
	})
}
