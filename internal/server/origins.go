package server

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"
)

// ParseOrigins reads origins as people paste them, and returns them as a browser sends them.
func ParseOrigins(texts []string) ([]string, error) {
	var all []string
	for _, text := range texts {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
		if origin == "" {
			continue
		}
		u, err := url.Parse(origin)
		if origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(strings.TrimPrefix(u.Host, "*."), "*")) {
			return nil, fmt.Errorf("%q is no origin: write it as https://app.example, https://*.example or *", text)
		}
		if port := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]; port != "" {
			origin = strings.TrimSuffix(origin, port)
		}
		all = append(all, origin)
	}
	return all, nil
}

// origins is empty while no other site may call.
type origins struct{ cors *cors.Cors }

func newOrigins(allowed []string) origins {
	if len(allowed) == 0 {
		return origins{} // The library would take none for all.
	}
	// Keys travel in a header and never in a cookie, so credentials stay off.
	return origins{cors.New(cors.Options{
		AllowedOrigins: allowed, AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPut}, AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Retry-After", "X-Request-Id", "Content-Disposition"}, MaxAge: 7200,
	})}
}

func (o origins) handler(next http.Handler) http.Handler {
	if o.cors == nil {
		return next
	}
	return o.cors.Handler(next)
}

// allows is for websockets, which browsers open to any site without asking.
func (o origins) allows(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin == "" || strings.EqualFold(host, r.Host) || (o.cors != nil && o.cors.OriginAllowed(r))
}
