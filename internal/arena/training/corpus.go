package training

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/comparison"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/ent/uploadedpair"
	"github.com/tiltyard/tiltyard/ent/voter"
	"github.com/tiltyard/tiltyard/internal/arena/pairs"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// rowsPerStatement stays well under the databases' limits on a statement's arguments.
const rowsPerStatement = 200

// A corpus is the pairs of a training, as they stood at one time.
type corpus struct {
	readAt time.Time
	pairs  []preference.Pair
	// origins has an entry for each pair.
	origins []origin
	notes   []string
	bytes   int
}

// An origin says where a pair came from. For an uploaded one it has at most the voter.
type origin struct {
	signal pairs.Signal
	time   time.Time
	// voterID is empty unless the voter is one of this server's.
	voterID          string
	chosen, rejected pairs.Side
}

func (o origin) uploaded() bool { return o.signal == "" }

// add reports whether the corpus had room for the pair.
func (c *corpus) add(p preference.Pair, o origin) bool {
	size := textBytes(p.Conversation) + len(p.Chosen) + len(p.Rejected)
	if p.RejectedConversation != nil {
		size += textBytes(*p.RejectedConversation)
	}
	if len(c.pairs) == preference.MaxPairs || c.bytes+size > preference.MaxFileBytes {
		c.notes = append(c.notes, fmt.Sprintf("Older pairs were left out, since a training takes at most %d pairs and %d MiB of text.", preference.MaxPairs, preference.MaxFileBytes>>20))
		return false
	}
	c.pairs, c.origins, c.bytes = append(c.pairs, p), append(c.origins, o), c.bytes+size
	return true
}

func textBytes(c prompt.Conversation) int {
	size := len(c.Memory) + len(c.Prompt)
	for _, m := range c.Messages {
		size += len(m.Text)
	}
	return size
}

func (c *corpus) note(count int, format string) {
	if count > 0 {
		c.notes = append(c.notes, fmt.Sprintf(format, english.Plural(count, "pair", "")))
	}
}

// sources counts the pairs by signal, the file's first.
func (c *corpus) sources() (sources []record.PairSource) {
	counts := map[pairs.Signal]int{}
	for _, o := range c.origins {
		counts[o.signal]++
	}
	if counts[""] > 0 {
		sources = append(sources, record.PairSource{NumPairs: counts[""]})
	}
	for _, signal := range pairs.Signals {
		if counts[signal] > 0 {
			sources = append(sources, record.PairSource{Signal: new(string(signal)), NumPairs: counts[signal]})
		}
	}
	return sources
}

// collect reads the reward's file, and then the newest of the server's pairs that its owner may read.
func (s *Service) collect(ctx context.Context, r *ent.LearnedReward) (*corpus, error) {
	c := &corpus{readAt: time.Now()}
	if err := s.collectFile(ctx, c, r.Request.PairsFile); err != nil {
		return nil, err
	}
	inFile := map[[sha256.Size]byte]int{}
	for i, p := range c.pairs {
		inFile[fingerprint(p)] = i
	}
	owner, err := s.asOwner(ctx, r)
	if err != nil {
		return nil, err
	}
	stored, err := s.readStored(owner, r.Request)
	if err != nil {
		return nil, err
	}
	repeated, acrossTurns := 0, 0
	for p, err := range stored {
		if err != nil {
			return nil, err
		}
		pair, o := p.Preference(), origin{p.Signal, p.Time, p.Voter, p.Chosen, p.Rejected}
		// An export of this server's pairs may have been uploaded. The stored pair knows its voter and its chat.
		if i, ok := inFile[fingerprint(pair)]; ok && c.origins[i].uploaded() {
			c.pairs[i], c.origins[i] = pair, o
			repeated++
			continue
		}
		if !c.add(pair, o) {
			break
		}
		if p.RejectedConversation != nil {
			acrossTurns++
		}
	}
	c.note(repeated, "The server had %s of the file already. Each counts once.")
	c.note(acrossTurns, "In %s, a liked and a disliked reply answer different messages. The accuracy on those says less about picking among one message's replies.")
	return c, nil
}

// fingerprint is the same for a pair in either form of a file.
func fingerprint(p preference.Pair) [sha256.Size]byte {
	last := ""
	if messages := p.Conversation.Messages; len(messages) > 0 {
		last = messages[len(messages)-1].Text
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", strings.TrimSpace(last), strings.TrimSpace(p.Chosen), strings.TrimSpace(p.Rejected)))
}

func (s *Service) collectFile(ctx context.Context, c *corpus, fileID string) error {
	if fileID == "" {
		return nil
	}
	void := 0
	for after := int64(0); ; {
		rows, err := s.db.Read.UploadedPair.Query().Where(uploadedpair.FileID(fileID), uploadedpair.IDGT(after)).
			Order(uploadedpair.ByID()).Limit(rowsPerStatement).All(ctx)
		if err != nil {
			return fmt.Errorf("read the uploaded pairs: %w", err)
		}
		if len(rows) == 0 && after == 0 {
			return errNoFile(fileID)
		}
		if len(rows) == 0 {
			c.note(void, "Left out %s of the file from void voters.")
			return nil
		}
		voterIDs := make([]string, len(rows))
		for i, row := range rows {
			voterIDs[i] = row.VoterID
		}
		withdrawn, err := withdrawnVoters(ctx, s.db.Read, voterIDs)
		if err != nil {
			return err
		}
		for _, row := range rows {
			var p preference.Pair
			if err := json.Unmarshal(row.Pair, &p); err != nil {
				return fmt.Errorf("decode an uploaded pair: %w", err)
			}
			if slices.Contains(withdrawn, row.VoterID) {
				void++
			} else if !c.add(p, origin{voterID: row.VoterID}) {
				return nil
			}
		}
		after = rows[len(rows)-1].ID
	}
}

// withdrawnVoters returns those of the voters who are erased or void.
func withdrawnVoters(ctx context.Context, client *ent.Client, ids []string) (withdrawn []string, err error) {
	for some := range slices.Chunk(ids, rowsPerStatement) {
		found, err := client.Voter.Query().Where(voter.IDIn(some...), voter.Or(voter.ErasedAtNotNil(), voter.VoidedAtNotNil())).IDs(ctx)
		if err != nil {
			return nil, fmt.Errorf("find erased and void voters: %w", err)
		}
		withdrawn = append(withdrawn, found...)
	}
	return withdrawn, nil
}

func (c *corpus) voterIDs() []string {
	ids := map[string]bool{}
	for _, o := range c.origins {
		ids[o.voterID] = true
	}
	return slices.Collect(maps.Keys(ids))
}

// readStored streams the server's pairs that the viewer may read and a request asks for, newest first.
func (s *Service) readStored(ctx context.Context, request record.Training) (iter.Seq2[pairs.Pair, error], error) {
	if !readsStored(request) {
		return func(func(pairs.Pair, error) bool) {}, nil
	}
	// A vote is unrated to protect the public board. It is a preference all the same.
	filter := pairs.Filter{Submission: request.Submission, Since: request.Since, Unrated: true, NewestFirst: true, AcrossTurns: true}
	for _, signal := range request.Signals {
		filter.Signals = append(filter.Signals, pairs.Signal(signal))
	}
	all, err := s.pairs.Read(ctx, filter)
	if err != nil {
		return nil, err
	}
	circular, err := s.judgedByLearned(viewer.System(ctx))
	if err != nil {
		return nil, err
	}
	return func(yield func(pairs.Pair, error) bool) {
		for p, err := range all {
			if !circular[p.Chosen.Source] && !yield(p, err) {
				return
			}
		}
	}, nil
}

func readsStored(request record.Training) bool {
	return request.Signals == nil || len(request.Signals) > 0
}

// judgedByLearned returns the ids of the comparisons that a learned reward has judged. Their matches would teach the
// next reward the last one's opinion, and pass for accuracy.
func (s *Service) judgedByLearned(ctx context.Context) (map[string]bool, error) {
	judged, err := s.db.Read.Comparison.Query().Where(comparison.JudgeEQ(comparison.JudgeRewardModel)).Select(comparison.FieldJudgeName).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the comparisons that rewards have judged: %w", err)
	}
	slugs, err := s.db.Read.LearnedReward.Query().Select(learnedreward.FieldSlug).Strings(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the learned rewards: %w", err)
	}
	ids := map[string]bool{}
	for _, c := range judged {
		ids[c.ID] = slices.Contains(slugs, c.JudgeName)
	}
	return ids, nil
}

// countStored counts what readStored gives, up to a limit.
func (s *Service) countStored(ctx context.Context, request record.Training, limit int) (int, error) {
	stored, err := s.readStored(ctx, request)
	if err != nil {
		return 0, err
	}
	count := 0
	for _, err := range stored {
		if err != nil {
			return 0, err
		}
		count++
		if count == limit {
			break
		}
	}
	return count, nil
}
