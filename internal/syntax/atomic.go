package syntax

import "github.com/cmmc/cmmc/cmm"

// Later versions of GHC write the atomic loads and stores as `x = %acquire W_[p];` and
// `%release W_[p] = x;`.

var orderings = map[string]cmm.Ordering{
	"relaxed": cmm.Relaxed, "acquire": cmm.Acquire, "release": cmm.Release, "seq_cst": cmm.SeqCst,
}

// ordering reads one if it is there.
func (p *parser) ordering() (order cmm.Ordering, ok bool) {
	if p.tok.kind != tokPercent || p.peek() != tokName {
		return 0, false
	}
	if order, ok = orderings[p.text(p.ahead)]; ok {
		p.next()
		p.next()
	}
	return order, ok
}

// orderedAccess reads `T[address]`.
func (p *parser) orderedAccess(prim cmm.Prim, order cmm.Ordering) (cmm.Primitive, cmm.ExprID) {
	word := p.previous
	access := cmm.Primitive{Prim: prim, Type: p.typeName().typ.Plain(), Order: order}
	if !access.Valid() {
		p.failf(word.pos, "%%%s does not suit this access: loads acquire and stores release, and both take integers", p.text(word))
	}
	return access, p.address()
}

func (p *parser) orderedLoad(order cmm.Ordering, result cmm.LocalID, pos cmm.Pos) {
	load, address := p.orderedAccess(cmm.PrimAtomicLoad, order)
	p.emitPrim(load, pos, &cmm.Call{Args: p.kept.operands.Keep(address), Results: p.kept.localIDs.Keep(result)})
	p.semicolon()
}

func (p *parser) orderedStore(order cmm.Ordering, pos cmm.Pos) {
	store, address := p.orderedAccess(cmm.PrimAtomicStore, order)
	p.expect(tokAssign)
	p.emitPrim(store, pos, &cmm.Call{Args: p.kept.operands.Keep(address, p.expr())})
	p.semicolon()
}
