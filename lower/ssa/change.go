package ssa

// Change is a set of the kinds of edit that have been made to a procedure. A pass returns one, from which
// the pass manager knows which analyses are out of date and what to clean up.
type Change uint8

// The kinds of edit.
const (
	MovedValues     Change = 1 << iota // to other blocks, or within one
	ChangedUses                        // operands, so that some values may be dead; nothing is worth simplifying again
	ChangedValues                      // what is computed, in ways that are worth simplifying; this takes in ChangedUses
	ChangedMemory                      // loads, stores or calls: added, removed, moved or given other addresses
	ChangedBranches                    // their conditions, which may now be constant; the edges are as they were
	ChangedGraph                       // blocks or edges

	Unchanged  Change = 0
	ChangedAll        = MovedValues | ChangedUses | ChangedValues | ChangedMemory | ChangedBranches | ChangedGraph
)

// Has reports whether c has any of some kinds.
func (c Change) Has(kinds Change) bool { return c&kinds != 0 }

// If is c if it has happened, and Unchanged if not.
func (c Change) If(happened bool) Change {
	if happened {
		return c
	}

	return Unchanged
}
