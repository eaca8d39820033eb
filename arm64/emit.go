package arm64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

func (b *backend) Emit(in *mach.Placed) {
	if !in.Follows {
		b.flags = flagState{}
	}
	var r [4]abi.Reg
	for n, operand := range in.Operands[:min(len(in.Operands), len(r))] {
		r[n] = operand.Reg
	}
	i := inst{op: mnemonic(in.Op.Mnemonic()), size: in.Size, d: r[0], n: r[1], m: r[2], a: r[3], imm: in.Imm, mod: in.Cond}
	switch f := form(in.Op.Form()); f {
	case formPlain:
		if i.op == addImm || i.op == subImm {
			b.putSum(i)
		} else {
			b.put(i)
		}
	case formVector:
		b.emitVector(i)
	case formFromM:
		i.n, i.m = 0, i.n
		b.put(i)
	case formAccess:
		if in.Registers() == 0 {
			i.d = zr
		}
		b.access(i.op, i.size, i.d, in.Memory)
	case formDivide:
		b.trapIfZero(i.size, i.m)
		b.put(i)
	case formPrefetch:
		b.put(inst{op: prfm, size: 8, d: abi.Reg(in.Imm), n: r[0]})
	case formCAS:
		b.Move(r[0], r[2])
		b.put(inst{op: cas, size: i.size, m: r[0], n: r[1], d: r[3], mod: i.mod})
	case formLoop, formCASLoop:
		b.exclusiveLoop(i)
	case formSet:
		b.compare(in, 1)
		b.put(inst{op: cset, size: 4, d: r[0], mod: uint8(conditionIn(in))})
	default:
		b.choose(in, f)
	}
}

func (b *backend) trapIfZero(size uint8, r abi.Reg) {
	zero := b.buf.NewLabel()
	b.branchIfZero(equal, size, r, zero)
	b.buf.Later(func() {
		b.buf.Bind(zero)
		b.buf.MarkTrap(ir.TrapDivideByZero)
		b.Trap()
	})
}

// exclusiveLoop does what an atomic instruction of ARMv8.1 would. The mnemonic of i combines the
// old value with m, or is swp or cas.
func (b *backend) exclusiveLoop(i inst) {
	load, store := ldxr, stxr
	if i.mod&acquire != 0 {
		load = ldaxr
	}
	if i.mod&release != 0 {
		store = stlxr
	}
	retry, done, value, width := b.buf.NewLabel(), b.buf.NewLabel(), i.m, max(i.size, 4)
	b.buf.Bind(retry)
	b.put(inst{op: load, size: i.size, d: i.d, n: i.n})
	switch i.op {
	case swp:
	case cas:
		b.put(inst{op: cmpExt, size: width, n: i.d, m: i.m, mod: unsignedExtension + uint8(i.logSize())})
		b.branchIf(notEqual, done)
		value, b.flags = i.a, flagState{}
	default:
		b.put(inst{op: i.op, size: width, d: valueTemp, n: i.d, m: i.m})
		value = valueTemp
	}
	b.put(inst{op: store, size: i.size, d: value, n: i.n, m: addressTemp})
	b.branchIfZero(notEqual, 4, addressTemp, retry)
	if i.op == cas {
		b.buf.Bind(done)
	}
}

// flagState is the comparison that the flags describe. The zero value says nothing.
type flagState struct {
	op        mnemonic
	size, mod uint8
	x, y      mach.VReg
	imm       int64
}

// compare sets the flags from the operands that start at first.
func (b *backend) compare(in *mach.Placed, first int) {
	i := inst{op: mnemonic(in.Op.Mnemonic()), size: in.Size, n: in.Reg(first), imm: in.Imm, mod: in.Cond >> 4}
	wanted := flagState{op: i.op, size: i.size, mod: i.mod, x: in.Operands[first].V, imm: i.imm}
	if first+1 < len(in.Operands) {
		i.m, wanted.y = in.Reg(first+1), in.Operands[first+1].V
	}
	if !in.Follows || b.flags != wanted {
		b.put(i)
	}
	b.flags = wanted
}

func (b *backend) choose(in *mach.Placed, f form) {
	i := inst{op: choiceMnemonics[f&choiceKind], size: 4, d: in.Reg(0), n: zr, m: zr, mod: uint8(conditionIn(in))}
	if f&choiceWide != 0 {
		i.size = 8
	}
	if i.d >= v0 {
		i.op = fcsel
	}
	next := 1
	if f&choiceZeroX == 0 {
		i.n, next = in.Reg(next), next+1
	}
	if f&choiceZeroY == 0 {
		i.m, next = in.Reg(next), next+1
	}
	b.compare(in, next)
	b.put(i)
}
