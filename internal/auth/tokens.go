package auth

import (
	"context"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// A token is this prefix and a JWT, signed under a key that HKDF-SHA-256 derives from the server's
// secret key. Nothing of it is stored.
const tokenPrefix = "tyv_"

const maxVoterBytes = 200

// TokenConfig holds the operator's choices about tokens.
type TokenConfig struct {
	// SecretKey is the server's. Replicas that share it accept each other's tokens.
	SecretKey string
	// Life is the longest that a token lasts.
	Life time.Duration
	// Visitors opens voting to people without a key. Turning it off ends their tokens.
	Visitors bool
}

// Tokens makes and checks the credentials of end users, whose devices cannot be trusted with a key.
type Tokens struct {
	accounts   *Service
	signingKey []byte
	life       time.Duration
	// visitorsID is empty unless visitors may vote.
	visitorsID string
}

// Token is a new token.
type Token struct {
	Secret, Voter string
	ExpiresAt     time.Time
}

type claims struct {
	jwt.RegisteredClaims
	// KeyID names the key that made the token. A visitor's has none.
	KeyID string `json:"key,omitempty"`
}

// NewTokens returns Tokens, and makes the visitors' account if it is needed and missing.
func NewTokens(ctx context.Context, accounts *Service, config TokenConfig) (t *Tokens, err error) {
	t = &Tokens{accounts: accounts, life: config.Life}
	t.signingKey, err = hkdf.Key(sha256.New, []byte(config.SecretKey), nil, "tiltyard voter tokens", 32)
	if err == nil && config.Visitors {
		t.visitorsID, err = accounts.visitorsAccount(ctx)
	}
	return t, err
}

// ForVoter makes a token for an end user of the viewer's app. Without seconds it gets the longest life.
func (t *Tokens) ForVoter(ctx context.Context, voter string, seconds *int) (*Token, error) {
	if err := viewer.RequireKey(ctx, viewer.Frontend); err != nil {
		return nil, err
	}
	var faults []error
	if strings.TrimSpace(voter) == "" || len(voter) > maxVoterBytes || !utf8.ValidString(voter) || strings.ContainsFunc(voter, unicode.IsControl) {
		faults = append(faults, fault.New(fault.InvalidInput, "%.40q is no name for a voter.", voter).
			WithHint("Use 1 to %d bytes of text with no control characters.", maxVoterBytes).At("voter"))
	}
	life, most := t.life, int(t.life.Seconds())
	if seconds != nil {
		if life = time.Duration(*seconds) * time.Second; *seconds < 1 || *seconds > most {
			faults = append(faults, fault.New(fault.OutOfRange, "seconds is %d.", *seconds).WithHint("Use 1 to %d (--token-life).", most).At("seconds"))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return t.sign(viewer.From(ctx).KeyID, voter, life)
}

// ForVisitor makes a token for a new visitor, or a fresh one for a viewer who is a visitor already.
func (t *Tokens) ForVisitor(ctx context.Context) (*Token, error) {
	v := viewer.From(ctx)
	switch {
	case t.visitorsID == "":
		return nil, fault.New(fault.Forbidden, "Visitors may not vote here.").WithHint("Use a key, or ask the operator for --visitors.")
	case v.Visitor:
		return t.sign("", v.Voter, t.life)
	case v.IsToken():
		return nil, viewer.RequireKey(ctx)
	}
	return t.sign("", strings.ToLower(rand.Text()), t.life)
}

func (t *Tokens) sign(keyID, voter string, life time.Duration) (*Token, error) {
	// A JWT counts whole seconds, and rounding up keeps the life that was promised.
	expires := jwt.NewNumericDate(time.Now().Add(life + time.Second - 1))
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims{jwt.RegisteredClaims{Subject: voter, ExpiresAt: expires}, keyID}).
		SignedString(t.signingKey)
	return &Token{Secret: tokenPrefix + signed, Voter: voter, ExpiresAt: expires.Time}, err
}

var errTokenExpired = fault.New(fault.Unauthenticated, "The token has expired.").WithHint("Get a new one.")

// Authenticate returns the viewer that a token or a key belongs to.
func (t *Tokens) Authenticate(ctx context.Context, secret string) (viewer.Viewer, error) {
	signed, isToken := strings.CutPrefix(secret, tokenPrefix)
	if !isToken {
		return t.accounts.Authenticate(ctx, secret)
	}
	var c claims
	_, err := jwt.ParseWithClaims(signed, &c, func(*jwt.Token) (any, error) { return t.signingKey, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return viewer.Viewer{}, errTokenExpired
	case err != nil || c.Subject == "":
		return viewer.Viewer{}, fault.New(fault.Unauthenticated, "The token is damaged, or comes from another server.").WithHint("Get a new one.")
	case c.KeyID == "" && t.visitorsID == "":
		return viewer.Viewer{}, fault.New(fault.Unauthenticated, "Visitors may no longer vote here.")
	}

	v := viewer.Viewer{DeveloperID: t.visitorsID, UID: VisitorsUID, Visitor: true}
	if c.KeyID != "" {
		maker, err := t.accounts.tokenMaker(ctx, c.KeyID)
		if err != nil {
			return viewer.Viewer{}, err
		}
		v = viewer.Viewer{DeveloperID: maker.ID, UID: maker.UID, KeyID: c.KeyID}
	}
	// Also an admin's token is no more than a frontend's.
	v.Role, v.Voter, v.ExpiresAt = viewer.Frontend, c.Subject, c.ExpiresAt.Time
	return v, nil
}
