package inline

import "github.com/cmmc/cmmc/internal/ir"

// These are the numbers of the policy. Sizes, times and savings are in instructions.

// What inlining saves, and what that may cost.
const (
	callOverhead    = 6 // the call, the return, and the values that are saved around them
	jumpOverhead    = 2
	mostBonus       = 40 // that arguments can add to the saving
	growthPerSaving = 1  // at a call that runs once
	largestCallee   = 600
)

// How often a call is taken to run, for each entry to its procedure, unless it is cold.
const (
	leastFrequency = 0.3
	mostFrequency  = 256 // with its procedure's heat

	// In a loop it runs at least this often, and so many times more for each further loop, up to a depth.
	leastInLoop    = 4
	perLoopLevel   = 2
	mostLoopLevels = 3
)

// How hot a procedure is taken to be.
const (
	mostHeat      = 4   // that it gets from its callers
	pointerHeat   = 8   // if it may call itself through a pointer
	recursionHeat = 24  // for each entry to a recursion
	mostEntries   = 8   // of those
	tightCycle    = 500 // the most statements and expressions in a recursion that has all of that heat
)

// How long a callee is taken to run.
const (
	briefTime     = 6   // up to which it is not discounted
	briefLeafTime = 60  // likewise for a leaf, whose copy frees the caller of calls there
	rarelyCalls   = 0.1 // the calls for each entry that a leaf may still make
	unknownTime   = 60  // if its body is not at hand
	longestTime   = 1000
	repeatsInTime = 2 // that a loop counts for, since many end at once
)

// How large a procedure may get.
const (
	// It may grow by its own size and this much, in each round.
	baseBudget = 600
	// Callees that are marked inline may bring it to this many values, and so many more for each statement and
	// expression of its source.
	hintedSize    = 20_000
	hintedPerNode = 16

	largestAbsorbed  = 500
	largestAbsorbing = 3000
	leastAbsorbed    = 1.0 / 32 // the frequency under which a callee is better kept out of the way

	// It takes in copies of itself up to this size, if it calls itself so often for each entry and little else.
	recursiveSize  = 200
	usualRecursion = 0.45

	deepest = 32 // of inlined calls within each other
)

// What a callee may add to a frame, in bytes.
const (
	mostReserved   = 128 * ir.WordSize
	fewReserved    = 12 * ir.WordSize   // if the frame may be part of a recursion
	hintedReserved = 8192 * ir.WordSize // if the callee is marked inline
)
