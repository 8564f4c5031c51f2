package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// Input reads a person's answers, or a script's.
type Input struct {
	lines *bufio.Reader
	// prompts gets the questions if a person is there to read them.
	prompts io.Writer
}

// NewInput asks on out, if in is a terminal.
func NewInput(in io.Reader, out io.Writer) *Input {
	if !Is(in) {
		out = io.Discard
	}
	return &Input{bufio.NewReader(in), out}
}

// Ask returns the next line, or io.EOF. Once ctx has ended the Input cannot be used again.
func (i *Input) Ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(i.prompts, question)
	var line string
	read := make(chan error, 1)
	// A read from a terminal cannot be interrupted.
	go func() {
		var err error
		line, err = i.lines.ReadString('\n')
		read <- err
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(i.prompts)
		return "", ctx.Err()
	case err := <-read:
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(i.prompts)
		}
		if err != nil && (line == "" || !errors.Is(err, io.EOF)) {
			return "", err
		}
	}
	// Each line is decoded alone, since a decoder of the stream would wait for more than a short first answer.
	if strings.Contains(line, "\x00") {
		return "", errors.New("the input is not UTF-8 text: send it as UTF-8")
	}
	return strings.TrimSpace(string(textfile.Bytes([]byte(line)))), nil
}

var outcomes = map[string]client.Outcome{
	"a": client.OutcomeA, "b": client.OutcomeB, "t": client.OutcomeTie, "tie": client.OutcomeTie,
	"n": client.OutcomeBothBad, "neither": client.OutcomeBothBad,
}

// Vote asks which of two replies is better. A person is asked until the answer is one of the four.
func (i *Input) Vote(ctx context.Context) (client.Outcome, error) {
	for {
		answer, err := i.Ask(ctx, "Which reply is better? Type a, b, t for a tie or n for neither, then Enter: ")
		if outcome, known := outcomes[strings.ToLower(answer)]; known || err != nil {
			return outcome, err
		}
		// Passing over a script's line would give every later vote to the wrong match.
		if i.prompts == io.Discard {
			return "", fmt.Errorf("%.40q is no vote: write a, b, t or n on each line", answer)
		}
	}
}
