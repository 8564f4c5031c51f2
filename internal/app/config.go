package app

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Config holds the settings of a server. Its tags make each field a flag, a variable and a key of the config file.
type Config struct {
	Listen    string `default:"127.0.0.1:8080" help:"The address to answer on."`
	Data      string `default:"data" placeholder:"FOLDER" help:"The folder for the database, the artifacts and the keys."`
	AdminKey  string `placeholder:"KEY" help:"The admin's API key. By default the first start makes one, in admin.key of the data folder."`
	SecretKey string `placeholder:"KEY" help:"Encrypts stored tokens. By default the first start makes one, in secret.key of the data folder."`
	Runtime   string `enum:"local,kserve,none" default:"local" help:"Where engines run: local, kserve, or none for endpoints only."`

	Models       ModelSettings       `embed:"" group:"Models"`
	Uploads      UploadSettings      `embed:"" group:"Models"`
	Engines      EngineSettings      `embed:"" group:"Engines"`
	Submissions  SubmissionSettings  `embed:"" group:"Submissions"`
	Measurements MeasurementSettings `embed:"" group:"Measurements"`
	Arena        ArenaSettings       `embed:"" group:"Arena"`
	Runs         RunSettings         `embed:"" group:"Runs"`
	HTTP         HTTPSettings        `embed:"" group:"Requests"`
	Cluster      ClusterSettings     `embed:"" group:"Cluster"`
	KServe       KServeSettings      `embed:"" prefix:"kserve-" group:"KServe"`
}

// RunSettings size the workers.
type RunSettings struct {
	BuildWorkers   int           `default:"2" help:"Deploys and builds at once."`
	MeasureWorkers int           `default:"1" help:"Measurements at once."`
	CompareWorkers int           `default:"1" help:"Comparisons at once."`
	Lease          time.Duration `default:"15s" help:"How long a worker may be silent before its run goes to another."`
	SweepInterval  time.Duration `default:"5s" help:"The pause between rounds of periodic jobs."`
}

// Bytes is a size as people write it, such as 512MiB or 2GB.
type Bytes int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || int64(n) < 0 {
		return fmt.Errorf("%q is not a size, such as 512MiB or 2GB", text)
	}
	*b = Bytes(n)
	return nil
}

func (b Bytes) String() string { return humanize.IBytes(uint64(b)) }
