package syntax

import "github.com/cmmc/cmmc/internal/ir"

// Later versions of GHC write the atomic loads and stores as `x = %acquire W_[p];` and
// `%release W_[p] = x;`.

var orderings = map[string]ir.Ordering{
	"relaxed": ir.Relaxed, "acquire": ir.Acquire, "release": ir.Release, "seq_cst": ir.SeqCst,
}

// ordering reads one if it is there.
func (p *parser) ordering() (order ir.Ordering, ok bool) {
	if p.tok.kind != tokPercent || p.peek() != tokName {
		return 0, false
	}
	order, ok = orderings[p.text(p.ahead)]
	if ok {
		p.next()
		p.next()
	}
	return order, ok
}

// orderedAccess reads `T[address]`.
func (p *parser) orderedAccess(prim ir.Prim, order ir.Ordering) (ir.Primitive, ir.ExprID) {
	word := p.previous
	access := ir.Primitive{Prim: prim, Type: p.typeName().typ.Plain(), Order: order}
	if !access.Valid() {
		p.failf(word.pos, "%%%s does not suit this access: loads acquire and stores release, and both take integers", p.text(word))
	}
	return access, p.address()
}

func (p *parser) orderedLoad(order ir.Ordering, result ir.LocalID, pos ir.Pos) {
	load, address := p.orderedAccess(ir.PrimAtomicLoad, order)
	p.emitPrim(load, pos, &ir.Call{Args: p.kept.operands.Keep(address), Results: p.kept.localIDs.Keep(result)})
	p.semicolon()
}

func (p *parser) orderedStore(order ir.Ordering, pos ir.Pos) {
	store, address := p.orderedAccess(ir.PrimAtomicStore, order)
	p.expect(tokAssign)
	p.emitPrim(store, pos, &ir.Call{Args: p.kept.operands.Keep(address, p.expr())})
	p.semicolon()
}
