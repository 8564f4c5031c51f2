// Package fleet keeps artifacts, their deployments and the holds that keep both alive.
package fleet

import (
	"context"
	"sync"

	"github.com/tiltyard/tiltyard/internal/blob"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/basecache"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/model/tekken"
	"github.com/tiltyard/tiltyard/internal/serving"
	"github.com/tiltyard/tiltyard/internal/store"
)

// Config wires and sizes the fleet.
type Config struct {
	Hub   *hub.Client
	Blobs blob.Store
	// Bases keeps the downloads of adapters' bases. Without it each build downloads its own.
	Bases *basecache.Cache
	// Runtime is nil on a server that has endpoints only.
	Runtime serving.Runtime
	// StartTokenizer runs an engine on a vocabulary-only GGUF file.
	StartTokenizer func(ctx context.Context, path string) (tokenizer model.Tokenizer, stop func(), err error)
	// Scratch is a folder for short-lived files.
	Scratch string

	// ContextTokens is the cache of each engine, which all its conversations share. It costs memory
	// in every engine, and no submission can take more tokens than this.
	ContextTokens int
	// Sequences is how many candidates an engine works on at once. More wait their turn.
	Sequences int
	// VendorScheme is the quantization of the builds for the runtime's GPU vendor. It is empty if there are none.
	VendorScheme quant.Scheme
	// BuildThreads is how many threads one conversion takes. Zero is one for each processor.
	BuildThreads int
	// Limits bounds the files that are read from a repo.
	Limits convert.Limits
}

// Service builds, serves and deletes artifacts.
//
// It is safe for concurrent use, also by several processes, and holds no lock of its own. Who may build or
// delete an artifact is settled in transactions, by holds and claims. Engines and files cannot take part
// in those, so a method that starts or stops an engine reads the tables again afterwards, and undoes what
// a teardown or a submit has overtaken. Sweep removes whatever a crash leaves between the two.
type Service struct {
	db     *store.DB
	config Config
	// heads caches classifiers' heads by artifact id.
	heads sync.Map
	// learned caches learned rewards by slug, which is never used twice.
	learned sync.Map
	// used holds the ids of the artifacts whose engines this process has asked for.
	used    sync.Map
	tekkens *tekken.Cache
	// failedBuilds has, by artifact id, when a vendor build last failed to deploy.
	failedBuilds sync.Map
}

// New returns a Service.
func New(db *store.DB, config Config) *Service {
	return &Service{db: db, config: config, tekkens: tekken.NewCache()}
}
