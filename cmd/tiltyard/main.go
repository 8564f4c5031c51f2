// Command tiltyard is an arena for chat models: the server, its client, its engine and its tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/settings"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type cli struct {
	Demo   demoCmd   `cmd:"" group:"Server" help:"Take two real models from the Hub to a rated battle."`
	Serve  serveCmd  `cmd:"" group:"Server" help:"Run the server."`
	Keys   keysCmd   `cmd:"" group:"Server" help:"List, make and revoke keys and accounts."`
	Doctor doctorCmd `cmd:"" group:"Server" help:"Check this machine, the Hub, the server and your key."`
	Backup backupCmd `cmd:"" group:"Server" help:"Copy a data folder, even while its server runs."`
	Copy   copyCmd   `cmd:"" group:"Server" help:"Copy a data folder to PostgreSQL and S3."`

	Submit     submitCmd     `cmd:"" group:"Submissions" help:"Submit a model, and watch it deploy."`
	Resubmit   resubmitCmd   `cmd:"" group:"Submissions" help:"Submit one again, with changes."`
	Blend      blendCmd      `cmd:"" group:"Submissions" help:"Make a blend of submissions."`
	Endpoint   endpointCmd   `cmd:"" group:"Submissions" help:"Enter a hosted model, or replace its key or address. For admins."`
	List       listCmd       `cmd:"" group:"Submissions" help:"List submissions, the newest first."`
	Show       showCmd       `cmd:"" group:"Submissions" help:"Print a submission's settings, rating, measurements and history."`
	Chat       chatCmd       `cmd:"" group:"Submissions" help:"Talk to a submission."`
	Measure    measureCmd    `cmd:"" group:"Submissions" help:"Measure a submission again."`
	Download   downloadCmd   `cmd:"" group:"Submissions" help:"Save a submission's built weights as a GGUF file."`
	Publish    publishCmd    `cmd:"" group:"Submissions" help:"Make a private submission public, for good, or have an unlisted one join the pool."`
	Alias      aliasCmd      `cmd:"" group:"Submissions" help:"List aliases, move one, or roll it back."`
	Deactivate deactivateCmd `cmd:"" group:"Submissions" help:"Take a submission out of battles."`
	Teardown   teardownCmd   `cmd:"" group:"Submissions" help:"Free a submission's engine and weights. Its record stays."`
	Redeploy   redeployCmd   `cmd:"" group:"Submissions" help:"Deploy an inactive, failed or torn-down submission again."`
	Uploads    uploadsCmd    `cmd:"" group:"Submissions" help:"List, send and delete the folders that you have sent to the server."`

	Logs   logsCmd   `cmd:"" group:"Runs" help:"Print or follow a run's log."`
	Cancel cancelCmd `cmd:"" group:"Runs" help:"End a run."`
	Retry  retryCmd  `cmd:"" group:"Runs" help:"Start a failed or canceled run again."`

	Leaderboard leaderboardCmd `cmd:"" group:"Arena" help:"Print the leaderboard."`
	Voters      votersCmd      `cmd:"" group:"Arena" help:"List voters, or void, restore or erase one. For admins and apps."`
	Feedback    feedbackCmd    `cmd:"" group:"Arena" help:"Print a submission's rates of likes and retries, list recorded replies, or judge one."`
	Segments    segmentsCmd    `cmd:"" group:"Arena" help:"Print a submission's record by tag, the weakest first."`
	Battles     battlesCmd     `cmd:"" group:"Arena" help:"Read battles, by outcome, opponent and tag."`
	Compare     compareCmd     `cmd:"" group:"Arena" help:"Play your submissions against each other, in private."`
	Experiment  experimentCmd  `cmd:"" group:"Arena" help:"Find the best of several variants or submissions, by votes or by a judge."`
	Reward      rewardCmd      `cmd:"" group:"Arena" help:"Learn a reward from pairs of replies, here or on a server. Test, list and show rewards."`
	Import      importCmd      `cmd:"" group:"Arena" help:"Add a battle log to the history. For admins."`
	Export      exportCmd      `cmd:"" group:"Arena" help:"Write your submissions' battles, or training data."`

	Quantize quantizeCmd `cmd:"" group:"Without a server" help:"Convert a folder of safetensors to a GGUF file."`
	Rate     rateCmd     `cmd:"" group:"Without a server" help:"Rate the models of a battle log."`
	Engine   engineCmd   `cmd:"" group:"Without a server" help:"Serve one GGUF file. The server starts this itself."`
	Version  versionCmd  `cmd:"" group:"Without a server" help:"Print this binary's version."`
}

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func newParser(commands *cli) *kong.Kong {
	return kong.Must(commands,
		kong.Name("tiltyard"),
		kong.Description("An arena for chat models."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"url": defaultURL},
		settings.Variables("serve", "copy"),
		settings.Enums(client.Quantization(""), client.FormatterPreset(""), client.Role(""), client.RunKind(""), client.Measurement(""), client.Signal(""), client.PairSignal(""),
			client.SubmissionStatus(""), client.ComparisonJudge(""), client.LeaderboardOrderField(""), client.VoterOrder(""),
			client.BattleResult("")),
	)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal has begun a clean stop, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	settings.DropEmptyVariables()
	command, err := newParser(&cli{}).Parse(spelledOut(os.Args[1:]))
	if err != nil {
		exit(exitUsage, err)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	switch err := command.Run(); {
	case err == nil:
	case ctx.Err() == nil:
		exit(exitFailed, advised(err))
	case err == context.Canceled || err == context.Cause(ctx): //nolint:errorlint // A wrapped one has more to say.
		exit(exitInterrupted, errors.New("interrupted"))
	default:
		exit(exitInterrupted, err)
	}
}

var longFlag, negative = regexp.MustCompile(`^--[a-z-]+$`), regexp.MustCompile(`^-[\d.]+$`)

// spelledOut turns other usual ways to write a command line into the one that kong reads.
func spelledOut(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return []string{"version"}
	}
	// kong would take the -1 of "--presence-penalty -1" for a flag.
	for i := len(args) - 1; i > 0; i-- {
		if longFlag.MatchString(args[i-1]) && negative.MatchString(args[i]) {
			args = slices.Replace(args, i-1, i+1, args[i-1]+"="+args[i])
		}
	}
	return args
}

func exit(code int, err error) {
	for line := range strings.SplitSeq(terminal.Block(err.Error()), "\n") {
		fmt.Fprintln(os.Stderr, "tiltyard:", line)
	}
	os.Exit(code)
}
