package arm64

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// The Arg of each ref is its instruction, without the distance.
const (
	refJump = code.FirstTargetRef + iota
	refBranch
	refIfZero
	refIfBit
	refAddress
	refLiteral // loads a whole register from the label
)

// The opcodes of instructions that mention a label, which golang-asm cannot be left to lay out.
const (
	jumpOpcode    = 0x14000000
	branchOpcode  = 0x54000000
	ifZeroOpcode  = 0x34000000
	ifBitOpcode   = 0x36000000
	addressOpcode = 0x10000000
	literalOpcode = 0x58000000
	nopOpcode     = 0xd503201f

	ofFloat    = 1 << 26 // in literalOpcode
	unlessZero = 1 << 24 // negates ifZeroOpcode and ifBitOpcode
)

// refForms gives the width of each ref's distance, counted in instructions, and where it stands.
var refForms = [...]struct {
	bits, shift int
	negation    uint32
}{
	refJump: {26, 0, 0}, refBranch: {19, 5, 1}, refIfZero: {19, 5, unlessZero}, refIfBit: {14, 5, unlessZero},
	refAddress: {19, 5, 0}, refLiteral: {19, 5, 0},
}

func reaches(kind code.RefKind, distance int) bool {
	return distance>>(refForms[kind].bits+1) == distance>>63
}

// RefSize allows for a branch over a jump where a branch does not reach.
func (*backend) RefSize(r code.Ref, distance int) int {
	switch {
	case r.Kind == refJump || reaches(r.Kind, distance):
		return instSize
	case r.Kind == refAddress:
		return farAddressSize(distance)
	case r.Kind == refLiteral:
		return farAddressSize(distance) + instSize
	}
	return 2 * instSize
}

// farAddressSize allows for an adr, as many additions as it takes to share out the pages, and one for the rest.
func farAddressSize(distance int) int {
	const mostCode, mostAdded = 1 << 27, 0xfff
	return (3 + min(distance, mostCode)>>12/mostAdded) * instSize
}

func appendReaching(dst []byte, kind code.RefKind, word uint32, distance int) []byte {
	if !reaches(kind, distance) {
		panic("arm64: a procedure has at most 128 MiB of code")
	}
	form := refForms[kind]
	return binary.LittleEndian.AppendUint32(dst, word|uint32(distance/instSize)&(1<<form.bits-1)<<form.shift)
}

func (b *backend) AppendRef(dst []byte, r code.Ref, size, distance int) []byte {
	switch {
	case size == instSize:
		return appendReaching(dst, r.Kind, r.Arg, distance)
	case r.Kind == refLiteral:
		address, load := farLiteral(r)
		return binary.LittleEndian.AppendUint32(b.AppendRef(dst, address, size-instSize, distance), b.encode(&load))
	case r.Kind == refAddress: // only ever forward, over a frame table or to the constants
		dst = appendReaching(dst, r.Kind, r.Arg, 0)
		shares := size/instSize - 2
		for share := range shares + 1 {
			part := (distance>>12 + share) / shares << 12
			if share == shares {
				part = distance & 0xfff
			}
			i := inst{op: addImm, size: 8, d: abi.Reg(r.Arg & 31), n: abi.Reg(r.Arg & 31), imm: int64(part)}
			dst = binary.LittleEndian.AppendUint32(dst, b.encode(&i))
		}
		return dst
	}
	dst = appendReaching(dst, r.Kind, r.Arg^refForms[r.Kind].negation, size)
	return appendReaching(dst, refJump, jumpOpcode, distance-instSize)
}

// farLiteral is a refLiteral that does not reach, as an address and a load.
func farLiteral(r code.Ref) (code.Ref, inst) {
	dst := literalRegister(r.Arg)
	return code.Ref{Kind: refAddress, Label: r.Label, Arg: addressOpcode | uint32(addressTemp)},
		inst{op: loadOf[classOf(dst)], size: 8, d: dst, n: addressTemp}
}

func literalRegister(word uint32) abi.Reg { return abi.Reg(word&31) + v0*abi.Reg(word/ofFloat&1) }

func (*backend) AppendPadding(dst []byte, size int) []byte {
	for range size / instSize {
		dst = binary.LittleEndian.AppendUint32(dst, nopOpcode)
	}
	return dst
}

func (b *backend) Goto(l code.Label) { b.buf.Ref(code.Ref{Kind: refJump, Label: l, Arg: jumpOpcode}) }

func (b *backend) LabelAddress(dst abi.Reg, l code.Label) {
	b.buf.Ref(code.Ref{Kind: refAddress, Label: l, Arg: addressOpcode | uint32(dst)})
}

// literal loads a constant from after the code.
func (b *backend) literal(dst abi.Reg, bits uint64) { b.loadLiteral(dst, b.buf.Constant(bits, 0)) }

func (b *backend) loadLiteral(dst abi.Reg, from code.Label) {
	word := literalOpcode | uint32(classOf(dst))*ofFloat | uint32(dst&31)
	b.buf.Ref(code.Ref{Kind: refLiteral, Label: from, Arg: word})
}

func (b *backend) branchIf(c condition, to code.Label) {
	b.buf.Ref(code.Ref{Kind: refBranch, Label: to, Arg: branchOpcode | uint32(c)})
}

// branchIfZero compares r with 0 by equal or notEqual.
func (b *backend) branchIfZero(c condition, size uint8, r abi.Reg, to code.Label) {
	b.buf.Ref(code.Ref{Kind: refIfZero, Label: to, Arg: ifZeroOpcode | uint32(size/8)<<31 | uint32(c)*unlessZero | uint32(r)})
}

func (b *backend) Branch(in *mach.Placed, when bool, to code.Label) {
	c := conditionIn(in)
	if !when {
		c = c.negated()
	}
	switch bit := uint32(in.Imm); form(in.Op.Form()) {
	case formOnFlags:
		b.branchIf(c, to)
	case formBranchZero:
		b.branchIfZero(c, in.Size, in.Reg(0), to)
	case formBranchBit:
		word := ifBitOpcode | bit>>5<<31 | uint32(c)*unlessZero | bit&31<<19 | uint32(in.Reg(0))
		b.buf.Ref(code.Ref{Kind: refIfBit, Label: to, Arg: word})
	default:
		b.compare(in, 0)
		b.branchIf(c, to)
	}
	b.flags = flagState{}
}

func (b *backend) BranchConst(op ir.Op, r abi.Reg, bits uint64, _ abi.Reg, to code.Label) {
	switch k := int64(bits); {
	case k == 0 && (op == ir.Eq || op == ir.Ne):
		b.branchIfZero(conditionOf[op], 8, r, to)
		return
	case isAddend(k):
		b.put(inst{op: cmpImm, size: 8, n: r, imm: k})
	case isAddend(-k):
		b.put(inst{op: cmnImm, size: 8, n: r, imm: -k})
	default:
		b.integer(valueTemp, bits)
		b.put(inst{op: cmp, size: 8, n: r, m: valueTemp})
	}
	b.branchIf(conditionOf[op], to)
}

func (b *backend) BranchMemory(op ir.Op, r abi.Reg, limit mach.Address, to code.Label) {
	b.Load(valueTemp, limit)
	b.put(inst{op: cmp, size: 8, n: r, m: valueTemp})
	b.branchIf(conditionOf[op], to)
}

func (b *backend) BranchBit(mask uint64, index, scratch abi.Reg, to code.Label) {
	b.integer(scratch, mask)
	b.put(inst{op: lsr, size: 8, d: scratch, n: scratch, m: index})
	b.buf.Ref(code.Ref{Kind: refIfBit, Label: to, Arg: ifBitOpcode | unlessZero | uint32(scratch)})
}

func (b *backend) JumpTable(index, scratch1, scratch2 abi.Reg, table code.Label) {
	b.LabelAddress(scratch2, table)
	b.access(ldrs64, 4, scratch1, mach.Address{Base: scratch2, Index: index, Scale: 4})
	b.put(inst{op: add, size: 8, d: scratch1, n: scratch2, m: scratch1})
	b.put(inst{op: br, size: 8, n: scratch1})
}

func (b *backend) Jump(to mach.Destination) { b.transfer(jump, relocJump, br, to) }
func (b *backend) Call(to mach.Destination) { b.transfer(call, relocCall, blr, to) }
func (b *backend) Return()                  { b.put(inst{op: ret, size: 8}) }
func (b *backend) Syscall()                 { b.put(inst{op: svc, size: 8}) }
func (b *backend) Trap()                    { b.put(inst{op: udf, size: 8}) }

func (b *backend) SaveReturn(to mach.Address)      { b.Store(to, link) }
func (b *backend) RestoreReturn(from mach.Address) { b.Load(link, from) }

func (b *backend) transfer(direct mnemonic, kind object.RelocKind, indirect mnemonic, to mach.Destination) {
	switch {
	case to.Indirect:
		b.Load(valueTemp, to.Address)
		b.put(inst{op: indirect, size: 8, n: valueTemp})
	case to.Symbol == 0:
		b.put(inst{op: indirect, size: 8, n: to.Base})
	default:
		b.put(inst{op: direct, size: 8, reloc: kind, symbol: to.Symbol, imm: int64(to.Disp)})
	}
}
