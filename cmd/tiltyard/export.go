package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tiltyard/tiltyard/internal/terminal"
)

type exportCmd struct {
	Output         string   `short:"o" placeholder:"FILE" help:"The file to write, which appears once it is whole. By default standard output."`
	Format         string   `enum:",jsonl,csv" default:"" placeholder:"FORMAT" help:"jsonl or csv. By default csv for a file of that name, else jsonl."`
	JSON           bool     `help:"The same as --format jsonl."`
	Pairs          bool     `xor:"shape" help:"Write training pairs, each with a chosen and a rejected reply, from recorded chats and battles."`
	Edits          bool     `xor:"shape,edits,signal" help:"Write the replies that users rewrote, for supervised training."`
	Conversational bool     `help:"Write pairs or edits as lists of messages, in place of plain text."`
	Signal         []string `placeholder:"SIGNAL" xor:"signal" help:"Only pairs from these: retry, like, edit, vote, comparison. By default all but the last."`
	Submission     string   `placeholder:"SLUG" xor:"submission" help:"Only this submission's."`
	Since          string   `placeholder:"DATE" xor:"since" help:"Only from this day or time on, such as 2026-01-31."`
	Unrated        bool     `xor:"unrated" help:"Also the battles whose votes do not count."`
	Voters         bool     `xor:"voters" help:"Add an opaque id of each voter, so that rate and reward train can allow for voters. For admins, and with pairs or edits for apps."`
	Comparison     string   `placeholder:"ID" xor:"submission,since,unrated,voters,edits,signal" help:"The matches of this comparison instead of public battles."`
	Remote         `embed:""`
}

func (c *exportCmd) Run(ctx context.Context) error {
	if info, err := os.Stat(c.Output); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name one, or leave out -o", c.Output)
	}
	body, err := c.api.Export(ctx, c.Comparison, c.query())
	if err != nil {
		return err
	}
	defer body.Close()
	var size int64
	write := func(w io.Writer) (err error) {
		if size, err = terminal.Copy(w, body); errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the export broke off before its end: try again, or see the server's log")
		}
		return err
	}
	if c.Output == "" || c.Output == "-" {
		err = write(os.Stdout)
	} else if err = writeWhole(c.Output, write); err == nil {
		fmt.Printf("Wrote %s: %s.\n", c.Output, humanize.IBytes(uint64(size)))
	}
	if err == nil && size == 0 {
		fmt.Fprintln(os.Stderr, "Nothing matched. An export holds only battles that have a vote and were opened as shareable, and pairs or edits of the recorded chats that you may read.")
	}
	return err
}

func (c *exportCmd) query() url.Values {
	query := url.Values{}
	set := func(key, value string, given bool) {
		if given {
			query.Set(key, value)
		}
	}
	set("format", "csv", !c.JSON && (c.Format == "csv" || (c.Format == "" && strings.EqualFold(filepath.Ext(c.Output), ".csv"))))
	set("shape", "pairs", c.Pairs)
	set("shape", "edits", c.Edits)
	set("form", "conversational", c.Conversational)
	set("signal", strings.Join(c.Signal, ","), len(c.Signal) > 0)
	set("submission", c.Submission, c.Submission != "")
	set("since", c.Since, c.Since != "")
	set("unrated", "true", c.Unrated)
	set("voters", "true", c.Voters)
	return query
}
