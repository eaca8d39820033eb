package primitive

import "github.com/cmmc/cmmc/internal/ir"

// In a profiled program CCCS is the offset of a node in the table that rts/profile/costcentres.cmm keeps.
// A node starts with the count of bytes allocated under it.
const (
	costCentreTable = "cmmc_cost_centres"
	costCentreMask  = 1<<24 - 64 // keeps any CCCS within the table
)

func (b *builder) pushCostCentre(name value) (outer value) {
	if !b.base.Profiled {
		return b.word(0)
	}
	outer = b.hold(b.reg(ir.CCCS))
	b.setReg(ir.CCCS, b.callC(ir.I64, b.named("cmmc_push_cost_centre"), outer, name))
	return outer
}

func (b *builder) popCostCentre(outer value) {
	if b.base.Profiled {
		b.setReg(ir.CCCS, outer)
	}
}

// setHp takes a step from Hp for an allocation, or for giving one back.
func (b *builder) setHp(v value) {
	if b.base.Profiled && b.isStepFromHp(v) {
		v = b.hold(v)
		b.chargeCostCentre(b.op(ir.Sub, v, b.reg(ir.Hp)))
	}
	b.setReg(ir.Hp, v)
}

func (b *builder) isStepFromHp(v value) bool {
	e := &b.p.Exprs[v]
	if e.Kind == ir.ExprOp {
		return (e.Op == ir.Add || e.Op == ir.Sub) && b.isStepFromHp(e.Args[0]) || e.Op == ir.Add && b.isStepFromHp(e.Args[1])
	}
	return e.Kind == ir.ExprReg && e.Reg() == ir.Hp || e.Kind == ir.ExprLocal && b.stepsFromHp[e.Local()]
}

// noteStepFromHp follows a step through a local, which is how the builder of package cmm writes it.
func (b *builder) noteStepFromHp(local ir.LocalID, v value) {
	if b.stepsFromHp == nil {
		b.stepsFromHp = map[ir.LocalID]bool{}
	}
	b.stepsFromHp[local] = b.p.Exprs[v].Kind == ir.ExprOp && b.isStepFromHp(v)
}

// chargeCostCentre counts nothing outside all cost centres, so that a program that has none keeps
// its speed.
func (b *builder) chargeCostCentre(bytes value) {
	node := b.hold(b.opConst(ir.And, b.reg(ir.CCCS), costCentreMask))
	b.rarely(b.opConst(ir.Ne, node, 0), func() {
		b.atomic(ir.PrimFetchAdd, ir.I64, ir.Relaxed, b.op(ir.Add, b.named(costCentreTable), node), bytes)
	})
}
