package primitive

import "github.com/cmmc/cmmc/cmm"

// In a profiled program CCCS is the offset of a node in the table that rts/profile/costcentres.cmm keeps.
// A node starts with the count of bytes allocated under it.
const (
	costCentreTable = "cmmc_cost_centres"
	costCentreMask  = 1<<24 - 64 // keeps any CCCS within the table
)

func (b *builder) pushCostCentre(name value) (outer value) {
	if !b.profiled {
		return b.word(0)
	}
	outer = b.hold(b.reg(cmm.CCCS))
	b.setReg(cmm.CCCS, b.callC(cmm.I64, b.named("cmmc_push_cost_centre"), outer, name))
	return outer
}

func (b *builder) popCostCentre(outer value) {
	if b.profiled {
		b.setReg(cmm.CCCS, outer)
	}
}

// setHp takes a step from Hp for an allocation, or for giving one back.
func (b *builder) setHp(v value) {
	if b.profiled && b.isStepFromHp(v) {
		v = b.hold(v)
		b.chargeCostCentre(b.op(cmm.Sub, v, b.reg(cmm.Hp)))
	}
	b.setReg(cmm.Hp, v)
}

func (b *builder) isStepFromHp(v value) bool {
	e := &b.p.Exprs[v]
	if e.Kind == cmm.ExprOp {
		return (e.Op == cmm.Add || e.Op == cmm.Sub) && b.isStepFromHp(e.Args[0]) || e.Op == cmm.Add && b.isStepFromHp(e.Args[1])
	}
	return e.Kind == cmm.ExprReg && e.Reg() == cmm.Hp || e.Kind == cmm.ExprLocal && b.stepsFromHp[e.Local()]
}

// noteStepFromHp follows a step through a local, which is how the builder of package cmm writes it.
func (b *builder) noteStepFromHp(local cmm.LocalID, v value) {
	if b.stepsFromHp == nil {
		b.stepsFromHp = map[cmm.LocalID]bool{}
	}
	b.stepsFromHp[local] = b.p.Exprs[v].Kind == cmm.ExprOp && b.isStepFromHp(v)
}

// chargeCostCentre counts nothing outside all cost centres, so that a program that has none keeps
// its speed.
func (b *builder) chargeCostCentre(bytes value) {
	node := b.hold(b.opConst(cmm.And, b.reg(cmm.CCCS), costCentreMask))
	b.rarely(b.opConst(cmm.Ne, node, 0), func() {
		b.atomic(cmm.PrimFetchAdd, cmm.I64, cmm.Relaxed, b.op(cmm.Add, b.named(costCentreTable), node), bytes)
	})
}
