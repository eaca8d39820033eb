package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// mixesWords reports whether a primitive has an operand or a result of another width than its signature gives.
func mixesWords(p *ir.Proc, s *ir.Stmt, c *ir.Call) bool {
	if !c.Prim.MixesWords() {
		return false
	}
	signature := ir.Primitive{Prim: c.Prim, Type: s.Type, Order: c.Order}.Signature()
	hasType := func(arg value, t ir.Type) bool { return p.Exprs[arg].Type.Plain() == t }
	return !slices.EqualFunc(c.Args, signature.Args, hasType) ||
		len(c.Results) == 1 && p.Locals[c.Results[0]].Type.Plain() != signature.Results[0]
}

// primAtOwnWidth cuts the operands of such a primitive, and cuts its result or extends it with zeros.
func (b *builder) primAtOwnWidth(s ir.Stmt, c ir.Call) {
	signature := ir.Primitive{Prim: c.Prim, Type: s.Type, Order: c.Order}.Signature()
	for i, t := range signature.Args {
		c.Args[i] = b.resize(ir.Zx, t, c.Args[i])
	}
	wanted := c.Results
	var results []value
	c.Results, results = b.results(signature.Results...)
	b.expandPrim(s, c)
	for i, id := range wanted {
		b.assign(id, b.resize(ir.Zx, b.p.Locals[id].Type.Plain(), results[i]))
	}
}

// expandPrim is for one that is no macro.
func (b *builder) expandPrim(s ir.Stmt, c ir.Call) {
	if isCorePrim(&c) {
		b.emitCall(s, c)
	} else {
		b.intrinsic(s.Type, c)
	}
}
