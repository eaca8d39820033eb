package syntax

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// reference is a use of a name that was not yet a local. It may still become one, since locals
// belong to their whole procedure.
type reference struct {
	expr ir.ExprID
	name uint32
	use  nameUse
}

type nameUse uint8

const (
	asValue     nameUse = iota
	asAddress           // written &name
	asCFunction         // the target of a C call
	asGlobal            // no local hides it
)

// labelUse is what the parser knows of a label.
type labelUse struct {
	name   uint32 // 0 if the parser made it
	placed bool
}

// local returns the variable that tok names. Until it is declared, its type is Void.
func (p *parser) local(tok token) ir.LocalID {
	n := &p.names[tok.val]
	if n.local == 0 {
		p.proc.Locals = grow.Append(p.proc.Locals, ir.Local{Name: n.text, Pos: tok.pos})
		p.localNames = append(p.localNames, tok.val)
		n.local = int32(len(p.proc.Locals))
	}
	return ir.LocalID(n.local - 1)
}

// declareLocal may meet one variable twice, as macros and result lists declare theirs at each use.
func (p *parser) declareLocal(tok token, t declaredType) ir.LocalID {
	id := p.local(tok)
	switch local := &p.proc.Locals[id]; {
	case local.Type == ir.Void:
		local.Type, local.Signature, local.Pos = t.typ, t.signature, tok.pos
	case local.Type != t.typ || local.Signature != t.signature:
		p.errorf(tok.pos, "'%s' is declared again with another type", local.Name)
		p.errors.Notef(local.Pos, "it is declared as %s here", local.Type)
		p.damaged = true
	}
	return id
}

func (p *parser) declareParam(tok token, t declaredType) ir.LocalID {
	if n := p.names[tok.val]; n.local != 0 {
		p.errorf(tok.pos, "two parameters are named '%s'", n.text)
		p.errors.Notef(p.proc.Locals[n.local-1].Pos, "the first is here")
		p.names[tok.val].local = 0
	}
	return p.declareLocal(tok, t)
}

// nameExpr is the value of a local or the address of a symbol.
func (p *parser) nameExpr(tok token, use nameUse) ir.ExprID {
	if local := p.names[tok.val].local - 1; local >= 0 && use == asValue {
		if t := p.proc.Locals[local].Type; t != ir.Void {
			return p.addExpr(ir.ExprLocal, t, tok.pos, ir.ExprID(local), 0)
		}
	}
	id := p.symbolExpr(0, tok.pos)
	p.references = grow.Append(p.references, reference{id, uint32(tok.val), use})
	return id
}

func (p *parser) symbolExpr(id ir.SymbolID, pos ir.Pos) ir.ExprID {
	return p.addExpr(ir.ExprSymbol, ir.I64, pos, ir.ExprID(id), 0)
}

// resolveReferences settles those from the given index on.
func (p *parser) resolveReferences(first int) {
	for _, ref := range p.references[first:] {
		e, n := &p.proc.Exprs[ref.expr], &p.names[ref.name]
		switch {
		case n.local == 0:
			if n.symbol == 0 && spelling.LikeRegister(n.text) {
				p.errorf(e.Pos, "there is no register %s", n.text)
			}
			e.Args[0] = ir.ExprID(p.symbol(n, e.Pos))
		case ref.use == asGlobal, ref.use == asCFunction && p.isCFunction(n):
			e.Args[0] = ir.ExprID(p.symbol(n, e.Pos))
		case ref.use == asAddress:
			p.errorf(e.Pos, "the local '%s' has no address; 'reserve' gives memory on the stack", n.text)
			fallthrough
		default:
			e.Kind, e.Type, e.Args[0] = ir.ExprLocal, p.proc.Locals[n.local-1].Type, ir.ExprID(n.local-1)
		}
	}
	p.references = p.references[:first]
}

// isCFunction decides a C call of a name that a local has too. GHC never calls through the local, so
// its programs may say `ccall free(free)`: the function wins wherever one is known.
func (p *parser) isCFunction(n *name) bool {
	if t := p.proc.Locals[n.local-1].Type; t.Plain() != ir.I64 || p.config.GHC {
		return true
	}
	p.leaveToMainParser()
	return p.imported[n.text] || p.config.InLibrary == nil || p.config.InLibrary(n.text)
}

func (p *parser) newLabel(pos ir.Pos) ir.LabelID {
	grow.Extend(&p.proc.Labels).Pos = pos
	grow.Extend(&p.labels)
	return ir.LabelID(len(p.labels) - 1)
}

func (p *parser) namedLabel(tok token) ir.LabelID {
	n := &p.names[tok.val]
	if n.label == 0 {
		id := p.newLabel(tok.pos)
		p.proc.Labels[id].Name, p.labels[id].name, n.label = n.text, uint32(tok.val), int32(id)+1
	}
	return ir.LabelID(n.label - 1)
}

func (p *parser) placeLabel(id ir.LabelID, pos ir.Pos) {
	label := &p.proc.Labels[id]
	if p.labels[id].placed {
		p.errorf(pos, "the label '%s' is defined twice", label.Name)
		p.errors.Notef(label.Pos, "the first definition is here")
		return
	}
	p.labels[id].placed, label.Pos = true, pos
	p.emit(ir.StmtLabel, pos, int32(id), 0)
}

func (p *parser) reportMissingNames() {
	for _, local := range p.proc.Locals {
		if local.Type != ir.Void {
			continue
		}
		if p.refused[local.Name] {
			p.damaged = true
			continue
		}
		if spelling.LikeRegister(local.Name) {
			p.errorf(local.Pos, "there is no register %s", local.Name)
			continue
		}
		if namesVectorRegisters(local.Name) {
			p.errorf(local.Pos, noVectorRegisters, local.Name)
			continue
		}
		if symbol := p.lookup(local.Name).symbol; symbol != 0 && p.module.Symbols[symbol].Kind == ir.DataSymbol {
			p.errorf(local.Pos, "'%s' is an address, not a variable; to store there, write W_[%[1]s] = ...", local.Name)
			continue
		}
		p.errorf(local.Pos, "'%s' is assigned but not declared%s", local.Name, p.didYouMean(local.Name, func(n *name) bool {
			return n.local != 0 && p.proc.Locals[n.local-1].Type != ir.Void
		}))
	}
	for id, use := range p.labels {
		if label := &p.proc.Labels[id]; !use.placed {
			p.errorf(label.Pos, "there is no label '%s' in this procedure%s", label.Name, p.didYouMean(label.Name, func(n *name) bool {
				return n.label != 0 && p.labels[n.label-1].placed
			}))
		}
	}
}

// resetProc forgets the locals and labels, and empties the scratch space.
func (p *parser) resetProc() {
	for _, id := range p.localNames {
		p.names[id].local = 0
	}
	for _, use := range p.labels {
		p.names[use.name].label = 0
	}
	old := &p.proc
	p.proc = ir.Proc{
		Locals: old.Locals[:0], Labels: old.Labels[:0], Exprs: append(old.Exprs[:0], ir.Expr{}), Stmts: old.Stmts[:0],
		Calls: old.Calls[:0], Switches: old.Switches[:0],
	}
	p.localNames, p.labels, p.references = p.localNames[:0], p.labels[:0], p.references[:0]
	p.signedLoad, p.procName = signedLoad{}, ""
}
