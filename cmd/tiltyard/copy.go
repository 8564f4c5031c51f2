package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/app"
	"github.com/tiltyard/tiltyard/internal/blob"
)

type copyCmd struct {
	Data       string `default:"data" placeholder:"FOLDER" help:"The data folder of a server that has been stopped."`
	Database   string `required:"" placeholder:"URL" help:"An empty PostgreSQL database, as postgres://USER:PASSWORD@HOST/NAME."`
	Artifacts  string `required:"" placeholder:"URL" help:"A bucket, as s3://BUCKET or s3://BUCKET/FOLDER."`
	S3Endpoint string `name:"s3-endpoint" env:"TILTYARD_S3_ENDPOINT" placeholder:"URL" help:"The bucket's server, if it is not Amazon's."`
}

func (c *copyCmd) Run(ctx context.Context) error {
	to := app.StorageSettings{Database: c.Database, Artifacts: c.Artifacts, S3Endpoint: c.S3Endpoint}
	rows, err := app.Copy(ctx, c.Data, to, func(object blob.Object) {
		fmt.Printf("%12s  %s\n", humanize.IBytes(uint64(object.Size)), object.Key)
	})
	if err != nil {
		return err
	}
	for _, table := range slices.Sorted(maps.Keys(rows)) {
		fmt.Printf("%12s  %s\n", humanize.Comma(rows[table]), table)
	}
	fmt.Printf("The copy is whole. Give the new servers the same --secret-key: unless you chose one, it is in %s.\n", filepath.Join(c.Data, app.SecretKeyFile))
	return nil
}
