package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type keysCmd struct {
	List   keysListCmd   `cmd:"" default:"withargs" help:"List keys, without their secrets."`
	Create keysCreateCmd `cmd:"" help:"Make a key, or an account with its first key, and print the secret."`
	Revoke keysRevokeCmd `cmd:"" help:"End a key."`
}

type keysListCmd struct {
	UID      string `arg:"" optional:"" help:"An account. By default your own, or all for an admin."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *keysListCmd) Run(ctx context.Context) error {
	accounts, err := c.accounts(ctx)
	if err != nil {
		return err
	}
	return c.print(accounts, func() error {
		table := terminal.NewTable(os.Stdout, "Key", "Account", "Role", "Made", "Revoked", "Name")
		for _, account := range accounts {
			for _, key := range account.Keys {
				revoked := "-"
				if key.RevokedAt != nil {
					revoked = moment(*key.RevokedAt)
				}
				table.Row(key.Id, account.Uid, terminal.Or(account.Role, ""), moment(key.CreatedAt), revoked, key.Name)
			}
		}
		return table.Flush()
	})
}

func (c *keysListCmd) accounts(ctx context.Context) ([]client.Account, error) {
	viewer, err := c.viewer(ctx)
	if err != nil {
		return nil, err
	}
	if c.UID == "" && viewer.Role == client.RoleAdmin {
		accounts, _, err := collect(0, func(after *string) (accounts []client.Account, next *string, err error) {
			page, err := client.ListAccounts(ctx, c.api, after)
			for _, edge := range page.Developers.Edges {
				accounts = append(accounts, edge.Node)
			}
			return accounts, nextPage(&page.Developers.PageInfo), err
		})
		return accounts, err
	}
	response, err := client.GetAccount(ctx, c.api, cmp.Or(c.UID, viewer.Uid))
	if err != nil {
		return nil, err
	}
	if response.Developer == nil || response.Developer.Keys == nil {
		return nil, fmt.Errorf("there is no account %.70q whose keys you may see", c.UID)
	}
	return []client.Account{*response.Developer}, nil
}

type keysCreateCmd struct {
	UID      string      `arg:"" optional:"" help:"The account, if an admin makes the key for another."`
	Role     client.Role `placeholder:"ROLE" xor:"role" help:"Make the account too, as developer, frontend or admin."`
	Name     string      `placeholder:"TEXT" xor:"role" help:"A note on what a further key is for."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *keysCreateCmd) Run(ctx context.Context) error {
	secret, err := c.create(ctx)
	if client.Refused(err, client.ErrorCodeNotFound) {
		return fmt.Errorf("%w\nTo make the account, add --role developer", err)
	} else if err != nil {
		return err
	}
	return c.print(map[string]*string{"apiKey": secret}, func() error {
		fmt.Fprintln(os.Stderr, "The secret is shown only this once:")
		_, err := fmt.Println(terminal.Line(terminal.Or(secret, "")))
		return err
	})
}

func (c *keysCreateCmd) create(ctx context.Context) (secret *string, err error) {
	if c.Role == "" {
		response, err := client.CreateKey(ctx, c.api, c.Name, optional(c.UID))
		return response.ApiKeyCreate.ApiKey, err
	}
	response, err := client.CreateAccount(ctx, c.api, client.DeveloperCreateInput{Uid: c.UID, Role: c.Role})
	return response.DeveloperCreate.ApiKey, err
}

type keysRevokeCmd struct {
	ID       string `arg:"" help:"The key's id, from the list."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *keysRevokeCmd) Run(ctx context.Context) error {
	response, err := client.RevokeKey(ctx, c.api, c.ID)
	if err != nil {
		return err
	}
	return c.print(response.ApiKeyRevoke.Key, func() error {
		_, err := fmt.Println("The key is revoked.")
		return err
	})
}
