package submission

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
)

const maxSlugLength = 32

// Slug names a version of a repo. A long repo is cut, and a hash of it keeps most of those apart.
func Slug(repo string, version int) string {
	name := strings.Map(func(r rune) rune {
		if (r >= 'a' && r <= 'z') || (r >= '0' && r <= '9') {
			return r
		}
		return '-'
	}, strings.ToLower(repo))
	suffix := fmt.Sprintf("_v%d", version)
	if len(name)+len(suffix) > maxSlugLength {
		sum := sha256.Sum256([]byte(repo))
		hash := new(big.Int).SetBytes(sum[:])
		suffix = fmt.Sprintf("_%d%s", hash.Mod(hash, big.NewInt(100_000)), suffix)
		name = name[:maxSlugLength-len(suffix)]
	}
	return name + suffix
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
		taken, err := client.Submission.Query().Where(entsub.Slug(slug)).Exist(ctx)
		if err != nil {
			return "", fmt.Errorf("check that %s is free: %w", slug, err)
		}
		if !taken {
			return slug, nil
		}
	}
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
