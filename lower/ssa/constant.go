package ssa

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// Int returns the integer constant with the given bits.
func (f *Func) Int(bits uint64) ID { return f.Const(ir.I64, bits) }

// Const returns the constant with the given bits, which are cut to the width of t.
func (f *Func) Const(t ir.Type, bits uint64) ID {
	if t.IsVector() {
		return f.VectorConst(t.Size(), ir.VectorBits{bits})
	}
	bits &= t.Mask()
	if !t.IsFloat() {
		t = ir.I64
	}
	return f.intern(t, 0, int64(bits))
}

// SymbolPlus returns the constant address of a symbol plus an offset.
func (f *Func) SymbolPlus(symbol ir.SymbolID, offset int32) ID {
	return f.intern(ir.I64, symbol, int64(offset))
}

// ConstBits returns the bits of id if it is a Const.
func (f *Func) ConstBits(id ID) (uint64, bool) {
	v := &f.Values[id]
	return uint64(v.Aux), v.Op == Const
}

func (f *Func) intern(t ir.Type, symbol ir.SymbolID, aux int64) ID {
	slot := f.constantSlot(t, symbol, aux)
	if *slot != 0 {
		return *slot
	}
	id, v := ID(len(f.Values)), grow.Extend(&f.Values)
	v.Op, v.Type, v.Block, v.Stmt, v.Aux = Const, t, NoBlock, NoStmt, aux
	if symbol != 0 {
		v.Op, v.Args[2] = Symbol, ID(symbol)
	}
	*slot = id
	f.interned++
	if 2*f.interned > len(f.constants) {
		f.growConstants()
	}
	return id
}

func (f *Func) constantSlot(t ir.Type, symbol ir.SymbolID, aux int64) *ID {
	hash := (uint64(aux) ^ uint64(aux)>>29 + uint64(symbol)<<20) * 0x9e3779b97f4a7c15 >> 32
	for mask := uint64(len(f.constants) - 1); ; hash++ {
		slot := &f.constants[hash&mask]
		if v := &f.Values[*slot]; *slot == 0 || v.Aux == aux && v.Type == t && v.Symbol() == symbol {
			return slot
		}
	}
}

func (f *Func) growConstants() {
	old := f.constants
	f.constants = make([]ID, 4*len(old))
	for _, id := range old {
		if v := &f.Values[id]; id != 0 {
			*f.constantSlot(v.Type, v.Symbol(), v.Aux) = id
		}
	}
}
