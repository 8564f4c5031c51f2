package ldl

import (
	"context"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

type graph [][]int32

func (g graph) join(a, b int) { g[a], g[b] = append(g[a], int32(b)), append(g[b], int32(a)) }

func TestSolveAndInvertOnRandomGraphs(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		n, density := 1+random.IntN(30), random.Float64()*random.Float64()
		g, dense := make(graph, n), make([][]complex128, n)
		var clique []int32
		for a := range n {
			dense[a] = make([]complex128, n)
			dense[a][a] = 0.1
			for b := range a {
				if weight := complex(random.Float64(), random.Float64()/10); random.Float64() < density {
					g.join(a, b)
					dense[a][b], dense[b][a] = -weight, -weight
					dense[a][a], dense[b][b] = dense[a][a]+weight, dense[b][b]+weight
				}
			}
			if random.IntN(5) == 0 {
				clique = append(clique, int32(a))
			}
		}
		pattern, err := Analyze(g, clique, n*n)
		require.NoError(t, err)
		for _, a := range clique {
			for _, b := range clique {
				require.NotEqual(t, -1, pattern.Slot(a, b))
			}
		}
		checkInverse(t, pattern, dense)
	}
}

func checkInverse(t *testing.T, pattern *Pattern, dense [][]complex128) {
	m := NewMatrix[complex128](pattern)
	for a, row := range dense {
		for b, value := range row {
			if value != 0 {
				m.Values[m.Slot(int32(a), int32(b))] = value
			}
		}
	}
	require.NoError(t, m.Factor(t.Context()))
	var worst float64
	inverse := make([][]complex128, len(dense))
	for a := range inverse {
		inverse[a] = make([]complex128, len(dense))
		inverse[a][a] = 1
		m.Solve(inverse[a])
		for b, row := range dense {
			var product complex128
			for k, value := range row {
				product += value * inverse[a][k]
			}
			if a == b {
				product--
			}
			worst = max(worst, cmplx.Abs(product))
		}
	}
	require.NoError(t, m.Invert(t.Context()))
	for a, row := range inverse {
		for b, value := range row {
			if slot := m.Slot(int32(a), int32(b)); slot >= 0 {
				worst = max(worst, cmplx.Abs(m.Values[slot]-value))
			}
		}
	}
	require.Less(t, worst, 1e-10)
}

func TestShuffledBandWithHubsStaysSparse(t *testing.T) {
	t.Parallel()
	const n, width, hubs = 3000, 10, 3
	name := rand.New(rand.NewPCG(1, 0)).Perm(n)
	g := make(graph, n)
	for a := hubs; a < n; a++ {
		for b := range hubs {
			g.join(name[a], name[b])
		}
		for b := max(hubs, a-width); b < a; b++ {
			g.join(name[a], name[b])
		}
	}
	pattern, err := Analyze(g, nil, n*n)
	require.NoError(t, err)
	require.LessOrEqual(t, pattern.Entries(), n*(1+width+hubs))

	_, err = Analyze(g, nil, pattern.Entries()-1)
	require.ErrorIs(t, err, ErrTooDense)
}

func TestFactorRefusesSingularMatrixAndStopsWhenCanceled(t *testing.T) {
	t.Parallel()
	pattern, err := Analyze(graph{{1}, {0}}, nil, 3)
	require.NoError(t, err)
	m := &Matrix[float64]{Pattern: pattern, Values: []float64{1, -1, 1}}
	require.ErrorIs(t, m.Factor(t.Context()), ErrSingular)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, m.Factor(ctx), context.Canceled)
	require.ErrorIs(t, m.Invert(ctx), context.Canceled)
}
