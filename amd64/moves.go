package amd64

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

func (b *backend) Move(dst, src abi.Reg) { b.move(8, dst, src) }

// move copies a register, unless it is in place. It keeps the flags.
func (b *backend) move(size uint8, dst, src abi.Reg) {
	switch {
	case dst == src:
	case classOf(dst) == abi.Float:
		b.MoveVector(dst, src, xmmSize)
	default:
		b.op2(mov, size, dst, src)
	}
}

// transport gives the instruction that moves a register of a class to or from memory.
var transport = [abi.NumClasses]mnemonic{abi.Int: mov, abi.Float: fmov}

func (b *backend) Load(dst abi.Reg, from mach.Address) {
	b.op2(transport[classOf(dst)], 8, dst, b.at(from))
}

func (b *backend) Store(to mach.Address, src abi.Reg) {
	b.op2(transport[classOf(src)], 8, b.at(to), src)
}

func (b *backend) zero(r abi.Reg) {
	if classOf(r) == abi.Float {
		b.op2(xorps, 8, r, r)
	} else {
		b.op2(xor, 4, r, r)
	}
}

func (b *backend) Const(dst abi.Reg, t ir.Type, bits uint64) {
	switch k := int64(bits); {
	case k == 0:
		b.zero(dst)
	case classOf(dst) == abi.Float:
		b.op2(fmov, mach.Size(t), dst, b.pooled(bits))
	case bits <= math.MaxUint32:
		b.op2(mov, 4, dst, b.imm(signed(k, 4)))
	case fits32(k):
		b.op2(mov, 8, dst, b.imm(k))
	default:
		b.op2(movabs, 8, dst, b.imm(k))
	}
}

func (b *backend) ConstKeepingFlags(dst abi.Reg, t ir.Type, bits uint64) {
	if bits == 0 && classOf(dst) == abi.Int {
		b.op2(mov, 4, dst, b.imm(0))
	} else {
		b.Const(dst, t, bits)
	}
}

// pooled makes a constant the memory operand of the next instruction. It fills 16 aligned bytes with zeros.
func (b *backend) pooled(bits uint64) abi.Reg {
	return b.at(mach.At(labelBase, int32(b.buf.Constant(bits, 0))))
}

func (b *backend) LoadAddress(dst abi.Reg, of mach.Address) {
	if of.Symbol != 0 && b.buf.Indirect[of.Symbol] {
		b.Load(dst, mach.Address{Base: gotBase, Index: none, Symbol: of.Symbol})
		of = mach.At(dst, of.Disp)
	} else if of.Symbol != 0 && !mach.NearSymbol(int64(of.Disp)) {
		b.LoadAddress(dst, mach.SymbolAt(of.Symbol, 0))
		of = mach.At(dst, of.Disp)
	}
	if of.Symbol == 0 && of.Index == none && of.Disp == 0 {
		b.Move(dst, of.Base)
	} else {
		b.op2(lea, 8, dst, b.at(of))
	}
}

func (b *backend) LabelAddress(dst abi.Reg, l code.Label) {
	b.op2(lea, 8, dst, b.at(mach.At(labelBase, int32(l))))
}
