package mach

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/ssa"
)

// VectorInst is a step of an ssa.VectorLoop with its registers. For VectorSpread, A is a scalar of
// either class; for VectorTotal, A may be destroyed.
type VectorInst struct {
	Op            ssa.VectorOp
	Lane, Element cmm.Type
	Dst, A, B     abi.Reg
	Scratch       [vectorScratch]abi.Reg
	Count         int64   // of a shift
	Memory        Address // with an unscaled index
}

const vectorScratch = 2

// selectVector lists the value's operands, an integer temporary for each offset, the vector
// registers, the scratch ones, and the result if there is one.
func (s *Selector) selectVector(id ssa.ID) {
	v := &s.F.Values[id]
	loop, in := s.F.Vectors[v.Aux], s.Emit(OpVector, 0).Imm(v.Aux)
	for _, arg := range s.F.Args(v) {
		in.Use(s.Passed(arg))
	}
	for range loop.Sizes {
		in.Temp(abi.Int)
	}
	for range loop.Registers + vectorScratch {
		in.Temp(abi.Float)
	}
	if v.Type != cmm.Void {
		in.Def(VReg(id))
	}
}

// EmitVector writes the loop of an OpVector with the given operands.
func EmitVector(b Backend, buf *code.Buffer, target *Target, loop *ssa.VectorLoop, operands []Operand) {
	temps := operands[slices.IndexFunc(operands, func(o Operand) bool { return o.Role == Temp }):]
	offsets, vectors := temps[:len(loop.Sizes)], temps[len(loop.Sizes):]
	scratch, result := vectors[loop.Registers:], vectors[loop.Registers+vectorScratch:]
	emit := func(step ssa.VectorStep, repeat int) {
		in := VectorInst{
			Op: step.Op, Lane: loop.Lane, Element: step.Element, Count: step.Aux,
			Dst: vectors[step.Dst].Reg, A: vectors[step.A].Reg, B: vectors[step.B].Reg,
			Scratch: [...]abi.Reg{scratch[0].Reg, scratch[1].Reg},
		}
		switch size := step.Element.Size(); step.Op {
		case ssa.VectorConst:
			in.Op, in.A = ssa.VectorSpread, offsets[0].Reg
			b.Const(in.A, cmm.I64, uint64(step.Aux))
		case ssa.VectorSpread:
			in.A = operands[step.Operand].Reg
		case ssa.VectorLoad, ssa.VectorStore:
			in.Memory = At(operands[step.Operand].Reg, int32(step.Aux)+int32(repeat*size*loop.Lanes()))
			in.Memory.Index, in.Memory.Scale = offsets[slices.Index(loop.Sizes, size)].Reg, 1
		case ssa.VectorTotal:
			in.Dst = result[0].Reg
		}
		b.Vector(&in)
	}

	for _, step := range loop.Setup {
		emit(step, 0)
	}
	for i, offset := range offsets {
		b.Move(offset.Reg, operands[i].Reg)
	}
	top := buf.NewLabel()
	buf.Align(target.ProcAlign, target.ProcAlign)
	buf.Bind(top)
	for repeat := range loop.Repeats {
		for _, step := range loop.Body {
			emit(step, repeat)
		}
	}
	for i, offset := range offsets {
		b.LoadAddress(offset.Reg, At(offset.Reg, int32(loop.Sizes[i]*loop.Lanes()*loop.Repeats)))
	}
	b.BranchConst(cmm.Ne, offsets[0].Reg, 0, abi.NoReg, top)
	if len(result) > 0 {
		emit(ssa.VectorStep{Op: ssa.VectorTotal, A: loop.Sum}, 0)
	}
}
