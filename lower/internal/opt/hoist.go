package opt

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// Hoist moves what is the same on every trip of a loop to its preheader.
func (o *Optimizer) Hoist() {
	o.hoistAll()
	o.promoteGlobals()
}

func (o *Optimizer) hoistAll() {
	f := o.f
	o.addPreheaders()
	o.writes = findLoopWrites(f, o.writes)
	for l := range o.loops {
		if !l.callsOften(f) {
			o.hoistFrom(l)
		}
	}
}

func (o *Optimizer) hoistFrom(l *loop) {
	f := o.f
	for id, certain := range l.ownBlocks(f) {
		b := &f.Blocks[id]
		if b.Frequency < f.Blocks[l.preheader].Frequency {
			continue
		}
		for _, value := range o.takeCode(id) {
			v, to := &f.Values[value], id
			if certain = certain && !f.MayTrap(v); o.canHoist(l, v, certain) {
				to = l.preheader
			}
			v.Block, f.Blocks[to].Code = to, append(f.Blocks[to].Code, value)
		}
	}
}

// canHoist takes a value, which is certain if the first trip gets that far.
func (o *Optimizer) canHoist(l *loop, v *ssa.Value, certain bool) bool {
	f, writes := o.f, &o.writes[l.id]
	isCast := v.Op == ssa.ToWord && !writes.hasBarrier
	isLoad := v.Op == ssa.Load && v.Base == ssa.NoBase
	if !isPure(f, v) && !isCast && !isLoad || slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return l.varies(f, arg) }) {
		return false
	}
	return !isLoad || writes.isListed() && (certain || cannotFault(f, v)) && (!writes.mayChange(f, v) || isReadOnly(f, v))
}
