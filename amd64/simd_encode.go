package amd64

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// The widths of vector registers.
const (
	xmmSize = 16
	ymmSize = 32
)

// simdInst is a whole instruction, as it is recorded for a listing.
type simdInst struct {
	op          simd
	size, width uint8
	vex         bool
	operands    [4]abi.Reg // for the letters of its row; `memory` stands for the address
	address     mach.Address
	value       int64
}

// The bits of a REX prefix.
const (
	rexB byte = 1 << iota
	rexX
	rexR
	rexW
	rex = 0x40
)

func highBit(r abi.Reg, bit byte) byte {
	if r&8 == 0 || r > xmm0+15 {
		return 0
	}
	return bit
}

// appendVEX appends the prefix that stands for a legacy one, a REX prefix and the bytes that choose a map.
func appendVEX(out []byte, prefix, rexBits, opcodeMap byte, source abi.Reg, width uint8) []byte {
	last := ^byte(source&15)<<3&0x78 | width/ymmSize<<2 | byte(strings.IndexByte("\x00\x66\xf3\xf2", prefix))
	if opcodeMap == map0f && rexBits&(rexW|rexX|rexB) == 0 {
		return append(out, 0xc5, ^rexBits&rexR<<5|last)
	}
	return append(out, 0xc4, ^rexBits<<5|opcodeMap, rexBits&rexW<<4|last)
}

func (e *encoder) putSIMD(in *simdInst) {
	in.address, in.value = e.address, e.value
	if e.buf.Recording {
		e.buf.Record(new(*in))
	}
	o := in.op.opcode(in.size)
	reg, rm, source, last := abi.Reg(o/extension), none, abi.Reg(0), []byte(nil)
	for i, letter := range []byte(simdInstructions[in.op].operands) {
		switch letter {
		case 'r', 'R', 'x':
			reg = in.operands[i]
		case 'm', 'M', 'h':
			rm = in.operands[i]
		case 'v':
			source = in.operands[i]
		case 'b':
			last = []byte{byte(in.operands[i]) << 4}
		default:
			last = []byte{byte(in.value)}
		}
	}
	rexBits := byte(o/wide64&1)*rexW | highBit(reg, rexR) | highBit(rm, rexB)
	if rm == memory {
		rexBits |= highBit(in.address.Base, rexB) | highBit(in.address.Index, rexX)
	}
	out, start := e.buf.Bytes, len(e.buf.Bytes)
	prefix, opcodeMap, opcodeByte := o.split()
	if in.vex {
		out = appendVEX(out, prefix, rexBits, opcodeMap, source, in.width)
	} else {
		if in.op == crc32 && in.size == 2 {
			out = append(out, 0x66)
		}
		if prefix != 0 {
			out = append(out, prefix)
		}
		if readsNewByte := in.op == crc32 && in.size == 1 && rsp <= rm && rm <= rdi; rexBits != 0 || readsNewByte {
			out = append(out, rex|rexBits)
		}
		out = append(out, [...]string{map0f: "\x0f", map0f38: "\x0f\x38", map0f3a: "\x0f\x3a"}[opcodeMap]...)
	}
	out = appendModRM(append(out, opcodeByte), reg, rm, &in.address)
	e.buf.Bytes = append(out, last...)
	if rm != memory && in.op.isHarmless() {
		e.buf.Harmless += int32(len(e.buf.Bytes) - start)
	}
	if rm == memory && in.address.Base >= labelBase && in.address.Base != none {
		e.relocate(len(out) - 4)
	}
}

func appendModRM(out []byte, reg, rm abi.Reg, a *mach.Address) []byte {
	const direct, hasSIB, noBase, noIndex = 0xc0, 4, 5, 4
	modRM := byte(reg&low) << 3
	if rm != memory {
		return append(out, direct|modRM|byte(rm&low))
	}
	size, base := dispSize(a), byte(noBase)
	if a.Base <= r15 {
		modRM, base = modRM|min(size, 2)<<6, byte(a.Base&low)
	}
	switch {
	case a.Index != none:
		out = append(out, modRM|hasSIB, byte(bits.TrailingZeros8(a.Scale))<<6|byte(a.Index&low)<<3|base)
	case base == hasSIB || a.Base == none:
		out = append(out, modRM|hasSIB, noIndex<<3|base)
	default:
		out = append(out, modRM|base)
	}
	return binary.LittleEndian.AppendUint32(out, uint32(a.Disp))[:len(out)+int(size)]
}

// AppendGNU writes an instruction in AT&T syntax.
func (in *simdInst) AppendGNU(text []byte, names code.Names) []byte {
	about := &simdInstructions[in.op]
	if in.vex {
		text = append(text, 'v')
	}
	text = append(text, about.name...)
	if about.suffixes != "" {
		text = append(text, strings.Split(about.suffixes, " ")[bits.TrailingZeros8(in.size)]...)
	}
	plain, separator := inst{address: in.address, value: int64(byte(in.value))}, " "
	for i, letter := range slices.Backward([]byte(about.operands)) {
		if letter == 'v' && !in.vex {
			continue
		}
		text, separator = append(text, separator...), ", "
		switch r := in.operands[i]; {
		case letter == 'i':
			text = plain.appendOperand(text, immediate, 1, names)
		case letter == 'R' && (in.op != crc32 || in.size < 8):
			text = plain.appendOperand(text, r, 4, names)
		case r != memory && in.width == ymmSize && letter != 'x' && letter != 'h':
			text = strconv.AppendInt(append(text, "%ymm"...), int64(r-xmm0), 10)
		default:
			text = plain.appendOperand(text, r, in.size, names)
		}
	}
	return text
}

// simd encodes an instruction with an operand for each letter of its row.
func (b *backend) simd(i simd, size, width uint8, operands ...abi.Reg) {
	in := simdInst{op: i, size: size, width: width, vex: b.avx2 && !i.has(neverVEX)}
	o := in.operands[:copy(in.operands[:], operands)]
	if i.isTwoAddress() && !in.vex {
		if i.has(symmetric) && o[0] == o[2] {
			o[1], o[2] = o[2], o[1]
		}
		b.Move(o[0], o[1])
		o[1] = o[0]
	}
	b.putSIMD(&in)
}

// emitVector takes the registers of an instruction in order, and then its memory operand.
func (b *backend) emitVector(in *mach.Placed) {
	i := simd(in.Op.Mnemonic())
	operands := make([]abi.Reg, 0, 4)
	for n := range in.Registers() {
		operands = append(operands, in.Reg(n))
	}
	if in.HasMemory {
		operands = append(operands, memory)
	}
	switch {
	case i == movupsStore, i == pmaskmovStore, i == extracti128 && in.HasMemory:
		slices.Reverse(operands)
	case i == crc32:
		b.move(4, operands[0], operands[1])
		operands = slices.Delete(operands, 1, 2)
	case i.has(accumulates):
		b.MoveVector(operands[0], operands[1], int(in.Cond))
		operands = slices.Delete(operands, 1, 2)
	}
	b.simd(i, in.Size, in.Cond, operands...)
}

func (b *backend) MoveVector(dst, src abi.Reg, bytes int) {
	switch {
	case dst == src:
	case b.avx2 && highBit(src, rexB) > highBit(dst, rexB): // which has the shorter prefix
		b.simd(movapsBackwards, 8, uint8(bytes), dst, src)
	default:
		b.simd(movaps, 8, uint8(bytes), dst, src)
	}
}

func (b *backend) LoadVector(dst abi.Reg, from mach.Address, bytes int) {
	b.simd(movups, 8, uint8(bytes), dst, b.at(from))
}

func (b *backend) StoreVector(to mach.Address, src abi.Reg, bytes int) {
	b.simd(movupsStore, 8, uint8(bytes), b.at(to), src)
}

func (b *backend) ConstVector(dst abi.Reg, bits ir.VectorBits, bytes int) {
	if bits == (ir.VectorBits{}) {
		b.zero(dst)
	} else {
		b.LoadVector(dst, mach.At(labelBase, int32(b.buf.Constant(bits[:bytes/ir.WordSize]...))), bytes)
	}
}

// While the upper halves of the registers are in use, Intel's processors are slow at any instruction of SSE that has no
// VEX prefix. So in a procedure that uses them scalar floats get the prefix too, and no other code finds them in use.

func (b *backend) BeginProcedure(vectorBytes int) { b.scalarsHaveVEX = vectorBytes == ymmSize }

func (b *backend) EndWideVectors() { b.op0(vzeroupper) }

// giveVEX rewrites the instruction of SSE that has been appended from start on. It returns how much that has grown.
func (e *encoder) giveVEX(start int, m mnemonic, result abi.Reg) int {
	var old [16]byte
	length := copy(old[:], e.buf.Bytes[start:])
	rest := old[:length]
	prefix, rexBits, opcodeMap, source := byte(0), byte(0), byte(map0f), abi.Reg(0)
	if rest[0] != 0x0f && rest[0]&0xf0 != rex {
		prefix, rest = rest[0], rest[1:]
	}
	if rest[0] != 0x0f {
		rexBits, rest = rest[0]&^rex, rest[1:]
	}
	rest = rest[1:]
	if m == fround {
		opcodeMap, rest = map0f3a, rest[1:]
	}
	if m.readsResult() {
		source = result
	}
	e.buf.Bytes = append(appendVEX(e.buf.Bytes[:start], prefix, rexBits, opcodeMap, source, xmmSize), rest...)
	return len(e.buf.Bytes) - start - length
}

// isSSE reports whether m works on float registers, and has no VEX prefix of its own.
func (m mnemonic) isSSE() bool { return fmov <= m && m <= orps || fsqrt <= m && m <= cvttsd2si }

// readsResult reports whether the VEX form of such an instruction names its result again, as a source.
func (m mnemonic) readsResult() bool { return fadd <= m && m <= orps || m.has(merges) }
