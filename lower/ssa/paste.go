package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// These copy a whole procedure. Save keeps it for later, Restore goes on from what was saved, and Paste
// puts a saved procedure among the blocks of another, for the inliner to join up.

// Copier holds scratch space.
type Copier struct {
	values []ID // by value of the original: its copy
}

// Save returns a compact copy of f, which must be analysed and have no Copy values. Its blocks are numbered
// in order, and its values are only those in use. Nothing may change it, so goroutines can share it.
func (c *Copier) Save(f *Func) *Func {
	saved := &Func{
		Module: f.Module, Proc: f.Proc, Registers: f.Registers, Allocatable: f.Allocatable, Frame: f.Frame,
		Globals: f.Globals, PollHandler: f.PollHandler, Program: f.Program, Remarks: f.Remarks.clone(),
		Vectors: slices.Clone(f.Vectors), Tables: slices.Clone(f.Tables), Loops: slices.Clone(f.Loops),
	}
	saved.Frame.Reserves = slices.Clone(f.Frame.Reserves)
	count := c.number(f)
	saved.Values = make([]Value, count.values)
	saved.Values[0].Block = NoBlock
	saved.Blocks = make([]Block, len(f.Order))
	saved.Calls = make([]CallSite, 0, count.calls)
	saved.lists = make([]ID, 0, count.operands)
	c.saveValues(f, saved, count)
	c.saveBlocks(f, saved, count)
	c.saveNamings(f, saved)
	return saved
}

// census is how much storage a procedure needs.
type census struct{ values, listed, calls, ports, operands, edges int }

// number gives each value that is listed in a block its new name, and then each constant in use.
func (c *Copier) number(f *Func) (count census) {
	c.values = grow.Cleared(c.values, len(f.Values))
	next := ID(1)
	for _, id := range f.Order {
		b := &f.Blocks[id]
		count.edges += len(b.Preds) + len(b.Succs)
		for _, list := range [...][]ID{b.Phis, b.Code} {
			for _, value := range list {
				c.values[value] = next
				next++
			}
		}
	}
	count.listed = int(next) - 1
	use := func(id ID) {
		if id != 0 && c.values[id] == 0 {
			c.values[id] = next
			next++
		}
	}
	for _, id := range f.Order {
		b := &f.Blocks[id]
		use(b.Control)
		for _, list := range [...][]ID{b.Phis, b.Code} {
			for _, value := range list {
				v := &f.Values[value]
				args := f.Args(v)
				for _, arg := range args {
					use(arg)
				}
				if v.HasList() {
					count.operands += len(args)
				}
				if v.HasCallSite() {
					site := &f.Calls[v.Aux]
					use(site.Word)
					count.calls++
					count.ports += len(site.Ports) + len(site.Results)
				}
			}
		}
	}
	count.values = int(next)
	return count
}

// carve copies a list into the spare capacity of a shared array.
func carve[T any](array *[]T, list []T) []T {
	start := len(*array)
	*array = append(*array, list...)
	return slices.Clip((*array)[start:])
}

func (c *Copier) saveValues(f, saved *Func, count census) {
	ports := make([]abi.Port, 0, count.ports)
	for id, twin := range c.values {
		if twin == 0 {
			continue
		}
		original, v := &f.Values[id], &saved.Values[twin]
		*v = *original
		if v.IsConstant() {
			continue
		}
		v.Block = BlockID(f.Blocks[v.Block].Index)
		c.copyOperands(saved, v, f.Args(original))
		if v.HasCallSite() {
			site := f.Calls[v.Aux]
			site.Ports, site.Results = carve(&ports, site.Ports), carve(&ports, site.Results)
			site.Word = c.values[site.Word]
			v.Aux = int64(len(saved.Calls))
			saved.Calls = append(saved.Calls, site)
		}
	}
}

func (c *Copier) copyOperands(f *Func, v *Value, originals []ID) {
	args := v.Args[:]
	if v.HasList() {
		args = f.NewList(v, len(originals))
	}
	for i, arg := range originals {
		args[i] = c.values[arg]
	}
}

func (c *Copier) saveBlocks(f, saved *Func, count census) {
	listed := make([]ID, 0, count.listed)
	edges := make([]BlockID, 0, count.edges+len(f.Order))
	saveValues := func(list []ID) []ID {
		own := carve(&listed, list)
		for i, id := range own {
			own[i] = c.values[id]
		}
		return own
	}
	saveBlocks := func(list []BlockID) []BlockID {
		own := carve(&edges, list)
		for i, id := range own {
			own[i] = BlockID(f.Blocks[id].Index)
		}
		return own
	}
	for i, id := range f.Order {
		b := &saved.Blocks[i]
		*b = f.Blocks[id]
		b.Phis, b.Code, b.Control = saveValues(b.Phis), saveValues(b.Code), c.values[b.Control]
		b.Preds, b.Succs = saveBlocks(b.Preds), saveBlocks(b.Succs)
		if i > 0 {
			b.Idom = BlockID(f.Blocks[b.Idom].Index)
		}
	}
	saved.Order = saveBlocks(f.Order)
	for i := range saved.Loops {
		saved.Loops[i].Header = BlockID(f.Blocks[saved.Loops[i].Header].Index)
	}
}

// EachSymbol visits the symbols that a saved procedure names.
func (f *Func) EachSymbol(visit func(ir.SymbolID)) {
	for id := len(f.Values) - 1; f.Values[id].IsConstant(); id-- {
		if v := &f.Values[id]; v.Op == Symbol {
			visit(v.Symbol())
		}
	}
}

// Restore makes f what a saved procedure was, analysis included.
func (c *Copier) Restore(f, saved *Func) {
	f.Reset(saved.Module, saved.Proc, saved.Registers)
	f.Allocatable, f.Frame, f.Program = saved.Allocatable, saved.Frame, saved.Program
	f.Globals, f.PollHandler, f.Remarks = saved.Globals, saved.PollHandler, saved.Remarks.clone()
	f.Frame.Reserves = slices.Clone(saved.Frame.Reserves)
	c.Paste(f, saved)
	f.Order = append(f.Order[:0], saved.Order...)
	f.Loops = append(f.Loops[:0], saved.Loops...)
	f.EstimateFrequencies()
}

// Paste adds the blocks of a saved procedure to f, in order, and returns the first. No edge leads to it
// yet. The copies keep their statements, their offsets from Sp and their Entry.
func (c *Copier) Paste(f, saved *Func) (entry BlockID) {
	entry = BlockID(len(f.Blocks))
	first := len(f.Values)
	c.values = grow.Cleared(c.values, len(saved.Values))
	listed := 1
	for listed < len(saved.Values) && !saved.Values[listed].IsConstant() {
		c.values[listed] = ID(first + listed - 1)
		listed++
	}
	f.Values = append(f.Values, saved.Values[1:listed]...)
	for id := listed; id < len(saved.Values); id++ {
		c.values[id] = f.constantLike(saved, &saved.Values[id])
	}
	for id := 1; id < listed; id++ {
		v := &f.Values[c.values[id]]
		v.Block += entry
		c.copyOperands(f, v, saved.Args(&saved.Values[id]))
		switch {
		case v.HasCallSite():
			v.Aux = f.AddCall(&saved.Calls[v.Aux])
			f.Calls[v.Aux].Word = c.values[f.Calls[v.Aux].Word]
		case v.Op == TableAddress:
			f.Tables = append(f.Tables, saved.Tables[v.Aux])
			v.Aux = int64(len(f.Tables) - 1)
		}
	}
	for i := range saved.Blocks {
		c.pasteBlock(f, &saved.Blocks[i], entry)
	}
	c.pasteNamings(f, saved)
	return entry
}

func (f *Func) constantLike(saved *Func, v *Value) ID {
	if v.Op == VectorConst {
		return f.VectorConst(v.Type.Size(), saved.Vectors[v.Aux])
	}
	return f.intern(v.Type, v.Symbol(), v.Aux)
}

func (c *Copier) pasteBlock(f *Func, from *Block, entry BlockID) {
	id := f.NewBlock()
	b := &f.Blocks[id]
	phis, code, preds, succs := b.Phis, b.Code, b.Preds, b.Succs
	*b = *from
	b.Control = c.values[from.Control]
	b.Phis, b.Code = c.appendCopies(phis, from.Phis), c.appendCopies(code, from.Code)
	b.Preds, b.Succs = appendShifted(preds, from.Preds, entry), appendShifted(succs, from.Succs, entry)
}

func (c *Copier) appendCopies(list, originals []ID) []ID {
	list = slices.Grow(list, len(originals))
	for _, id := range originals {
		list = append(list, c.values[id])
	}
	return list
}

func appendShifted(list, blocks []BlockID, by BlockID) []BlockID {
	for _, id := range blocks {
		list = append(list, id+by)
	}
	return list
}
