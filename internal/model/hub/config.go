package hub

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Config says where models come from. It holds no token: each call brings its submitter's own.
type Config struct {
	// Endpoint is the Hub or a mirror of it. The default is https://huggingface.co.
	Endpoint string
	// ModelsDir holds folders named owner/name that are taken before the Hub's repos. Empty means none.
	ModelsDir string
	// Uploads finds the folders that developers have sent. Nil means none.
	Uploads Uploads
	// MetadataTimeout is the wait for an answer to begin, 30 s by default. A mirror may need minutes
	// while it fetches a file itself.
	MetadataTimeout time.Duration
	// StallTimeout is the longest silence within a download before it is resumed on a new connection,
	// 60 s by default. Nothing limits a download's total time.
	StallTimeout time.Duration
	// Attempts is how often a request is tried while no new byte arrives, 5 by default.
	Attempts int
	// Backoff is the first wait between attempts, 500 ms by default. It doubles up to 30 s.
	Backoff time.Duration
	// RangeBytes is how much one request asks for of a file that is too large to be served whole, 1 GB by
	// default. Each counts against the Hub's rate limit.
	RangeBytes int64
}

// ConfigFromEnv reads HF_ENDPOINT, HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT through getenv,
// which is os.Getenv outside tests. The proxy variables are honoured by every Client.
func ConfigFromEnv(getenv func(string) string) (Config, error) {
	cfg := Config{Endpoint: strings.TrimSpace(getenv("HF_ENDPOINT"))}
	var err error
	if cfg.MetadataTimeout, err = envSeconds(getenv, "HF_HUB_ETAG_TIMEOUT"); err != nil {
		return Config{}, err
	}
	if cfg.StallTimeout, err = envSeconds(getenv, "HF_HUB_DOWNLOAD_TIMEOUT"); err != nil {
		return Config{}, err
	}
	return cfg, nil
}

func envSeconds(getenv func(string) string, name string) (time.Duration, error) {
	text := strings.TrimSpace(getenv(name))
	if text == "" {
		return 0, nil
	}
	d, ok := parseSeconds(text)
	if !ok || d == 0 {
		return 0, fmt.Errorf("%s is %q, but must be a number of seconds above 0", name, text)
	}
	return d, nil
}

// parseSeconds caps its result at a year, since larger values are in use and would overflow.
func parseSeconds(text string) (time.Duration, bool) {
	const year = 365 * 24 * 60 * 60
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(seconds) || seconds < 0 {
		return 0, false
	}
	return time.Duration(min(seconds, year) * float64(time.Second)), true
}

func (c Config) withDefaults() Config {
	c.Endpoint = strings.TrimRight(cmp.Or(c.Endpoint, "https://huggingface.co"), "/")
	c.MetadataTimeout = cmp.Or(c.MetadataTimeout, 30*time.Second)
	c.StallTimeout = cmp.Or(c.StallTimeout, time.Minute)
	c.Attempts = cmp.Or(c.Attempts, 5)
	c.Backoff = cmp.Or(c.Backoff, 500*time.Millisecond)
	c.RangeBytes = cmp.Or(c.RangeBytes, 1e9)
	return c
}

func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("the Hub's address (HF_ENDPOINT) must look like %s", "https://HOST[:PORT][/PATH]")
	}
	return u, nil
}
