package stored

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

func (c *codec) view(v *object.View) {
	if c.version == 4 {
		list(c, &v.Locals, (*codec).fixedLocal)
		v.HasCopies = len(v.Locals) > 0
		return
	}
	list(c, &v.Locals, (*codec).local)
	list(c, &v.Blocks, func(c *codec, b *object.Block) {
		number(c, &b.Parent)
		number(c, &b.Inlined)
	})
	list(c, &v.BlockRuns, func(c *codec, r *object.BlockRun) {
		number(c, &r.Offset)
		number(c, &r.Block)
	})
	hasPrologue := v.PrologueEnd != 0
	c.flags(&v.HasCopies, &hasPrologue)
	if hasPrologue {
		number(c, &v.PrologueEnd)
	}
}

// fixedLocal reads one of format 4, which stays in one place.
func (c *codec) fixedLocal(l *object.Local) {
	place, onCStack := object.Place{End: math.MaxUint32}, false
	c.text(&l.Name)
	number(c, &l.Type)
	c.flags(&l.Param, &onCStack)
	number(c, &place.Where)
	if onCStack {
		place.Kind = object.OnCStack
	}
	l.Places = []object.Place{place}
}

func (c *codec) local(l *object.Local) {
	c.text(&l.Name)
	number(c, &l.Type)
	c.text(&l.SourceType)
	c.flags(&l.Param)
	number(c, &l.Block)
	list(c, &l.Places, func(c *codec, p *object.Place) {
		number(c, &p.Start)
		number(c, &p.End)
		number(c, &p.Kind)
		number(c, &p.Where)
	})
}

func (c *codec) sourceType(t *ir.SourceType) {
	c.text(&t.Name)
	number(c, &t.Kind)
	number(c, &t.Type)
	number(c, &t.Shift)
	list(c, &t.Fields, func(c *codec, field *ir.SourceField) {
		c.text(&field.Name)
		c.text(&field.Type)
		number(c, &field.At)
	})
}

func validView(p *object.Proc) bool {
	for i, b := range p.Blocks {
		if !within(b.Parent, i+1) || !within(b.Inlined, len(p.Inlined)+1) {
			return false
		}
	}
	isBadPlace := func(p object.Place) bool { return p.Kind == object.InRegister && !within(p.Where, 64) }
	for _, l := range p.Locals {
		if !l.Type.Valid() || !within(l.Block, len(p.Blocks)+1) || slices.ContainsFunc(l.Places, isBadPlace) {
			return false
		}
	}
	return !slices.ContainsFunc(p.BlockRuns, func(r object.BlockRun) bool { return !within(r.Block, len(p.Blocks)+1) })
}

func isBadSourceType(t ir.SourceType) bool {
	return t.Kind >= ir.NumSourceKinds || !t.Kind.HasFields() && !t.Type.Valid()
}
