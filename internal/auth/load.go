package auth

import (
	"context"
	"fmt"

	"github.com/99designs/gqlgen/graphql"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/developer"
	"github.com/tiltyard/tiltyard/internal/store"
)

// accountField tells the fields of a query apart, since each may select other edges.
type accountField struct{ selection any }

// LoadDeveloper returns the account of one item of a list, and reads those of the whole batch with the edges that are selected.
func LoadDeveloper[Item comparable](ctx context.Context, client *ent.Client, batch *store.Batch[Item], item Item, developerID func(Item) string) (*ent.Developer, error) {
	var field accountField
	if fc := graphql.GetFieldContext(ctx); fc != nil {
		field.selection = fc.Field.Field
	}
	return store.Load(batch, field, item, func(items []Item) ([]*ent.Developer, error) {
		ids := make([]string, len(items))
		for i, item := range items {
			ids[i] = developerID(item)
		}
		query, err := client.Developer.Query().Where(developer.IDIn(ids...)).CollectFields(ctx)
		if err != nil {
			return nil, fmt.Errorf("select the edges of accounts: %w", err)
		}
		accounts, err := query.All(ctx)
		if err != nil {
			return nil, fmt.Errorf("load accounts: %w", err)
		}
		return store.InOrder(ids, accounts, func(d *ent.Developer) string { return d.ID }), nil
	})
}
