package submission

import (
	"net/url"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fleet"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

// chooseBase returns what a request asks an adapter to be merged into.
func chooseBase(req record.Request) fleet.BaseChoice {
	return fleet.BaseChoice{Ref: hub.Ref{Repo: text(req.BaseRepo), Revision: text(req.BaseRevision)}}
}

// inheritedBase returns the baseRepo and baseRevision with which a resubmit starts. The same adapter keeps its pinned base,
// and another version of it keeps what was asked for.
func inheritedBase(origin *ent.Submission, changes record.Request) (repo, revision *string) {
	req, base := origin.Request, origin.Base
	earlier := []string{text(req.BaseRepo)}
	if base != nil {
		earlier = append(earlier, base.Repo)
	}
	otherRepo := isAnother(changes.ModelRepo, req.ModelRepo, text(origin.ModelRepo))
	// Each checkpoint of a training run is a folder, and so a repo, of its own.
	laterCheckpoint := strings.HasPrefix(changes.ModelRepo, hub.UploadPrefix) && strings.HasPrefix(req.ModelRepo, hub.UploadPrefix)
	onlyPinned := req.BaseRepo == nil && base != nil && text(req.BaseRevision) == base.Revision
	switch {
	case otherRepo && (!laterCheckpoint || onlyPinned), isAnother(text(changes.BaseRepo), earlier...):
		return nil, nil
	case otherRepo, base == nil, changes.BaseRepo != nil && base.Subfolder != "",
		isAnother(text(changes.Revision), text(origin.Revision)), isAnother(text(changes.Subfolder), text(origin.Subfolder)):
		return req.BaseRepo, req.BaseRevision
	case req.BaseRepo == nil && base.Subfolder == "":
		// The adapter names that repo itself. Stored in the request, it would pass for one that was given.
		return nil, &base.Revision
	case base.Subfolder != "":
		// Only an address can name a subfolder, and it has the revision in it.
		address := url.URL{Scheme: "https", Host: "huggingface.co", Path: base.Repo + "/tree/" + valueOr(changes.BaseRevision, base.Revision) + "/" + base.Subfolder}
		return new(address.String()), nil
	}
	return &base.Repo, &base.Revision
}
