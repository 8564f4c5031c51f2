package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/app"
)

type backupCmd struct {
	Folder     string `arg:"" help:"A new or empty folder. It becomes a data folder that a server can start from."`
	Data       string `default:"data" env:"TILTYARD_DATA" placeholder:"FOLDER" help:"The server's data folder."`
	ConfigFlag `embed:""`
	JSONFlag   `embed:""`

	// These settings of the server say what is not in its data folder.
	Database  string `hidden:"" env:"TILTYARD_DATABASE"`
	Artifacts string `hidden:"" env:"TILTYARD_ARTIFACTS"`
}

func (c *backupCmd) Run(ctx context.Context) error {
	if c.Database != "" {
		return errors.New("this installation's database is PostgreSQL: back it up with pg_dump")
	}
	report, err := app.Backup(ctx, c.Data, c.Folder, c.Artifacts == "")
	if err != nil {
		return err
	}
	err = c.print(report, func() error {
		fmt.Printf("Backed up %s to %s. Database: %s. Files of weights: %d, %s.\n", c.Data, c.Folder,
			humanize.IBytes(uint64(report.DatabaseBytes)), report.Files, humanize.Bytes(uint64(report.FileBytes)))
		if c.Artifacts != "" {
			fmt.Println("The weights are in the bucket, and were not copied.")
		}
		if !report.SecretKey {
			fmt.Println("The data folder has no secret key. Keep the server's --secret-key, without which stored tokens cannot be read.")
		}
		return nil
	})
	if len(report.Damaged) > 0 {
		return fmt.Errorf("the backup is written, but lacks the weights of %s, which are missing or damaged in %s: tear down their submissions and redeploy",
			strings.Join(report.Damaged, ", "), c.Data)
	}
	return err
}
