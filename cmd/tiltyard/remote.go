package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/tiltyard/tiltyard/internal/client"
)

const defaultURL = "http://127.0.0.1:8080"

// Remote is on every command that talks to a server.
type Remote struct {
	URL    string `env:"TILTYARD_URL" default:"${url}" group:"Connection" help:"The server's address."`
	APIKey string `env:"TILTYARD_API_KEY" placeholder:"KEY" group:"Connection" help:"Your key."`
	api    *client.Client
}

// AfterApply is called by kong once the flags are set.
func (r *Remote) AfterApply() (err error) {
	r.api, err = client.New(r.URL, r.APIKey)
	return err
}

// advised adds what to do to the errors that any of these commands can meet.
func advised(err error) error {
	if _, away := errors.AsType[*client.UnreachableError](err); away {
		return fmt.Errorf("%w\nStart one with `tiltyard serve`, or put its address in TILTYARD_URL", err)
	}
	if client.Refused(err, client.ErrorCodeUnauthenticated) {
		return fmt.Errorf("%w\nPut a key in TILTYARD_API_KEY. The admin's is in admin.key of the server's data folder", err)
	}
	return err
}

func (r *Remote) submission(ctx context.Context, slug string) (*client.Details, error) {
	response, err := client.GetSubmission(ctx, r.api, slug)
	if err != nil {
		return nil, err
	}
	if response.Submission == nil {
		return nil, errNoSubmission(slug)
	}
	return response.Submission, nil
}

func errNoSubmission(name string) error {
	return fmt.Errorf("there is no submission %.60q that you may see: `tiltyard list` has the slugs", name)
}

// collect reads pages until it has limit items, or all for 0. A page returns the cursor of the next, or nil.
func collect[T any](limit uint, page func(after *string) ([]T, *string, error)) (all []T, more bool, err error) {
	all = []T{}
	for after := (*string)(nil); ; {
		var items []T
		if items, after, err = page(after); err != nil {
			return nil, false, err
		}
		all = append(all, items...)
		if limit > 0 && uint(len(all)) >= limit {
			return all[:limit], after != nil || uint(len(all)) > limit, nil
		}
		if after == nil {
			return all, false, nil
		}
	}
}

type pageInfo interface {
	GetHasNextPage() bool
	GetEndCursor() *string
}

func nextPage(info pageInfo) *string {
	if !info.GetHasNextPage() {
		return nil
	}
	return info.GetEndCursor()
}

// optional returns nil for the zero value.
func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func (r *Remote) viewer(ctx context.Context) (*client.GetViewerViewer, error) {
	response, err := client.GetViewer(ctx, r.api)
	if err == nil && response.Viewer == nil {
		err = client.Refusal{{Code: client.ErrorCodeUnauthenticated, Message: "This needs a key."}}
	}
	return response.Viewer, err
}
