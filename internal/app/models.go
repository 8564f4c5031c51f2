package app

import (
	"os"

	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/hub"
)

// ModelSettings say where models come from and how they are built.
type ModelSettings struct {
	ModelsDir     string `placeholder:"FOLDER" help:"A folder of models, named owner/name, that is looked in before the Hub."`
	HubToken      string `placeholder:"TOKEN" env:"TILTYARD_HUB_TOKEN,HF_TOKEN" help:"The operator's Hub token, for admins' submissions and the server's own classifiers."`
	ShareHubToken bool   `help:"Use that token for every developer's submissions too."`

	BuildThreads  int   `help:"Threads of one conversion. By default one for each processor."`
	ArtifactQuota Bytes `placeholder:"SIZE" help:"The most that all artifacts and uploads in the data folder may take. By default what the disk has."`
	BaseCacheSize Bytes `default:"64GiB" placeholder:"SIZE" help:"The most that the downloaded bases of adapters may take in the data folder. With 0 each build downloads its own."`

	MaxModelFile   Bytes `default:"64MiB" help:"The largest config, index or tokenizer file of a model, and the largest GGUF header."`
	MaxModelHeader Bytes `default:"16MiB" help:"The most that the headers of a model's files may have together."`
	MaxShards      int   `default:"512" help:"The most files of weights in a model."`
}

func (s ModelSettings) check(p *problems) {
	if s.ModelsDir != "" {
		info, err := os.Stat(s.ModelsDir)
		p.require("models-dir", err == nil && info.IsDir(), "%s is not a folder", s.ModelsDir)
	}
	atLeast(p, "build-threads", s.BuildThreads, 0)
	atLeast(p, "max-model-file", s.MaxModelFile, 1)
	atLeast(p, "max-model-header", s.MaxModelHeader, 1)
	atLeast(p, "max-shards", s.MaxShards, 1)
}

func (s ModelSettings) hub(uploads hub.Uploads) (*hub.Client, error) {
	config, err := hub.ConfigFromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	config.ModelsDir, config.Uploads = s.ModelsDir, uploads
	return hub.New(config)
}

func (s ModelSettings) limits() convert.Limits {
	return convert.Limits{FileBytes: int64(s.MaxModelFile), HeaderBytes: int64(s.MaxModelHeader), Shards: s.MaxShards}
}
