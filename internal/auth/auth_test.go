package auth

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func TestKeys(t *testing.T) {
	db := storetest.Open(t)
	s := New(db)
	admin := storetest.Developer(t, db, "root", viewer.Admin)
	other := storetest.Developer(t, db, "other", viewer.Developer)

	_, key, err := s.CreateDeveloper(admin, NewDeveloper{UID: "ada", Role: viewer.Developer})
	require.NoError(t, err)
	assert.NotContains(t, key.Hash, key.Secret[3:])
	v, err := s.Authenticate(t.Context(), key.Secret)
	require.NoError(t, err)
	assert.Equal(t, "ada", v.UID)
	ada := viewer.With(t.Context(), v)

	_, _, err = s.CreateDeveloper(admin, NewDeveloper{UID: "ADA", Role: viewer.Developer})
	assert.True(t, fault.Is(err, fault.Conflict))
	_, _, err = s.CreateDeveloper(ada, NewDeveloper{UID: "eve", Role: viewer.Admin})
	assert.True(t, fault.Is(err, fault.Forbidden))
	_, err = s.CreateKey(other, "ada", "")
	assert.True(t, fault.Is(err, fault.Forbidden))
	assert.True(t, fault.Is(s.RevokeKey(other, key.ID), fault.NotFound))

	connection, cancel := s.WhileValid(ada)
	defer cancel(nil)
	require.NoError(t, s.RevokeKey(ada, key.ID))
	<-connection.Done()
	_, err = s.Authenticate(t.Context(), key.Secret)
	assert.True(t, fault.Is(err, fault.Unauthenticated))
}

func TestBootstrapReplacesItsOwnKey(t *testing.T) {
	s := New(storetest.Open(t))
	for _, secret := range []string{"first", "first", "second"} {
		require.NoError(t, s.Bootstrap(t.Context(), secret))
		v, err := s.Authenticate(t.Context(), secret)
		require.NoError(t, err)
		assert.True(t, v.IsAdmin())
	}
	_, err := s.Authenticate(t.Context(), "first")
	require.Error(t, err)
	require.ErrorIs(t, s.Bootstrap(t.Context(), "first"), ErrKeyUnusable)
	assert.ErrorContains(t, s.Bootstrap(t.Context(), "two words"), "no spaces")
}

func TestVault(t *testing.T) {
	vault, err := NewVault("one")
	require.NoError(t, err)
	sealed := vault.Seal("hf_secret")
	assert.NotContains(t, string(sealed), "hf_secret")
	assert.NotEqual(t, sealed, vault.Seal("hf_secret"))
	opened, err := vault.Open(sealed)
	require.NoError(t, err)
	assert.Equal(t, "hf_secret", opened)

	stranger, err := NewVault("two")
	require.NoError(t, err)
	_, err = stranger.Open(sealed)
	assert.ErrorContains(t, err, "secret key has changed")
}
