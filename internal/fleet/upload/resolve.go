package upload

import (
	"context"
	"fmt"
	"slices"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	entupload "github.com/tiltyard/tiltyard/ent/upload"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

const sendAgainHint = "Send the folder again with `tiltyard uploads send`: only what is missing moves."

// Reader is whoever a model is read for. A worker sees every row, so the viewer cannot stand for that.
type Reader struct {
	DeveloperID string
	Admin       bool
	// Partial is for a dry run, which needs only the small files and the headers to have arrived.
	Partial bool
}

type readerKey struct{}

// For returns a context in which that reader's uploads resolve. Without one, none does.
func For(ctx context.Context, r Reader) context.Context {
	return context.WithValue(ctx, readerKey{}, r)
}

// Resolve implements hub.Uploads. Another developer's upload is the same as none, but for a revision that a
// submission of the reader's team is pinned to.
func (s *Service) Resolve(ctx context.Context, ref hub.Ref) (*hub.Checkpoint, error) {
	reader, _ := ctx.Value(readerKey{}).(Reader)
	query := s.db.Read.Upload.Query().Where(entupload.Repo(ref.Repo)).Order(ent.Desc(entupload.FieldAnnouncedAt))
	shared, err := s.pinnedByTeam(ctx, reader, ref)
	if err != nil {
		return nil, err
	}
	if !reader.Admin && !shared {
		query.Where(entupload.DeveloperID(reader.DeveloperID))
	}
	if ref.Revision != "" {
		query.Where(entupload.Revision(ref.Revision))
	}
	u, err := query.First(viewer.System(ctx))
	switch {
	case ent.IsNotFound(err) && ref.Revision != "":
		return nil, fault.New(fault.RevisionNotFound, "You have no upload %s at %.40s: it may have been deleted, or have expired.", ref.Repo, ref.Revision).
			WithHint("The same files, sent again with `tiltyard uploads send`, have the same revision.").At(hub.FieldRevision)
	case ent.IsNotFound(err):
		return nil, fault.New(fault.RepoNotFound, "You have no upload %s.", ref.Repo).WithHint("`tiltyard uploads` lists yours.").At(hub.FieldRepo)
	case err != nil:
		return nil, fmt.Errorf("find %s: %w", ref.Repo, err)
	case ref.Subfolder != "":
		return nil, fault.New(fault.FileNotFound, "An upload has no subfolders.").WithHint("Send the folder that holds the model.").At(hub.FieldSubfolder)
	}
	if err := s.renew(ctx, u); err != nil {
		return nil, err
	}

	missing, err := s.missing(ctx, u)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 && !reader.Partial {
		return nil, incomplete(u, len(missing))
	}
	ref.Revision = u.Revision
	return &hub.Checkpoint{Ref: ref, Private: true, Source: &source{blobs: s.config.Blobs, upload: u, missing: missing}}, nil
}

// pinnedByTeam can trust a submission's revision, which is stored only once its checks have read the upload.
func (s *Service) pinnedByTeam(ctx context.Context, reader Reader, ref hub.Ref) (bool, error) {
	if ref.Revision == "" {
		return false, nil
	}
	pinned, err := s.db.Read.Submission.Query().
		Where(submission.ModelRepo(ref.Repo), submission.Revision(ref.Revision), submission.HasDeveloperWith(auth.TeamOf(reader.DeveloperID))).
		Exist(viewer.System(ctx))
	if err != nil {
		return false, fmt.Errorf("look for %s among the team's submissions: %w", ref.Repo, err)
	}
	if pinned {
		return true, nil
	}
	// A submission that was handed on needs the rest too, which teammates do not get.
	own, err := s.db.Read.Submission.Query().Where(submission.DeveloperID(reader.DeveloperID), submission.Or(submission.BaseNotNil(), submission.RewardSourceNotNil())).
		Select(submission.FieldBase, submission.FieldRewardSource).All(viewer.System(ctx))
	if err != nil {
		return false, fmt.Errorf("look for %s among the sources of submissions: %w", ref.Repo, err)
	}
	return slices.ContainsFunc(own, func(sub *ent.Submission) bool {
		return slices.ContainsFunc(sourcesBeside(sub), func(source *hub.Ref) bool { return source.Repo == ref.Repo && source.Revision == ref.Revision })
	}), nil
}

func incomplete(u *ent.Upload, missing int) error {
	return fault.New(fault.InvalidState, "%s lacks %d of its %d parts.", u.Repo, missing, len(u.Files.Parts())).WithHint(sendAgainHint).At(hub.FieldRepo)
}
