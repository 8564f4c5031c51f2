// Package sample draws tokens from logits, without ever sorting the vocabulary.
package sample

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// ErrNotFinite means that the logits hold NaN or infinity, as those of a broken model do.
var ErrNotFinite = errors.New("the logits are not finite")

// Settings shape the distribution. They apply in the order of transformers and vLLM: penalties,
// temperature, top-k, top-p, min-p.
type Settings struct {
	// RepetitionPenalty divides the positive logit, and multiplies the negative one, of each token that is
	// in Prompt or has been drawn. 0 and 1 are off.
	RepetitionPenalty float64
	// Prompt holds each of the prompt's tokens once.
	Prompt []int32
	// These penalties come after it, and count the tokens that this sampler has drawn.
	PresencePenalty, FrequencyPenalty float64
	// Temperature 0 is greedy.
	Temperature float64
	// TopK 0 is off.
	TopK int
	// TopP 1 is off.
	TopP float64
	// MinP 0 is off.
	MinP float64
}

// Token is a token with its log-probability under the model itself, before any setting.
type Token struct {
	ID      int32
	LogProb float64
}

// Sampler draws the tokens of one candidate.
type Sampler struct {
	settings Settings
	scratch  *Scratch
	random   *rand.Rand
	counts   map[int32]int
}

// New returns a sampler whose random numbers follow from the seed and the candidate's index alone.
func New(settings Settings, seed uint64, index int, scratch *Scratch) *Sampler {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(index))
	return &Sampler{settings: settings, scratch: scratch, random: rand.New(rand.NewChaCha8(key)), counts: map[int32]int{}}
}

// Draw picks the next token. It writes to logits, but leaves them as they were.
func (s *Sampler) Draw(logits []float32) (Token, error) {
	peak, logSum, err := s.scratch.normalize(logits)
	if err != nil {
		return Token{}, err
	}
	originals := s.penalize(logits)
	if len(originals) > 0 {
		peak = s.scratch.scan(logits)
	}
	id := s.pick(logits, peak)
	for _, original := range originals {
		logits[original.id] = original.value
	}
	s.counts[id]++
	return Token{ID: id, LogProb: float64(logits[id]) - logSum}, nil
}

// Top returns the count likeliest tokens in order.
func (s *Scratch) Top(logits []float32, count int) ([]Token, error) {
	_, logSum, err := s.normalize(logits)
	if err != nil {
		return nil, err
	}
	var top []Token
	for _, c := range s.highest(logits, min(count, len(logits))) {
		top = append(top, Token{ID: c.id, LogProb: max(float64(c.value)-logSum, -math.MaxFloat32)})
	}
	return top, nil
}

// normalize returns the highest logit, and what to subtract from a logit to get a log-probability.
func (s *Scratch) normalize(logits []float32) (peak float32, logSum float64, err error) {
	peak = s.scan(logits)
	logSum = float64(peak) + math.Log(s.weigh(logits, peak, 1))
	if math.IsNaN(logSum) || math.IsInf(logSum, 0) {
		return 0, 0, ErrNotFinite
	}
	return peak, logSum, nil
}

// penalize lowers the logits of the tokens seen so far, and returns what they were.
func (s *Sampler) penalize(logits []float32) (originals []choice) {
	repetition := float32(cmp.Or(s.settings.RepetitionPenalty, 1))
	if repetition == 1 && s.settings.PresencePenalty == 0 && s.settings.FrequencyPenalty == 0 {
		return nil
	}
	scale := func(id int32) {
		originals = append(originals, choice{id, logits[id]})
		if logits[id] < 0 {
			logits[id] *= repetition
		} else {
			logits[id] /= repetition
		}
	}
	for id, count := range s.counts {
		scale(id)
		logits[id] -= float32(s.settings.PresencePenalty + float64(count)*s.settings.FrequencyPenalty)
	}
	for _, id := range s.settings.Prompt {
		if s.counts[id] == 0 {
			scale(id)
		}
	}
	return originals
}

func (s *Sampler) pick(logits []float32, peak float32) int32 {
	if s.settings.Temperature == 0 {
		return s.scratch.highest(logits, 1)[0].id
	}
	// Top-p and min-p each keep the heaviest tokens, so min-p may come first and shrink the pool, as
	// long as top-p is measured against the mass before it.
	pool, mass := s.weighted(logits, peak)
	if s.settings.TopP < 1 {
		pool = nucleus(pool, s.settings.TopP*mass)
	}
	left := s.random.Float64() * total(pool)
	for _, c := range pool {
		left -= float64(c.value)
		if left < 0 {
			return c.id
		}
	}
	return pool[len(pool)-1].id
}

// weighted returns the tokens that pass top-k and min-p, the best with weight 1, and the mass of
// those that pass top-k.
func (s *Sampler) weighted(logits []float32, peak float32) (pool []choice, mass float64) {
	floor := max(float32(s.settings.MinP), math.SmallestNonzeroFloat32)
	if k := s.settings.TopK; k > 0 && k < len(logits) {
		pool = s.scratch.highest(logits, k)
		for i, c := range pool {
			pool[i].value = float32(math.Exp(float64(c.value-peak) / s.settings.Temperature))
		}
		mass = total(pool)
		return slices.DeleteFunc(pool, func(c choice) bool { return c.value < floor }), mass
	}

	mass = s.scratch.weigh(logits, peak, s.settings.Temperature)
	// All tokens lighter than this together weigh less than what top-p leaves out.
	floor = max(floor, float32((1-s.settings.TopP)*mass/float64(len(logits))))
	pool = s.scratch.pool[:0]
	for id, weight := range s.scratch.weights {
		if weight >= floor {
			pool = append(pool, choice{int32(id), weight})
		}
	}
	s.scratch.pool = pool
	return pool, mass
}
