// Package analysis caches what the passes know of a procedure. Each analysis is in a subpackage, which
// changes no code unless it is asked to emit some, and imports neither this package nor the optimiser.
//
// To add one, give [Cache] a field, and a method like [Cache.Loops] that names the changes it depends on.
package analysis

import (
	"errors"
	"slices"

	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/uses"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Cache holds the analyses of one procedure, in storage that is reused for the next.
//
// An analysis is computed when it is asked for, and kept until Invalidate names a change that it depends
// on. So while a pass edits, it goes on seeing what it first saw, which does not cover its new values and
// blocks. A pass must ask before its first edit: nothing can be computed from a half-edited graph.
type Cache struct {
	f     *ssa.Func
	valid []*validity // of the analyses that are up to date

	uses   cached[uses.Info]
	loops  cached[loops.Forest]
	ranges cached[ranges.Info]
	memory cached[memory.SSA]
}

// Uses gives the counts of uses and the demanded bits.
func (c *Cache) Uses() *uses.Info {
	if c.renew(&c.uses.validity, usesDependOn) {
		c.uses.result.Compute(c.f)
	}

	return &c.uses.result
}

// An edit of the graph that changes a use says so as well.
const usesDependOn = ssa.ChangedUses | ssa.ChangedValues | ssa.ChangedBranches

// Ranges gives the known bits and the range of each value.
func (c *Cache) Ranges() *ranges.Info {
	if c.renew(&c.ranges.validity, usesDependOn|ssa.ChangedGraph) {
		c.ranges.result.Compute(c.f)
	}
	return &c.ranges.result
}

// Loops describes each loop.
func (c *Cache) Loops() loops.Forest {
	if c.renew(&c.loops.validity, ssa.ChangedGraph) {
		c.loops.result.Compute(c.f)
	}

	return c.loops.result
}

// Memory gives memory SSA, and the alias oracle.
func (c *Cache) Memory() *memory.SSA {
	if c.renew(&c.memory.validity, ssa.ChangedAll) {
		c.memory.result.Compute(c.f)
	}

	return &c.memory.result
}

type cached[T any] struct {
	validity
	result T
}

type validity struct {
	isValid   bool
	dependsOn ssa.Change
}

// renew reports whether the caller must compute an analysis, which counts as up to date from now on.
func (c *Cache) renew(v *validity, dependsOn ssa.Change) bool {
	if v.isValid {
		return false
	}

	*v = validity{isValid: true, dependsOn: dependsOn}
	c.valid = append(c.valid, v)
	return true
}

// Reset forgets everything, and turns to another procedure.
func (c *Cache) Reset(f *ssa.Func) {
	c.f = f
	c.Invalidate(ssa.ChangedAll)
}

// Invalidate forgets the analyses that depend on a change.
func (c *Cache) Invalidate(change ssa.Change) {
	kept := c.valid[:0]
	for _, v := range c.valid {
		v.isValid = !change.Has(v.dependsOn)
		if v.isValid {
			kept = append(kept, v)
		}
	}

	c.valid = kept
}

// HasUses reports whether the uses are up to date, and cover even the values that a pass made and dropped.
// The pass manager takes that to mean that no code is dead.
func (c *Cache) HasUses() bool {
	return c.uses.isValid && len(c.uses.result.Count) == len(c.f.Values)
}

// RefillUses is Uses for a caller that fills the tables itself, on a walk that it has to make anyway.
func (c *Cache) RefillUses() *uses.Info {
	c.renew(&c.uses.validity, usesDependOn)
	return &c.uses.result
}

// Check finds a pass that has not reported a change, by an analysis that is kept and is wrong.
func (c *Cache) Check() error {
	if c.loops.isValid {
		var now loops.Forest
		now.Compute(c.f)
		if !slices.Equal(now, c.loops.result) {
			return errors.New("the loops have changed since they were described")
		}
	}

	if c.HasUses() {
		return c.uses.result.Check(c.f)
	}

	return nil
}
