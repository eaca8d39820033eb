package preempt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A sweep may also follow a cursor that lives in memory, as a parser's does.

// cell is a word at a place that the loop does not change.
type cell struct {
	base   ssa.ID
	offset int64
}

// cellOf returns the cell that a load or a store touches, or the zero one.
func (s *sweep) cellOf(access *ssa.Value) cell {
	if access.Op != ssa.Load && access.Op != ssa.Store || access.From != cmm.I64 || access.Base != ssa.NoBase {
		return cell{}
	}
	base, offset := s.splitConstant(access.Address())
	if !s.isFixed(base) {
		return cell{}
	}
	return cell{base, offset + access.Aux}
}

func (s *sweep) splitConstant(id ssa.ID) (rest ssa.ID, constant int64) {
	if v := &s.f.Values[id]; v.Op == cmm.Add && v.Type == cmm.I64 {
		if bits, ok := s.f.ConstBits(v.Args[1]); ok {
			return v.Args[0], int64(bits)
		}
	}
	return id, 0
}

// reads reports whether a value is what the cell held at some time in this trip.
func (s *sweep) reads(id ssa.ID, c cell) bool {
	v := &s.f.Values[id]
	return !s.isFixed(id) && v.Op == ssa.Load && s.cellOf(v) == c
}

// risingCell returns the cell that every trip adds a little to, if the loop stores nothing else.
func (s *sweep) risingCell() (c cell, rises bool) {
	f := s.f
	for _, b := range f.Order[s.loop.Start:s.loop.End] {
		for _, id := range f.Blocks[b].Code {
			v := &f.Values[id]
			if !v.HasEffect() || f.IsPoll(v) {
				continue
			}
			stored := s.cellOf(v)
			if stored == (cell{}) || c != (cell{}) && c != stored {
				return c, false
			}
			old, step := s.splitConstant(v.Args[0])
			if c = stored; !s.reads(old, c) || step <= 0 || step > longestStride {
				return c, false
			}
			rises = rises || f.Dominates(b, s.latch)
		}
	}
	return c, rises
}

// followsCursor reports whether an address is the value of a cell, alone or plus a fixed word.
func (s *sweep) followsCursor(address ssa.ID, c cell) bool {
	v := &s.f.Values[address]
	if v.Op != cmm.Add || v.Type != cmm.I64 {
		return s.reads(address, c)
	}
	operands := v.Args[:2]
	return slices.ContainsFunc(operands, s.isFixed) && slices.ContainsFunc(operands, func(id ssa.ID) bool { return s.reads(id, c) })
}
