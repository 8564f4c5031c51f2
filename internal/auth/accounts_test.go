package auth

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

func signIn(t *testing.T, s *Service, secret string) context.Context {
	t.Helper()
	v, err := s.Authenticate(t.Context(), secret)
	require.NoError(t, err)
	return viewer.With(t.Context(), v)
}

func TestAChangeEndsAnAccountsConnectionsInEveryProcess(t *testing.T) {
	t.Parallel()
	dbs := storetest.OpenForAllProcesses(t)
	s, replica := New(dbs[0]), New(dbs[len(dbs)-1])
	admin := storetest.Developer(t, dbs[0], "root", viewer.Admin)
	require.NoError(t, s.Bootstrap(t.Context(), "operator"))
	_, key, err := s.CreateDeveloper(admin, NewDeveloper{UID: "ada", Role: viewer.Developer, Team: new("red")})
	require.NoError(t, err)
	ends := func(code fault.Code, change func() (any, error)) {
		t.Helper()
		connection, cancel := replica.WhileValid(signIn(t, replica, key.Secret))
		defer cancel(nil)
		_, err := change()
		require.NoError(t, err)
		<-connection.Done()
		assert.True(t, fault.Is(context.Cause(connection), code), context.Cause(connection))
	}
	ends(fault.Unavailable, func() (any, error) {
		_, _, err := s.CreateDeveloper(admin, NewDeveloper{UID: "bob", Role: viewer.Developer, Team: new("red")})
		return nil, err
	})
	ends(fault.Unavailable, func() (any, error) { return s.SetTeam(admin, "bob", new("blue")) })
	ends(fault.Unavailable, func() (any, error) { return s.SetRole(admin, "ada", viewer.Admin) })
	ends(fault.Unauthenticated, func() (any, error) { return s.Disable(admin, "ada") })

	_, err = replica.Authenticate(t.Context(), key.Secret)
	require.ErrorContains(t, err, "disabled")
	_, err = s.Enable(admin, "ada")
	require.NoError(t, err)
	assert.True(t, viewer.From(signIn(t, replica, key.Secret)).IsAdmin())
}

func TestTheLastAdminCannotBeLockedOut(t *testing.T) {
	t.Parallel()
	s := New(storetest.Open(t))
	require.NoError(t, s.Bootstrap(t.Context(), "operator"))
	operator := signIn(t, s, "operator")
	_, key, err := s.CreateDeveloper(operator, NewDeveloper{UID: "ada", Role: viewer.Admin})
	require.NoError(t, err)
	ada := signIn(t, s, key.Secret)
	require.NoError(t, s.RevokeKey(ada, viewer.From(operator).KeyID))

	for uid, want := range map[string]string{AdminUID: "the operator's way in", "ada": "the last admin", VisitorsUID: "for visitors", "nobody": "no developer"} {
		_, err = s.Disable(ada, uid)
		require.ErrorContains(t, err, want)
		_, err = s.SetRole(ada, uid, viewer.Developer)
		require.ErrorContains(t, err, want)
	}
	_, _, err = s.CreateDeveloper(ada, NewDeveloper{UID: "bob", Role: viewer.Admin})
	require.NoError(t, err)
	_, err = s.Disable(ada, "bob")
	require.NoError(t, err)
	_, err = s.Disable(ada, "ada")
	require.ErrorContains(t, err, "the last admin")
}

func TestWhoCanBeInATeam(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	s, admin := New(db), storetest.Developer(t, db, "root", viewer.Admin)
	require.NoError(t, db.Write(admin, func(ctx context.Context, tx *store.Tx) error {
		for i := range maxTeamSize {
			tx.Developer.Create().SetUID(fmt.Sprint("dev-", i)).SetRole(viewer.Developer).SetTeam("full").ExecX(ctx)
		}
		return nil
	}))
	_, err := s.SetTeam(admin, "root", new("full"))
	assert.True(t, fault.Is(err, fault.QuotaExceeded))
	_, err = s.SetTeam(admin, "dev-0", new("full"))
	require.NoError(t, err)
	_, err = s.SetTeam(admin, "root", new("Red Team"))
	require.ErrorContains(t, err, "no name for a team")
	_, err = s.SetRole(admin, "dev-0", viewer.Frontend)
	require.ErrorContains(t, err, "cannot be in a team")
	_, _, err = s.CreateDeveloper(admin, NewDeveloper{UID: "app", Role: viewer.Frontend, Team: new("red")})
	require.ErrorContains(t, err, "cannot be in a team")

	storetest.Developer(t, db, "loner", viewer.Developer)
	assert.Equal(t, 1, db.Read.Developer.Query().Where(TeamOf(viewer.From(admin).DeveloperID)).CountX(admin), "those without a team are no team")
}
