package submission

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/learnedreward"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
)

const maxSlugLength = 32

// Slug names a version of a repo, or of any other name. One that is too long is cut, and one that has other letters
// than a to z loses them. A hash keeps most of those apart.
func Slug(repo string, version int) string {
	name, whole := slugName(repo)
	suffix := fmt.Sprintf("_v%d", version)
	if whole && len(name)+len(suffix) <= maxSlugLength {
		return name + suffix
	}
	if !whole {
		// An endpoint is resubmitted under its name in lower case.
		repo = strings.ToLower(repo)
	}
	sum := sha256.Sum256([]byte(repo))
	hash := new(big.Int).SetBytes(sum[:])
	suffix = fmt.Sprintf("_%d%s", hash.Mod(hash, big.NewInt(100_000)), suffix)
	return name[:min(len(name), maxSlugLength-len(suffix))] + suffix
}

// slugName spells a name in a to z, digits and dashes, and reports whether all its letters and digits are in that.
// It never begins with a dash, which a command would take for a flag.
func slugName(text string) (name string, whole bool) {
	whole = true
	name = strings.Map(func(r rune) rune {
		switch {
		case (r >= 'a' && r <= 'z') || (r >= '0' && r <= '9'):
			return r
		case unicode.Is(unicode.Mn, r):
			return -1
		case unicode.IsLetter(r) || unicode.IsNumber(r):
			whole = false
		}
		return '-'
	}, strings.ToLower(norm.NFKD.String(text)))
	if !whole {
		name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '-' }), "-")
	}
	name = strings.TrimLeft(name, "-")
	if name == "" {
		return "model", false
	}
	return name, whole
}

// Name is a free slug, with what the next version counts from.
type Name struct {
	Slug    string
	key     string
	version int
}

// NextName returns the first free slug after the newest version of a repo, or of any other name.
// The context must see every row.
func NextName(ctx context.Context, client *ent.Client, repo string) (Name, error) {
	name := Name{key: strings.ToLower(repo)}
	newest, err := client.Submission.Query().Where(entsub.RepoKey(name.key)).
		Order(ent.Desc(entsub.FieldVersion)).Limit(1).Select(entsub.FieldVersion).Ints(ctx)
	if err != nil {
		return Name{}, fmt.Errorf("find the newest version of %s: %w", repo, err)
	}
	if len(newest) > 0 {
		name.version = newest[0]
	}
	slug, err := firstFreeSlug(ctx, client, func() string {
		name.version++
		return Slug(repo, name.version)
	})
	name.Slug = slug
	return name, err
}

func firstFreeSlug(ctx context.Context, client *ent.Client, next func() string) (string, error) {
	for {
		slug := next()
		taken, err := SlugTaken(ctx, client, slug)
		if err != nil {
			return "", err
		}
		if !taken {
			return slug, nil
		}
	}
}

// SlugTaken reports whether a submission or a learned reward has the slug. Some inputs take either, so they share no slug.
func SlugTaken(ctx context.Context, client *ent.Client, slug string) (bool, error) {
	ofSubmission, err := client.Submission.Query().Where(entsub.Slug(slug)).Exist(ctx)
	if err != nil {
		return false, fmt.Errorf("look for a submission %s: %w", slug, err)
	}
	ofReward, err := client.LearnedReward.Query().Where(learnedreward.Slug(slug)).Exist(ctx)
	if err != nil {
		return false, fmt.Errorf("look for a reward %s: %w", slug, err)
	}
	return ofSubmission || ofReward, nil
}

// Set gives a new row the name.
func (n Name) Set(create *ent.SubmissionCreate) *ent.SubmissionCreate {
	return create.SetSlug(n.Slug).SetRepoKey(n.key).SetVersion(n.version)
}

func nextBlendName(ctx context.Context, client *ent.Client) (Name, error) {
	const consonants, vowels = "bdfghjklmnprstvz", "aeiou"
	slug, err := firstFreeSlug(ctx, client, func() string {
		var word strings.Builder
		for _, letters := range []string{consonants, vowels, consonants, vowels, consonants} {
			word.WriteByte(letters[rand.IntN(len(letters))])
		}
		return fmt.Sprintf("blend_%s_%s", &word, time.Now().UTC().Format(time.DateOnly))
	})
	return Name{Slug: slug}, err
}
