package emit

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// The cases of a switch are cut into clusters, each of which takes one test:
//
//	1, 2, 3 -> A                      a range
//	9, 10, 13, 32 -> B                a bit test
//	40 -> C, 41 -> D, 43 -> E, ...    a jump table

type clusterKind uint8

const (
	rangeCluster clusterKind = iota
	bitsCluster
	tableCluster
)

const (
	leastTableRuns = 5 // fewer are found sooner by comparing
	entriesPerCase = 8 // the sparsest table
	mostBitTests   = 3
	maskBits       = 64
)

// cluster is some consecutive cases of a switch.
type cluster struct {
	kind   clusterKind
	cases  []ssa.Case
	origin uint64 // the value of the first bit or entry
}

func (c cluster) low() uint64  { return c.cases[0].Value }
func (c cluster) high() uint64 { return c.cases[len(c.cases)-1].Value }

// canStartAtZero reports whether it costs little to do without the subtraction of the first value.
func (c cluster) canStartAtZero() bool {
	const mostSpareEntries = 4
	if c.kind == bitsCluster {
		return c.high() < maskBits
	}
	return c.low() <= mostSpareEntries
}

// findClusters greedily takes the kind of cluster that covers the most cases.
func (e *Emitter) findClusters(cases []ssa.Case) {
	e.clusters = e.clusters[:0]
	for len(cases) > 0 {
		kind, n := rangeCluster, rangeLength(cases)
		if length := bitsLength(cases); length > n {
			kind, n = bitsCluster, length
		}
		if length := tableLength(cases); length > n && e.Go == nil { // Go's assembler has no tables of labels
			kind, n = tableCluster, length
		}
		c := cluster{kind, cases[:n], cases[0].Value}
		if len(e.clusters) == 0 && c.canStartAtZero() {
			c.origin = 0
		}
		e.clusters = append(e.clusters, c)
		cases = cases[n:]
	}
}

// continuesRun reports whether case i has the next value after the case before it, and the same successor.
func continuesRun(cases []ssa.Case, i int) bool {
	return i > 0 && cases[i-1].Value+1 == cases[i].Value && cases[i-1].Succ == cases[i].Succ
}

func rangeLength(cases []ssa.Case) int {
	n := 1
	for n < len(cases) && continuesRun(cases, n) {
		n++
	}
	return n
}

// bitsLength counts the first cases that bit tests find with fewer branches than comparisons do.
func bitsLength(cases []ssa.Case) (length int) {
	succs, runs := make([]int32, 0, mostBitTests), 0
	for i, c := range cases {
		isNew := !slices.Contains(succs, c.Succ)
		if c.Value-cases[0].Value >= maskBits || isNew && len(succs) == mostBitTests {
			break
		}
		if isNew {
			succs = append(succs, c.Succ)
		}
		if !continuesRun(cases, i) {
			runs++
		}
		if runs > len(succs)+1 { // the range takes a branch too
			length = i + 1
		}
	}
	return length
}

// tableLength counts the first cases that are many and dense enough for a jump table.
func tableLength(cases []ssa.Case) (length int) {
	const slack = 16 // cases that may be missing for now, if later ones make up for them
	runs := 0
	for i, c := range cases {
		span := c.Value - cases[0].Value
		if span >= entriesPerCase*uint64(i+1+slack) {
			break
		}
		if !continuesRun(cases, i) {
			runs++
		}
		if runs >= leastTableRuns && span < entriesPerCase*uint64(i+1) {
			length = i + 1
		}
	}
	return length
}
