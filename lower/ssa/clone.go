package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
)

// Cloner duplicates blocks. Until repair has run, a use of a copied value means whichever of its
// versions was computed last. Only blocks that are older than the last repair may be copied.
type Cloner struct {
	values    []copiedValue
	blocks    []BlockID // by block: its copy in the region being copied, or 0
	originals []ID
	uses      []pendingUse
	updater   Updater

	unrepaired bool
}

type copiedValue struct {
	newest, older ID    // of an original, and of a copy: together they list the copies
	uses          int32 // a list in Cloner.uses, counted from 1
}

type pendingUse struct {
	user    ID // 0 for the control of the block
	operand int32
	block   BlockID
	next    int32
}

// CloneRegion copies blocks that are listed in order and are entered only at the first. The copy of
// that one, which it returns, has no predecessors. Edges to it, or out of the region, go where they
// went. If only is a block, the region is one block whose copy goes there alone.
func (c *Cloner) CloneRegion(f *Func, region []BlockID, only BlockID) BlockID {
	c.blocks, c.values = grow.Padded(c.blocks, len(f.Blocks)), grow.Padded(c.values, len(f.Values))
	c.unrepaired = true
	for _, id := range region {
		c.blocks[id] = f.NewBlock()
	}
	first := ID(len(f.Values))
	for _, id := range region {
		c.copyValues(f, id)
	}
	mapped := func(id ID) ID {
		if id < first && c.values[id].newest >= first {
			return c.values[id].newest
		}
		return id
	}
	for id := first; int(id) < len(f.Values); id++ {
		args := f.Args(&f.Values[id])
		for i, arg := range args {
			args[i] = mapped(arg)
		}
	}
	for _, id := range region {
		from, twin := &f.Blocks[id], c.blocks[id]
		b := &f.Blocks[twin]
		b.Kind, b.Bias, b.Control, b.Stmt, b.Table = from.Kind, from.Bias, mapped(from.Control), from.Stmt, from.Table
		b.Succs = append(b.Succs, from.Succs...)
		if only != NoBlock {
			b.MakeGoto(only)
		}
		for i, succ := range b.Succs {
			at, to := slices.Index(f.Blocks[succ].Preds, id), succ
			if succ != region[0] && c.blocks[succ] != 0 {
				to = c.blocks[succ]
			}
			b.Succs[i], f.Blocks[to].Preds = to, append(f.Blocks[to].Preds, twin)
			for j, phi := range f.Blocks[to].Phis {
				f.AppendArg(&f.Values[phi], mapped(f.Args(&f.Values[f.Blocks[succ].Phis[j]])[at]))
			}
		}
	}
	entry := c.blocks[region[0]]
	for _, id := range region {
		c.blocks[id] = 0
	}
	return entry
}

func (c *Cloner) copyValues(f *Func, id BlockID) {
	from, twin := &f.Blocks[id], c.blocks[id]
	for _, phi := range from.Phis {
		c.Register(phi, f.NewPhi(twin, f.Values[phi].Type))
	}
	for _, value := range from.Code {
		v := f.Values[value]
		if args := f.Args(&v); v.HasCallSite() {
			copy(f.NewList(&v, len(args)), args)
		}
		if v.HasCallSite() {
			v.Aux = f.CopyCall(v.Aux)
		}
		c.Register(value, f.Append(twin, v))
	}
}

// Register makes a new value count as a copy of another.
func (c *Cloner) Register(original, twin ID) {
	c.values = grow.Padded(c.values, int(twin)+1)
	info := &c.values[original]
	if info.newest == 0 {
		c.originals = append(c.originals, original)
	}
	c.values[twin].older, info.newest = info.newest, twin
	c.unrepaired = true
}

// HasCloned reports whether a value has a copy that awaits repair.
func (c *Cloner) HasCloned(id ID) bool {
	return int(id) < len(c.values) && c.values[id].newest != 0
}

// Repair analyses f, and gives each use of a copied value the version that reaches it.
func (c *Cloner) Repair(f *Func) {
	f.Analyze()
	c.updater.Begin(f)
	c.values = grow.Padded(c.values, len(f.Values))
	c.findUses(f)
	names := c.takeNamings(f)
	for _, id := range c.originals {
		isNamed := len(names.namings[id]) > 0
		if c.values[id].uses != 0 || isNamed {
			c.repairValue(f, id)
		}
		if isNamed {
			names.rename(id, &c.updater)
		}
	}
	c.originals, c.values, c.blocks, c.unrepaired = c.originals[:0], c.values[:0], c.blocks[:0], false
}

func (c *Cloner) findUses(f *Func) {
	c.uses = c.uses[:0]
	note := func(value, user ID, operand int, block BlockID) {
		if info := &c.values[value]; info.newest != 0 && f.Values[value].Block != block {
			c.uses = append(c.uses, pendingUse{user, int32(operand), block, info.uses})
			info.uses = int32(len(c.uses))
		}
	}
	for _, id := range f.Order {
		b := &f.Blocks[id]
		for _, phi := range b.Phis {
			for i, arg := range f.Args(&f.Values[phi]) {
				note(arg, phi, i, b.Preds[i])
			}
		}
		for _, value := range b.Code {
			for i, arg := range f.Args(&f.Values[value]) {
				note(arg, value, i, id)
			}
		}
		note(b.Control, 0, 0, id)
	}
}

func (c *Cloner) repairValue(f *Func, id ID) {
	u := &c.updater
	u.NewVariable(PhiType(f.Values[id].Type))
	define := func(version ID) {
		if in := f.Values[version].Block; f.Blocks[in].Index >= 0 {
			u.Define(in, version)
		}
	}
	define(id)
	for twin := c.values[id].newest; twin != 0; twin = c.values[twin].older {
		define(twin)
	}
	for at := c.values[id].uses; at != 0; at = c.uses[at-1].next {
		use := c.uses[at-1]
		if version := u.AtExit(use.block); use.user == 0 {
			f.Blocks[use.block].Control = version
		} else {
			f.Args(&f.Values[use.user])[use.operand] = version
		}
	}
	u.FinishVariable()
}

// NeedsRepair reports whether anything has been copied since the last repair.
func (c *Cloner) NeedsRepair() bool { return c.unrepaired }
