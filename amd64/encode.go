package amd64

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/cmmc/cmmc/internal/goasm"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// golang-asm knows the encodings, but is slow. So it encodes each shape of instruction once, with probe values
// for the operands. The encoder clears those from the answer, keeps it as a template, and patches in the real ones:
//
//	movq 8(%rbx), %rax      48 8b 43 08     both have the template 48 8b 40,
//	movq 16(%rsi), %rcx     48 8b 4e 10     and one byte of displacement

// An operand is a register or one of these. The encoder holds the address and the immediate.
const (
	none      = abi.NoReg
	memory    = mach.InSlot
	immediate = memory - 1
)

// These stand as the base of an address that is relative to the instruction.
const (
	symbolBase = immediate - 1 - iota
	gotBase
	labelBase // the label is the displacement
)

// shape is all that decides the bytes of an instruction, but for the values of its displacement
// and its immediate. Operands are in Intel's order, with the destination first.
type shape struct {
	mnemonic          mnemonic
	size              uint8
	operands          [3]abi.Reg
	base, index       abi.Reg
	scale             uint8
	dispSize, immSize uint8
}

func (s *shape) key() uint64 {
	return uint64(s.mnemonic) | uint64(s.operands[0])<<8 | uint64(s.operands[1])<<16 | uint64(s.operands[2])<<24 |
		uint64(s.base)<<32 | uint64(s.index)<<40 |
		uint64(s.size)<<48 | uint64(s.scale)<<52 | uint64(s.dispSize)<<56 | uint64(s.immSize)<<60
}

// inst is a whole instruction, as it is recorded for a listing.
type inst struct {
	shape
	address mach.Address // of the operand that is memory
	value   int64        // of the one that is immediate
	vex     bool         // see giveVEX
}

// directTransfer is a call of, or a jump to, a symbol.
type directTransfer struct {
	mnemonic mnemonic
	symbol   ir.SymbolID
	offset   int32
	indirect bool // the symbol may be in another file
}

// low is the bits of a register that are not in a prefix.
const low = 7

// takeAddressBits clears the low bits of the address registers, so that many addresses share a
// template, and returns them as they stand in the byte before the displacement: ModRM or SIB.
func (s *shape) takeAddressBits() (bits byte) {
	if s.base > r15 || s.index == none && s.base&low == rsp { // which alone needs a SIB byte
		return 0
	}
	bits = byte(s.base & low)
	s.base &^= low
	if s.index != none {
		bits |= byte(s.index&low) << 3
		s.index &^= low
	}
	return bits
}

// The low bits that the registers of a template have while the library encodes it. They are not
// those of rax, which has short forms, and tell the two apart.
const firstProbe, secondProbe = 1, 2

// sharesRegisters reports whether the ModRM byte holds all the operands but an immediate, and their
// low bits change nothing else. Those of a byte register can need a prefix.
func (s *shape) sharesRegisters() bool {
	second, third := s.operands[1], s.operands[2]
	return second != none && second != immediate && (third == none || third == immediate) &&
		s.size != 1 && s.operandSize(1) != 1 && !s.mnemonic.has(resultInPrefix)
}

// takeRegisterBits is like takeAddressBits, for the operands.
func (s *shape) takeRegisterBits() (first, second byte) {
	if a := s.operands[0]; a != memory {
		first = byte(a & low)
		s.operands[0] = a&^low | firstProbe
	}
	if b := s.operands[1]; b != memory {
		second = byte(b & low)
		s.operands[1] = b&^low | secondProbe
	}
	return first, second
}

// operandSize is the width of the register that is operand i.
func (s *shape) operandSize(i int) uint8 {
	if size := instructions[s.mnemonic].sourceSize; i == 1 && size != 0 {
		return size
	}
	return s.size
}

// template is the bytes of a shape that come before its displacement and its immediate.
type template struct {
	key    uint64
	bytes  uint64
	length uint8
	shifts [2]uint8 // of what takeRegisterBits gives
}

// encoder appends instructions to a buffer. It asks golang-asm once for each shape.
type encoder struct {
	buf     *code.Buffer
	address mach.Address
	value   int64

	scalarsHaveVEX bool

	library   *goasm.Assembler
	templates []template // an open-addressing table
	filled    int
}

// at makes a the memory operand of the next instruction.
func (e *encoder) at(a mach.Address) abi.Reg {
	if a.Symbol != 0 && a.Base == none {
		a.Base = symbolBase
	}
	e.address = a
	return memory
}

// imm makes k the immediate of the next instruction. It is signed at the instruction's size.
func (e *encoder) imm(k int64) abi.Reg {
	e.value = k
	return immediate
}

func (e *encoder) op0(m mnemonic)                           { e.op3(m, 8, none, none, none) }
func (e *encoder) op1(m mnemonic, size uint8, a abi.Reg)    { e.op3(m, size, a, none, none) }
func (e *encoder) op2(m mnemonic, size uint8, a, b abi.Reg) { e.op3(m, size, a, b, none) }

func (e *encoder) op3(m mnemonic, size uint8, a, b, c abi.Reg) {
	var s shape // filled in place, since a copy of it would stall
	s.mnemonic, s.size, s.operands[0], s.operands[1], s.operands[2] = m, size, a, b, c
	hasMemory := a == memory || b == memory || c == memory
	if hasMemory {
		s.base, s.index, s.scale, s.dispSize = e.address.Base, e.address.Index, e.address.Scale, dispSize(&e.address)
	}
	if b == immediate || c == immediate {
		s.immSize = immSize(m, size, e.value)
	}
	vex := e.scalarsHaveVEX && m.isSSE()
	if e.buf.Recording {
		e.buf.Record(&inst{s, e.address, e.value, vex})
	}
	addressBits := s.takeAddressBits()
	var first, second byte
	if s.sharesRegisters() {
		first, second = s.takeRegisterBits()
	}
	t := e.template(&s)

	const room = 24 // for whole words at each of the three places
	start := len(e.buf.Bytes)
	out := slices.Grow(e.buf.Bytes, room)[:start+room]
	dispAt := start + int(t.length)
	immAt := dispAt + int(s.dispSize)
	binary.LittleEndian.PutUint64(out[start:],
		t.bytes|uint64(addressBits)<<((8*t.length-8)&63)|uint64(first)<<(t.shifts[0]&63)|uint64(second)<<(t.shifts[1]&63))
	binary.LittleEndian.PutUint32(out[dispAt:], uint32(e.address.Disp))
	binary.LittleEndian.PutUint64(out[immAt:], uint64(e.value))
	e.buf.Bytes = out[:immAt+int(s.immSize)]
	if vex {
		dispAt += e.giveVEX(start, m, a)
	}
	if m == lea && s.base != labelBase || !hasMemory && m.isHarmless() {
		e.buf.Harmless += int32(len(e.buf.Bytes) - start)
	}
	if s.base >= labelBase && s.base != none {
		e.relocate(dispAt)
	}
}

// relocate settles a displacement that is relative to the end of the instruction.
func (e *encoder) relocate(at int) {
	a, buf := &e.address, e.buf
	if a.Base == labelBase {
		buf.Bytes = buf.Bytes[:at]
		buf.Ref(code.Ref{Kind: code.RefRel32, Label: code.Label(a.Disp)})
		return
	}
	kind := object.PC32
	if a.Base == gotBase {
		kind = relocGOT
	}
	clear(buf.Bytes[at : at+4])
	buf.Reloc(at, kind, a.Symbol, int64(a.Disp)-int64(len(buf.Bytes)-at))
}

func fits8(k int64) bool  { return k == int64(int8(k)) }
func fits32(k int64) bool { return k == int64(int32(k)) }

// signed reads the low size bytes of k as a signed number.
func signed(k int64, size uint8) int64 { return k << (64 - 8*size) >> (64 - 8*size) }

func dispSize(a *mach.Address) uint8 {
	switch {
	case a.Base > r15 || !fits8(int64(a.Disp)):
		return 4
	case a.Disp == 0 && a.Base&7 != rbp: // rbp and r13 have no form without one
		return 0
	}
	return 1
}

func immSize(m mnemonic, size uint8, k int64) uint8 {
	n := min(size, 4)
	switch {
	case m == movabs:
		n = 8
	case m.has(shifts) && k == 1:
		return 0
	case m.has(byteImm), m.has(shortImm) && fits8(k):
		n = 1
	}
	if k != signed(k, n) {
		panic(fmt.Sprintf("amd64: %s cannot take the immediate %d", instructions[m].name, k))
	}
	return n
}

func (e *encoder) template(s *shape) *template {
	if 3*e.filled >= len(e.templates) {
		old := e.templates
		e.templates = make([]template, max(128, 2*len(old)))
		for _, t := range old {
			if t.key != 0 {
				*e.slot(t.key) = t
			}
		}
	}
	key := s.key()
	t := e.slot(key)
	if t.key == 0 {
		*t = e.newTemplate(s)
		t.key = key
		e.filled++
	}
	return t
}

func (e *encoder) slot(key uint64) *template {
	for hash := key * 0x9e3779b97f4a7c15 >> (bits.LeadingZeros64(uint64(len(e.templates)-1)) & 63); ; hash++ {
		if t := &e.templates[hash&uint64(len(e.templates)-1)]; t.key == key || t.key == 0 {
			return t
		}
	}
}

// newTemplate has the library encode s with values that need all their bytes, and checks that
// they end up where op3 will put the real ones.
func (e *encoder) newTemplate(s *shape) (t template) {
	const probe = 0x1122334455667758
	var disp int64
	imm := int64(1)
	if s.dispSize > 0 && (s.base <= r15 || s.base == none) {
		disp = signed(probe, s.dispSize)
	}
	if s.immSize > 0 {
		imm = signed(probe, s.immSize)
	}
	var storage [16]byte
	tail := binary.LittleEndian.AppendUint64(storage[:0], uint64(disp))[:s.dispSize]
	tail = binary.LittleEndian.AppendUint64(tail, uint64(imm))[:s.dispSize+s.immSize]

	encoded := e.askLibrary(s, disp, imm)
	length := len(encoded) - len(tail)
	if length <= 0 || length > 8 || !slices.Equal(encoded[length:], tail) {
		panic(fmt.Sprintf("amd64: unexpected encoding %x of %+v", encoded, *s))
	}
	var head [8]byte
	t.length = uint8(copy(head[:], encoded[:length]))
	t.bytes = binary.LittleEndian.Uint64(head[:])
	if s.sharesRegisters() {
		t.removeProbes(s)
	}
	return t
}

// removeProbes finds each register's field of the ModRM byte, and clears it.
func (t *template) removeProbes(s *shape) {
	modRM := 8 * (t.length - 1)
	if hasSIB := s.index != none || s.base&^8 == rsp || s.base == none; hasSIB && slices.Contains(s.operands[:], memory) {
		modRM -= 8
	}
	for i, probe := range [...]uint64{firstProbe, secondProbe} {
		if s.operands[i] == memory {
			continue
		}
		t.shifts[i] = modRM + 3
		if t.bytes>>t.shifts[i]&low != probe {
			t.shifts[i] = modRM
		}
		t.bytes ^= probe << t.shifts[i]
	}
}

func (e *encoder) askLibrary(s *shape, disp, imm int64) []byte {
	if e.library == nil {
		e.library = goasm.New(&x86.Linkamd64)
	}
	p := obj.Prog{As: instructions[s.mnemonic].as.at(s.size)}
	p.To, p.From = s.libraryOperand(0, disp, imm), s.libraryOperand(1, disp, imm)
	if s.operands[2] != none {
		p.RestArgs = []obj.Addr{p.From}
		p.From = s.libraryOperand(2, disp, imm)
	}
	if s.mnemonic.has(intelOrder) {
		p.From, p.To = p.To, p.From
	}
	return e.library.Encode(&p)
}

// anySymbol makes the library choose an address relative to the instruction.
var anySymbol = &obj.LSym{Name: "symbol"}

func (s *shape) libraryOperand(i int, disp, imm int64) obj.Addr {
	switch r := s.operands[i]; {
	case r == none:
		return obj.Addr{}
	case r == immediate:
		return obj.Addr{Type: obj.TYPE_CONST, Offset: imm}
	case r == memory:
		return s.libraryAddress(disp)
	case r >= xmm0:
		return obj.Addr{Type: obj.TYPE_REG, Reg: x86.REG_X0 + int16(r-xmm0)}
	case s.operandSize(i) == 1:
		return obj.Addr{Type: obj.TYPE_REG, Reg: x86.REG_AL + int16(r)}
	default:
		return obj.Addr{Type: obj.TYPE_REG, Reg: x86.REG_AX + int16(r)}
	}
}

func (s *shape) libraryAddress(disp int64) obj.Addr {
	a := obj.Addr{Type: obj.TYPE_MEM, Offset: disp}
	if s.base <= r15 {
		a.Reg = x86.REG_AX + int16(s.base)
	} else if s.base != none {
		a.Name, a.Sym = obj.NAME_EXTERN, anySymbol
	}
	if s.index != none {
		a.Index, a.Scale = x86.REG_AX+int16(s.index), int16(s.scale)
	}
	return a
}
