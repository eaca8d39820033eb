package arm64

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// laneInstruction is an Advanced SIMD instruction on whole registers. golang-asm lacks most of them.
type laneInstruction struct {
	name   string
	opcode uint32
}

var (
	integerLanes = [ssa.VectorConst]laneInstruction{
		ssa.VectorAdd: {"add", 0x4e208400}, ssa.VectorSub: {"sub", 0x6e208400}, ssa.VectorMul: {"mul", 0x4e209c00},
		ssa.VectorAnd: {"and", 0x4e201c00}, ssa.VectorOr: {"orr", 0x4ea01c00}, ssa.VectorXor: {"eor", 0x6e201c00},
		ssa.VectorEqual: {"cmeq", 0x6e208c00}, ssa.VectorGreater: {"cmgt", 0x4e203400},
		ssa.VectorMin: {"smin", 0x4e206c00}, ssa.VectorMax: {"smax", 0x4e206400},
		ssa.VectorShl: {"shl", 0x4f005400}, ssa.VectorShrL: {"ushr", 0x6f000400}, ssa.VectorShrA: {"sshr", 0x4f000400},
	}
	floatLanes = [ssa.VectorConst]laneInstruction{
		ssa.VectorAdd: {"fadd", 0x4e20d400}, ssa.VectorSub: {"fsub", 0x4ea0d400}, ssa.VectorMul: {"fmul", 0x6e20dc00},
		ssa.VectorDivide: {"fdiv", 0x6e20fc00}, ssa.VectorSqrt: {"fsqrt", 0x6ea1f800},
	}
	addPairs = laneInstruction{"addp", 0x4e20bc00}
)

func hasVector(op ssa.VectorOp, lane cmm.Type) bool {
	if lane.IsFloat() {
		return floatLanes[op].opcode != 0
	}
	return integerLanes[op].opcode != 0 && (lane != cmm.I64 || op != ssa.VectorMul && op != ssa.VectorMin && op != ssa.VectorMax)
}

// lanes is a register, or its low half, divided into elements of a size.
type lanes struct {
	r           abi.Reg
	size, bytes int
}

func whole(r abi.Reg, size int) lanes { return lanes{r, size, ssa.VectorSize} }
func half(r abi.Reg, size int) lanes  { return lanes{r, size, ssa.VectorSize / 2} }

func logOf(size int) uint32 { return uint32(bits.TrailingZeros(uint(size))) }

func (l lanes) String() string {
	return fmt.Sprintf("v%d.%d%c", l.r&31, l.bytes/l.size, "bhsd"[logOf(l.size)])
}

func (e *encoder) putVector(opcode uint32, d, n abi.Reg, format string, operands ...any) {
	if e.buf.Listing {
		e.buf.Listf(format, operands...)
	}
	e.buf.Bytes = binary.LittleEndian.AppendUint32(e.buf.Bytes, opcode|uint32(d&31)|uint32(n&31)<<5)
}

// putLanes writes d = n op m. The size field of a float instruction has one bit.
func (e *encoder) putLanes(i laneInstruction, lane cmm.Type, d, n, m abi.Reg) {
	size, field := lane.Size(), logOf(lane.Size())
	if lane.IsFloat() {
		field &= 1
	}
	e.putVector(i.opcode|field<<22|uint32(m&31)<<16, d, n, "%s %v, %v, %v", i.name,
		whole(d, size), whole(n, size), whole(m, size))
}

func (b *backend) Vector(in *mach.VectorInst) {
	d, n, size, width := in.Dst, in.A, in.Lane.Size(), int64(in.Lane.Bits())
	switch in.Op {
	case ssa.VectorSpread:
		if n.Class() == abi.Int {
			b.putVector(0x4e000c00|uint32(size)<<16, d, n, "dup %v, %s", whole(d, size), appendReg(nil, n, uint8(size)))
		} else {
			b.putVector(0x4e000400|uint32(size)<<16, d, n, "dup %v, v%d.%c[0]", whole(d, size), n&31, "sd"[size/8])
		}
	case ssa.VectorLoad:
		b.accessLanes(fldr, d, in)
		for from := in.Element.Size(); from < size; from *= 2 {
			b.putVector(0x2f00a400|uint32(8*from)<<16, d, d, "uxtl %v, %v", whole(d, 2*from), half(d, from))
		}
	case ssa.VectorStore:
		for d = in.Scratch[0]; size > in.Element.Size(); size, n = size/2, d {
			b.putVector(0x0e212800|logOf(size/2)<<22, d, n, "xtn %v, %v", half(d, size/2), whole(n, size))
		}
		b.accessLanes(fstr, n, in)
	case ssa.VectorTotal:
		for range cmm.WordSize / size {
			b.putLanes(addPairs, in.Lane, n, n, n)
		}
		b.put(inst{op: fmovToInt, size: 8, d: d, n: n})
	case ssa.VectorSqrt:
		b.putVector(floatLanes[in.Op].opcode|logOf(size)&1<<22, d, n, "fsqrt %v, %v", whole(d, size), whole(n, size))
	case ssa.VectorShl, ssa.VectorShrL, ssa.VectorShrA:
		i, field := integerLanes[in.Op], 2*width-in.Count
		if in.Op == ssa.VectorShl {
			field = width + in.Count
		}
		b.putVector(i.opcode|uint32(field)<<16, d, n, "%s %v, %v, #%d", i.name, whole(d, size), whole(n, size), in.Count)
	case ssa.VectorAnd, ssa.VectorOr, ssa.VectorXor:
		b.putLanes(integerLanes[in.Op], cmm.I8, d, n, in.B)
	default:
		if in.Lane.IsFloat() {
			b.putLanes(floatLanes[in.Op], in.Lane, d, n, in.B)
		} else {
			b.putLanes(integerLanes[in.Op], in.Lane, d, n, in.B)
		}
	}
}

// accessLanes loads or stores the elements of one vector, by fldr or fstr.
func (b *backend) accessLanes(op mnemonic, r abi.Reg, in *mach.VectorInst) {
	at := in.Memory
	if at.Disp != 0 {
		b.LoadAddress(valueTemp, mach.At(at.Base, at.Disp))
		at.Base, at.Disp = valueTemp, 0
	}
	if in.Element != in.Lane {
		b.access(op, uint8(ssa.VectorSize/in.Lane.Size()*in.Element.Size()), r, at)
		return
	}
	opcode := uint32(0x3ca06800)
	if op == fldr {
		opcode |= 1 << 22
	}
	b.putVector(opcode|uint32(at.Index)<<16, r, at.Base, "%s q%d, [x%d, x%d]", instructions[op].name, r&31, at.Base, at.Index)
}
