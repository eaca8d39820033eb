package arm64

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

func (b *backend) Move(dst, src abi.Reg) {
	switch {
	case dst == src:
	case dst >= v0:
		b.put(inst{op: fmov, size: 8, d: dst, n: src})
	case dst == sp || src == sp:
		b.put(inst{op: addImm, size: 8, d: dst, n: src})
	default:
		b.put(inst{op: mov, size: 8, d: dst, m: src})
	}
}

// These give the instruction that moves a register of a class from or to memory.
var (
	loadOf  = [abi.NumClasses]mnemonic{abi.Int: ldr, abi.Float: fldr}
	storeOf = [abi.NumClasses]mnemonic{abi.Int: str, abi.Float: fstr}
)

func (b *backend) Load(dst abi.Reg, from mach.Address) {
	if dst == sp {
		b.Load(valueTemp, from)
		b.Move(sp, valueTemp)
		return
	}
	b.access(loadOf[classOf(dst)], 8, dst, from)
}

func (b *backend) Store(to mach.Address, src abi.Reg) {
	if src == sp {
		b.Move(valueTemp, sp)
		src = valueTemp
	}
	b.access(storeOf[classOf(src)], 8, src, to)
}

// access loads or stores r at any address. An index is scaled by 1 or by size, and has no offset.
// A symbol is in this object, and with its offset is a multiple of size.
func (b *backend) access(op mnemonic, size uint8, r abi.Reg, a mach.Address) {
	i := inst{op: op, size: size, d: r, n: a.Base, imm: int64(a.Disp)}
	switch low := i.imm & 0xfff; {
	case a.Index != abi.NoReg:
		i.op, i.m, i.mod, i.imm = op.in(indexedMode), a.Index, min(a.Scale-1, 1), int64(a.Extension)
	case a.Symbol != 0:
		b.put(inst{op: adrp, size: 8, d: addressTemp, reloc: relocPage, symbol: a.Symbol, imm: i.imm})
		i.n, i.symbol, i.reloc = addressTemp, a.Symbol, accessRelocs[i.logSize()]
	case b.pair(i):
		return
	case isScaledOffset(i.imm, size):
	case isUnscaledOffset(i.imm):
		i.op = op.in(unscaledMode)
	case isScaledOffset(low, size) && isAddend(abs(i.imm-low)):
		b.addConstant(addressTemp, a.Base, i.imm-low)
		i.n, i.imm = addressTemp, low
	default:
		b.integer(addressTemp, uint64(i.imm))
		i.op, i.m, i.imm = op.in(indexedMode), addressTemp, 0
	}
	b.put(i)
}

func abs(k int64) int64 { return max(k, -k) }

// addConstant takes sp for either register.
func (b *backend) addConstant(dst, src abi.Reg, k int64) {
	op := add
	if k < 0 {
		op, k = sub, -k
	}
	if k >= 1<<24 {
		b.integer(addressTemp, uint64(k))
		b.put(inst{op: withExtension[op], size: 8, d: dst, n: src, m: addressTemp, mod: unsignedExtension + 3})
		return
	}
	for _, part := range [...]int64{k &^ 0xfff, k & 0xfff} {
		if part != 0 {
			b.putSum(inst{op: withImm[op], size: 8, d: dst, n: src, imm: part})
			src = dst
		}
	}
	b.Move(dst, src)
}

func (b *backend) ConstKeepingFlags(dst abi.Reg, t ir.Type, bits uint64) { b.Const(dst, t, bits) }

func (b *backend) LoadAddress(dst abi.Reg, of mach.Address) {
	base, offset := dst, int64(of.Disp)
	switch {
	case of.Index != abi.NoReg:
		b.put(inst{op: addExt, size: 8, d: dst, n: of.Base, m: of.Index, mod: unsignedExtension + 3})
	case of.Symbol == 0:
		base = of.Base
	case b.buf.Indirect[of.Symbol]:
		b.loadFromGOT(dst, of.Symbol)
	default:
		var near int64
		if mach.NearSymbol(offset) {
			near, offset = offset, 0
		}
		b.symbolAddress(dst, of.Symbol, near)
	}
	b.addConstant(dst, base, offset)
}

func (b *backend) loadFromGOT(dst abi.Reg, symbol ir.SymbolID) {
	b.put(inst{op: adrp, size: 8, d: dst, reloc: relocGOTPage, symbol: symbol})
	b.put(inst{op: ldrLow, size: 8, d: dst, n: dst, reloc: relocGOTOffset, symbol: symbol})
}

func (b *backend) symbolAddress(dst abi.Reg, symbol ir.SymbolID, offset int64) {
	b.put(inst{op: adrp, size: 8, d: dst, reloc: relocPage, symbol: symbol, imm: offset})
	b.put(inst{op: addLow, size: 8, d: dst, n: dst, reloc: relocPageOffset, symbol: symbol, imm: offset})
}

func (b *backend) Const(dst abi.Reg, t ir.Type, bits uint64) {
	if dst < v0 {
		b.integer(dst, bits)
		return
	}
	double := bits
	if t == ir.F32 {
		double = math.Float64bits(float64(math.Float32frombits(uint32(bits))))
	}
	switch _, small := encodeFloat(double); {
	case bits == 0:
		b.put(inst{op: fzero, size: 8, d: dst})
	case small:
		b.put(inst{op: fmovImm, size: mach.Size(t), d: dst, imm: int64(double)})
	default:
		b.literal(dst, bits)
	}
}

// integer starts from all zeros, all ones or a bitmask, and sets the halfwords that differ, if they are few.
func (b *backend) integer(dst abi.Reg, k uint64) {
	const mostSteps = 2
	size, ones := uint8(8), uint64(math.MaxUint64)
	if k <= math.MaxUint32 {
		size, ones = 4, math.MaxUint32
	}
	start, first := uint64(0), movz
	if halfwordsIn(k^ones) < halfwordsIn(k) {
		start, first = ones, movn
	}
	cost := max(1, halfwordsIn(k^start))
	for _, mask := range [...]uint64{k, k&math.MaxUint32 | k<<32, k>>32 | k&^math.MaxUint32} {
		mask &= ones
		if cost > 1+halfwordsIn(k^mask) && isBitmask(int64(mask), size) {
			start, first, cost = mask, orrImm, 1+halfwordsIn(k^mask)
		}
	}
	if cost > mostSteps {
		b.literal(dst, k)
		return
	}
	if first == orrImm {
		b.put(inst{op: orrImm, size: size, d: dst, n: zr, imm: int64(start)})
		first = movk
	} else if k == start {
		b.put(inst{op: first, size: size, d: dst})
	}
	for shift := uint8(0); shift < 64; shift += 16 {
		if half := uint16(k >> shift); half != uint16(start>>shift) {
			if first == movn {
				half = ^half
			}
			b.put(inst{op: first, size: size, d: dst, imm: int64(half), mod: shift})
			first = movk
		}
	}
}

// halfwordsIn counts the halfwords of k that are not 0.
func halfwordsIn(k uint64) (n int) {
	for ; k != 0; k >>= 16 {
		if uint16(k) != 0 {
			n++
		}
	}
	return n
}
