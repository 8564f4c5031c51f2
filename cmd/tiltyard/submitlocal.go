package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// isLocal reports whether a model is named by its path on this machine. What could be a repo is one, even
// beside a folder of that name, so that nothing leaves the machine unasked.
func isLocal(name string) bool {
	if filepath.IsAbs(name) || slices.Contains([]string{".", ".."}, strings.Split(filepath.ToSlash(name), "/")[0]) {
		return true
	}
	info, err := os.Stat(name)
	if err != nil {
		return false
	}
	_, noRepo := hub.Ref{Repo: name}.Clean()
	return noRepo != nil || (!info.IsDir() && hub.IsGGUF(name))
}

// suggestFolder adds the cure to the refusal of a repo that is also a folder here.
func suggestFolder(name string, err error) error {
	if info, statErr := os.Stat(name); statErr != nil || !info.IsDir() || !client.Refused(err, client.ErrorCodeRepoNotFound, client.ErrorCodeForbidden, client.ErrorCodeHubUnavailable) {
		return err
	}
	return fmt.Errorf("%w\nTo send the folder of that name, write ./%s", err, name)
}

// modelFields are those of a submission's input that name its model.
type modelFields struct {
	repo                          *string
	revision, subfolder, ggufFile **string
	quantization                  *client.Quantization
}

// A submitter is the two ways in which submit and resubmit send their input.
type submitter struct {
	check  func(*client.ConversationInput) (client.Checked, error)
	create func() (client.Change, error)
}

// submit runs the dry run, or else makes the submission and watches it. If local is set, the input's repo is a
// path: its model is sent first, and the upload takes its place.
func (w *Watch) submit(ctx context.Context, flags *DryRunFlags, fields modelFields, local bool, s submitter) error {
	finish := func() error {
		if flags.DryRun {
			return flags.dryRun(w, s.check)
		}
		change, err := s.create()
		if err != nil {
			return err
		}
		return w.watch(ctx, change)
	}
	if !local {
		return suggestFolder(terminal.Or(fields.repo, ""), finish())
	}
	if terminal.Or(*fields.revision, "") != "" {
		return errors.New("a folder has no revisions: leave --revision out")
	}

	path := filepath.Join(*fields.repo, terminal.Or(*fields.subfolder, ""))
	upload, err := announce(ctx, w.api, path, terminal.Or(*fields.ggufFile, ""), sendProgress(w.Quiet))
	// Among GGUF files a quantization says which is meant, as it does in a repo.
	if errors.Is(err, hub.ErrSeveralModels) && *fields.ggufFile == nil && fields.quantization != nil && *fields.quantization != client.QuantizationOriginal {
		upload, err = announce(ctx, w.api, path, string(*fields.quantization), sendProgress(w.Quiet))
	}
	if err != nil {
		return err
	}
	// The empty values also override those of the submission that a resubmit starts from.
	*fields.repo, *fields.revision, *fields.subfolder, *fields.ggufFile = upload.Repo, &upload.Revision, new(""), &upload.gguf
	if flags.DryRun {
		defer upload.discard(ctx)
		return upload.check(ctx, finish)
	}
	if len(upload.Missing) == 0 {
		return finish()
	}

	refused := false
	err = upload.check(ctx, func() error {
		_, err := s.check(nil)
		// A submit leaves to its run what a slow Hub keeps a dry run from checking.
		if client.Refused(err, client.ErrorCodeTimeout, client.ErrorCodeOverloaded) {
			err = nil
		}
		_, refused = errors.AsType[client.Refusal](err)
		refused = refused && !client.Refused(err, client.ErrorCodeInvalidState)
		return err
	})
	if refused {
		upload.discard(ctx)
	}
	if err != nil {
		return err
	}
	if err := upload.sendAll(ctx); err != nil {
		return err
	}
	return finish()
}
