package server

import "net/http"

// probesOnly keeps what watches a process, and nothing that serves users.
func probesOnly(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/healthz", "/readyz", "/metrics":
			routes.ServeHTTP(w, r)
		default:
			http.Error(w, "this process is a worker: ask one whose --role is api or all", http.StatusNotFound)
		}
	})
}
