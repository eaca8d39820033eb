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
	if o.writes[l.id].isListed() {
		o.waits.survey(f, l)
	}
	obstacle := l.firstObstacle(f)
	for id, certain := range l.ownBlocks(f) {
		b := &f.Blocks[id]
		if b.Frequency < f.Blocks[l.preheader].Frequency {
			continue
		}
		certain = certain && b.Index <= obstacle
		for _, value := range o.takeCode(id) {
			v, to := &f.Values[value], id
			if certain = certain && !keepsLoadsBehind(f, v); o.canHoist(l, value, certain) {
				to = l.preheader
			}
			v.Block, f.Blocks[to].Code = to, append(f.Blocks[to].Code, value)
		}
	}
}

// canHoist takes a value, which is certain if the first iteration gets that far and has done nothing yet.
func (o *Optimizer) canHoist(l *loop, id ssa.ID, certain bool) bool {
	f, writes := o.f, &o.writes[l.id]
	v := &f.Values[id]
	isLoad := v.Op == ssa.Load && v.Base == ssa.NoBase
	if !isLoad && !writes.isPureIn(f, v) || slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return l.varies(f, arg) }) {
		return false
	}
	if !isLoad {
		return true
	}
	return writes.isListed() && o.waits.on(f, id).loop != l.id && (!writes.mayChange(f, v) || isReadOnly(f, v)) &&
		(certain || l.isSafeBefore(f, v))
}
