package ir

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/spelling"
)

func (c *checker) signature(id SignatureID) *Signature {
	if id == 0 {
		return nil
	}
	return &c.m.Signatures[id-1]
}

// signatureOf returns the signature that the target of a call or jump was declared with, or nil.
func (c *checker) signatureOf(call *Call) *Signature {
	if target := &c.p.Exprs[call.Target]; target.Kind == ExprLocal && call.Signature == 0 {
		return c.signature(c.p.Locals[target.Local()].Signature)
	}
	return c.signature(call.Signature)
}

func sameTypes(a, b []Type) bool { return slices.EqualFunc(a, b, compatible) }

func typeList(types []Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// checkPointer checks a value that goes to a place declared with a signature. A plain word passes.
func (c *checker) checkPointer(want SignatureID, id ExprID) {
	if want == 0 {
		return
	}
	switch e := &c.p.Exprs[id]; {
	case e.Kind == ExprSymbol:
		c.checkPointsTo(want, e.Symbol(), e.Pos)
	case e.Kind == ExprLocal:
		local, to := &c.p.Locals[e.Local()], c.signature(want)
		from := c.signature(local.Signature)
		if from != nil && (!sameTypes(from.Params, to.Params) || !sameTypes(from.Results, to.Results)) {
			c.errorf(e.Pos, "%s has the signature '%s', which differs from '%s'", local.describe(), from.Name, to.Name).
				notef(to.Pos, "'%s' is declared here", to.Name)
		}
	case e.Kind == ExprOp && e.Op == Select:
		c.checkPointer(want, e.Args[1])
		c.checkPointer(want, e.Args[2])
	}
}

func (c *checker) checkPointsTo(want SignatureID, id SymbolID, pos Pos) {
	c.checkIsCode(id, pos)
	signature, p := c.signature(want), c.m.Proc(id)
	if p == nil || p.Style == LowLevel {
		return
	}
	switch name, params := c.name(p), p.localTypes(p.Params); {
	case p.IsCFunction():
		c.errorf(pos, "'%s' is a C function, and cannot have the signature '%s'", name, signature.Name).notef(p.Pos, "defined here")
	case !sameTypes(params, signature.Params):
		c.errorf(pos, "'%s' takes %s, but the signature '%s' takes %s", name, typeList(params),
			signature.Name, typeList(signature.Params)).
			notef(p.Pos, "'%s' is defined here", name)
	default:
		c.demands = append(c.demands, demand{
			pos: pos, callee: p, types: signature.Results, by: "the signature '" + signature.Name + "'",
		})
	}
}

func (c *checker) checkCallThrough(signature *Signature, s *Stmt, call *Call) {
	name, before := "the signature '"+signature.Name+"'", len(c.problems)
	if len(call.Args) != len(signature.Params) {
		c.errorf(s.Pos, "%s takes %s, but is given %d", name, spelling.Count(len(signature.Params), "argument"), len(call.Args))
	} else {
		for i, id := range call.Args {
			if !c.fits(id, signature.Params[i]) {
				c.mismatch(id, signature.Params[i], "argument %d of %s", i+1, name)
			}
		}
	}
	if s.Kind == StmtCall && len(call.Results) == 0 && CmmPlacement.StackWordsOfTypes(signature.Results) > 0 {
		c.errorf(s.Pos, "%s has results on the stack, which a call cannot ignore", name)
	}
	c.checkResultLocals(s, call, name, signature.Results)
	for i := before; i < len(c.problems); i++ {
		c.problems[i].notef(signature.Pos, "declared here")
	}
}
