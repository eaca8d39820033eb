// Package verify checks that a function in SSA form keeps the promises of package ssa: its edges
// agree, its analysis is fresh, definitions dominate uses, operands are of the right kinds, results
// follow their calls, and no pass has carried a derived address across a safepoint.
//
// It does not check that a pass has kept the function's meaning; the tests do that by running it.
package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Verifier checks one function after each of its passes.
type Verifier struct {
	f        *ssa.Func
	position []int32 // by value: its place in its block, from 1, or 0 if it is in none

	// The program itself may keep an address across a safepoint, as it can if the object is pinned.
	staleFromStart bool
}

// Begin checks a function as it was constructed.
func (c *Verifier) Begin(f *ssa.Func) error {
	c.f, c.staleFromStart = f, true
	err := c.Check()
	c.staleFromStart = err == nil && staleAddress(f) != 0
	return err
}

// Check checks the function that was given to Begin.
func (c *Verifier) Check() error {
	f := c.f
	if err := c.checkEdges(); err != nil {
		return err
	}
	c.position = grow.Cleared(c.position, len(f.Values))
	for _, check := range []func(ssa.BlockID) error{c.checkShape, c.checkListing, c.checkValues} {
		for _, id := range f.Order {
			if err := check(id); err != nil {
				return fmt.Errorf("b%d: %w", id, err)
			}
		}
	}
	if c.staleFromStart {
		return nil
	}
	if user := staleAddress(f); user != 0 {
		return fmt.Errorf("%s: the address was derived from a gcptr before a safepoint", f.Describe(user))
	}
	return nil
}

func (c *Verifier) checkEdges() error {
	f := c.f
	if f.Order[0] != 0 || len(f.Blocks[0].Preds) > 0 {
		return errors.New("the entry is not first, or has a predecessor")
	}
	var forward, backward []uint64
	for i, id := range f.Order {
		b := &f.Blocks[id]
		if b.Index != int32(i) || id != 0 && (len(b.Preds) == 0 || !f.Loops[b.Loop].Contains(b)) {
			return fmt.Errorf("b%d: the analysis is out of date", id)
		}
		for _, succ := range b.Succs {
			forward = append(forward, uint64(id)<<32|uint64(succ))
		}
		for _, pred := range b.Preds {
			backward = append(backward, uint64(pred)<<32|uint64(id))
			if !f.Dominates(b.Idom, pred) {
				return fmt.Errorf("b%d: its dominator does not dominate b%d", id, pred)
			}
		}
	}
	slices.Sort(forward)
	slices.Sort(backward)
	if !slices.Equal(forward, backward) {
		return errors.New("successors and predecessors disagree")
	}
	if len(slices.Compact(forward)) != len(backward) {
		return errors.New("a block has the same successor twice")
	}
	return nil
}

func leaves(v *ssa.Value) bool { return ssa.IsExit(v.Op) }

func (c *Verifier) checkShape(id ssa.BlockID) error {
	b := &c.f.Blocks[id]
	succs, controlled := len(b.Succs), b.Control != 0
	var ok bool
	switch b.Kind {
	case ssa.Goto:
		ok = succs == 1 && !controlled
	case ssa.If:
		ok = succs == 2 && controlled
	case ssa.Switch:
		ok = controlled && b.Table != nil && isValidTable(b.Table, int32(succs))
	case ssa.Exit:
		ok = succs == 0 && !controlled && len(b.Code) > 0 && leaves(&c.f.Values[b.Code[len(b.Code)-1]])
	}
	if !ok {
		return errors.New("it does not end as its kind says")
	}
	return nil
}

func isValidTable(t *ssa.Table, succs int32) bool {
	for i, c := range t.Cases {
		if c.Succ < 0 || c.Succ >= succs || i > 0 && c.Value <= t.Cases[i-1].Value {
			return false
		}
	}
	return t.Default < succs && t.Low <= t.High && (t.Shares == nil || len(t.Shares) == int(succs))
}

func (c *Verifier) checkListing(id ssa.BlockID) error {
	f := c.f
	b := &f.Blocks[id]
	for i, value := range slices.Concat(b.Phis, b.Code) {
		v, place := &f.Values[value], i-len(b.Phis)
		switch {
		case c.position[value] != 0 || v.Block != id:
			return fmt.Errorf("v%d is listed twice, or belongs to another block", value)
		case (v.Op == ssa.Phi) != (place < 0), v.Op == ir.Lobits, v.Op == ir.Zx,
			(v.Op == ssa.Entry) != (id == 0 && place == 0),
			leaves(v) && (b.Kind != ssa.Exit || place != len(b.Code)-1),
			v.Op == ssa.Result && !followsCall(f, b.Code[:place], v.Args[0]):
			return fmt.Errorf("%s: out of place", f.Describe(value))
		}
		c.position[value] = int32(i + 1)
	}
	return nil
}

func followsCall(f *ssa.Func, before []ssa.ID, call ssa.ID) bool {
	if len(before) == 0 {
		return false
	}
	last := before[len(before)-1]
	return last == call || f.Values[last].Op == ssa.Result && f.Values[last].Args[0] == call
}

const endOfBlock = 1 << 30

func (c *Verifier) checkValues(id ssa.BlockID) error {
	f := c.f
	b := &f.Blocks[id]
	for _, value := range slices.Concat(b.Phis, b.Code) {
		if err := c.checkValue(b, value); err != nil {
			return fmt.Errorf("%s: %w", f.Describe(value), err)
		}
	}
	if b.Control != 0 && (!c.reaches(b.Control, id, endOfBlock) || kindOf(f.Values[b.Control].Type) != word) {
		return fmt.Errorf("the branch cannot use %s", f.Name(b.Control))
	}
	return nil
}

func (c *Verifier) checkValue(b *ssa.Block, id ssa.ID) error {
	f := c.f
	v := &f.Values[id]
	args := f.Args(v)
	if len(args) != operandCount(f, b, v) {
		return errors.New("wrong number of operands")
	}
	if v.Type == ir.I8 || v.Type == ir.I16 || v.Type == ir.GCPtr && v.Op != ssa.Phi && v.Op != ssa.ToPtr {
		return errors.New("wrong type")
	}
	if (v.Op == ssa.Load || v.Op == ssa.Store) && v.Aux != int64(int32(v.Aux)) {
		return errors.New("the offset is too large")
	}
	for i, arg := range args {
		block, position := v.Block, c.position[id]
		if v.Op == ssa.Phi {
			block, position = b.Preds[i], endOfBlock
		}
		if !c.reaches(arg, block, position) {
			return fmt.Errorf("v%d does not dominate its use", arg)
		}
		if operand := &f.Values[arg]; kindOf(operand.Type) != operandKind(f, v, i) &&
			(operandKind(f, v, i) != pointer || v.Op == ssa.ToWord || !operand.IsConstant()) {
			return fmt.Errorf("operand %d is a %s", i, operand.Type)
		}
	}
	return nil
}

func (c *Verifier) reaches(id ssa.ID, block ssa.BlockID, position int32) bool {
	v := &c.f.Values[id]
	if v.Block == block {
		return c.position[id] != 0 && c.position[id] < position
	}
	return v.IsConstant() || c.position[id] != 0 && c.f.Dominates(v.Block, block)
}

func operandCount(f *ssa.Func, b *ssa.Block, v *ssa.Value) int {
	address := 1
	if v.Base != ssa.NoBase {
		address = 0
	}
	switch {
	case v.Op.IsLanguageOp():
		return v.Op.Arity()
	case v.Op == ssa.Phi:
		return len(b.Preds)
	case v.HasCallSite():
		return len(f.Calls[v.Aux].Ports)
	case v.Op == ssa.Load:
		return address
	case v.Op == ssa.Store:
		return address + 1
	}
	return len(f.Args(v))
}

// kind is as much of a type as an operation minds.
type kind uint8

const (
	nothing kind = iota
	word
	pointer
	float
)

func kindOf(t ir.Type) kind {
	switch {
	case t == ir.Void:
		return nothing
	case t == ir.GCPtr:
		return pointer
	case t.IsFloatOrVector():
		return float
	}
	return word
}

func operandKind(f *ssa.Func, v *ssa.Value, i int) kind {
	switch {
	case v.Op == ssa.Result:
		return nothing
	case v.Op == ssa.Lanes:
		if op, _ := v.LaneOp(); !op.TakesScalar(i) {
			return float
		}
	case v.IsMasked() && i > 0:
		return float
	case v.Op == ssa.ToWord:
		return pointer
	case v.Op == ssa.Call && f.Calls[v.Aux].Ports[i] == abi.KeepPort:
		return pointer
	case v.HasCallSite():
		port := f.Calls[v.Aux].Ports[i]
		if port.Class() == abi.Float || port.InMemory() && f.Values[f.Args(v)[i]].Type.IsFloatOrVector() {
			return float
		}
	case v.Op == ssa.Store && i == 0, v.Op.IsCondition(), v.Op.IsConversion():
		return kindOf(v.From)
	case v.Op == ssa.Phi, v.Op.IsLanguageOp() && (v.Op != ir.Select || i > 0):
		return kindOf(v.Type)
	}
	return word
}
