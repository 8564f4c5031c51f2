package battlelog

import (
	"strings"
	"unicode/utf8"
)

// addRecord adds the battles that a row or a flat object tells of.
func (r *Reader) addRecord(line int, l *layout, rec *record) error {
	if l.source == OpenWebUI {
		return r.addFeedback(line, rec)
	}
	// The outcome comes first, so that a row that turns out to be no battle leaves no names behind.
	outcome, err := r.outcome(line, l, rec)
	if err != nil {
		return err
	}
	if !isBlank(rec[fieldBlind]) {
		blind, err := parseFlag(line, rec, fieldBlind)
		if err != nil {
			return err
		}
		if !blind {
			r.summary.NotBlind++
			return nil
		}
	}
	e := entry{line: line, outcome: outcome, voter: r.voter(rec)}
	e.a, err = r.names.index(line, l.a, rec[l.a])
	if err != nil {
		return err
	}
	e.b, err = r.names.index(line, l.b, rec[l.b])
	if err != nil {
		return err
	}
	if r.opts.Lengths {
		e.lengthA, e.lengthB = r.length(rec[fieldResponseA]), r.length(rec[fieldResponseB])
	}
	r.add(e)
	return nil
}

func (r *Reader) add(e entry) {
	switch {
	case e.outcome == notJudged:
		r.summary.Unpaired++
	case e.a == e.b:
		r.summary.SelfBattles++
	default:
		r.queue = append(r.queue, e)
	}
}

func (r *Reader) voter(rec *record) string {
	for _, voter := range rec[fieldVoter : fieldUserID+1] {
		if !isBlank(voter) {
			return r.names.unguarded(strings.TrimSpace(voter))
		}
	}
	return ""
}

// length counts the characters of a reply. A CRLF is one, as it is in a log that was saved with other line ends.
func (r *Reader) length(reply string) int {
	return utf8.RuneCountInString(r.names.unguarded(reply)) - strings.Count(reply, "\r\n")
}
