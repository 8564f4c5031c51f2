package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/internal/retry"
	"github.com/tiltyard/tiltyard/internal/version"
)

const (
	attemptTimeout = 15 * time.Second
	secretPrefix   = "whsec_"
)

func newSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// result is how an attempt went. The answer's body is never read, so a webhook cannot be used to fetch a page.
type result struct {
	// status is zero if no answer came.
	status int
	// failure is empty if the receiver took the delivery.
	failure    string
	retryAfter time.Duration
}

// post makes one attempt at a delivery that has its webhook loaded.
func (s *Service) post(ctx context.Context, d *ent.WebhookDelivery) result {
	key, err := s.signingKey(d.Edges.Webhook)
	if err != nil {
		return result{failure: "The webhook's secret cannot be decrypted, since the server's secret key has changed. Give the webhook a new secret."}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.Edges.Webhook.URL, strings.NewReader(d.Payload))
	if err != nil {
		return unanswered(err)
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(d.ID + "." + timestamp + "." + d.Payload))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "tiltyard/"+version.String())
	request.Header.Set("Webhook-Id", d.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	response, err := s.http.Do(request)
	if err != nil {
		return unanswered(err)
	}
	defer response.Body.Close()
	return answered(response)
}

func (s *Service) signingKey(hook *ent.Webhook) ([]byte, error) {
	secret, err := s.vault.Open(hook.Secret)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
}

func answered(response *http.Response) result {
	r := result{status: response.StatusCode, retryAfter: retry.After(response.Header)}
	switch {
	case r.status/100 == 2:
	case r.status/100 == 3:
		r.failure = fmt.Sprintf("The receiver answered %d. Redirects are not followed: give the webhook the final URL.", r.status)
	case r.status == http.StatusGone:
		r.failure = "The receiver answered 410, which turned the webhook off."
	default:
		r.failure = fmt.Sprintf("The receiver answered %d.", r.status)
	}
	return r
}

func unanswered(err error) result {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if failed.Timeout() {
			return result{failure: fmt.Sprintf("The receiver did not answer within %s.", attemptTimeout)}
		}
		err = failed.Err // Its own text repeats the URL.
	}
	return result{failure: fmt.Sprintf("The receiver could not be reached: %.200s.", err.Error())}
}
