package auth

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func newTokens(t *testing.T, s *Service, secretKey string, visitors bool) *Tokens {
	tokens, err := NewTokens(t.Context(), s, TokenConfig{SecretKey: secretKey, Life: time.Hour, Visitors: visitors})
	require.NoError(t, err)
	return tokens
}

func holding(t *testing.T, tokens *Tokens, secret string) context.Context {
	v, err := tokens.Authenticate(t.Context(), secret)
	require.NoError(t, err)
	return viewer.With(t.Context(), v)
}

func setupTokens(t *testing.T) (s *Service, tokens *Tokens, admin context.Context) {
	t.Parallel()
	s = New(storetest.Open(t))
	require.NoError(t, s.Bootstrap(t.Context(), "root"))
	tokens = newTokens(t, s, "one", true)
	return s, tokens, holding(t, tokens, "root")
}

func TestATokenIsOneVoterOnEveryReplicaUntilItsKeyEnds(t *testing.T) {
	s, tokens, admin := setupTokens(t)
	token, err := tokens.ForVoter(admin, "zoë 7", nil)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(time.Hour), token.ExpiresAt, time.Minute)

	phone := holding(t, newTokens(t, s, "one", false), token.Secret)
	v := viewer.From(phone)
	assert.Equal(t, "zoë 7", v.Voter)
	assert.Equal(t, viewer.Frontend, v.Role)
	assert.False(t, v.Owns(v.DeveloperID))

	_, err = tokens.ForVoter(phone, "another", nil)
	assert.True(t, fault.Is(err, fault.Forbidden))
	_, err = tokens.ForVisitor(phone)
	assert.True(t, fault.Is(err, fault.Forbidden))
	_, err = s.CreateKey(phone, "", "")
	assert.True(t, fault.Is(err, fault.Forbidden))
	keys, err := s.db.Read.APIKey.Query().Count(phone)
	require.NoError(t, err)
	assert.Zero(t, keys)

	connection, cancel := s.WhileValid(phone)
	defer cancel(nil)
	require.NoError(t, s.RevokeKey(admin, v.KeyID))
	<-connection.Done()
	require.ErrorContains(t, context.Cause(connection), "revoked")
	_, err = tokens.Authenticate(t.Context(), token.Secret)
	assert.ErrorContains(t, err, "revoked")
}

func TestTokensThatAreRefused(t *testing.T) {
	s, tokens, admin := setupTokens(t)
	keyID := viewer.From(admin).KeyID
	good, err := tokens.sign(keyID, "ann", time.Hour)
	require.NoError(t, err)
	other, err := tokens.sign(keyID, "bob", time.Hour)
	require.NoError(t, err)
	expired, err := tokens.sign(keyID, "ann", -time.Minute)
	require.NoError(t, err)
	foreign, err := newTokens(t, s, "two", false).sign(keyID, "ann", time.Hour)
	require.NoError(t, err)
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, jwt.MapClaims{"sub": "ann", "key": keyID, "exp": good.ExpiresAt.Unix()}).
		SignedString(jwt.UnsafeAllowNoneSignatureType)
	require.NoError(t, err)
	mixed := other.Secret[:strings.LastIndex(other.Secret, ".")] + good.Secret[strings.LastIndex(good.Secret, "."):]

	for secret, why := range map[string]string{
		expired.Secret: "expired", foreign.Secret: "another server", tokenPrefix + unsigned: "damaged", mixed: "damaged", tokenPrefix: "damaged",
	} {
		_, err := tokens.Authenticate(t.Context(), secret)
		assert.True(t, fault.Is(err, fault.Unauthenticated))
		require.ErrorContains(t, err, why)
	}

	_, err = tokens.ForVoter(admin, " ", new(3601))
	faults, _ := fault.Split(err)
	assert.Len(t, faults, 2)

	connection, cancel := s.WhileValid(viewer.With(t.Context(), viewer.Viewer{Voter: "ann", ExpiresAt: time.Now()}))
	defer cancel(nil)
	<-connection.Done()
	assert.ErrorContains(t, context.Cause(connection), "expired")
}

func TestVisitors(t *testing.T) {
	s, tokens, _ := setupTokens(t)
	first, err := tokens.ForVisitor(t.Context())
	require.NoError(t, err)
	second, err := tokens.ForVisitor(t.Context())
	require.NoError(t, err)
	assert.NotEqual(t, first.Voter, second.Voter)

	visitor := holding(t, newTokens(t, s, "one", true), first.Secret)
	assert.Equal(t, VisitorsUID, viewer.From(visitor).UID)
	renewed, err := tokens.ForVisitor(visitor)
	require.NoError(t, err)
	assert.Equal(t, first.Voter, renewed.Voter)

	closed := newTokens(t, s, "one", false)
	_, err = closed.ForVisitor(t.Context())
	require.ErrorContains(t, err, "--visitors")
	_, err = closed.Authenticate(t.Context(), first.Secret)
	assert.True(t, fault.Is(err, fault.Unauthenticated))
}
