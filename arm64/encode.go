package arm64

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/twitchyliquid64/golang-asm/obj"
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/cmmc/cmmc/internal/goasm"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// Every instruction is one word: a template for its mnemonic and size, and the fields of its operands. golang-asm
// encodes one example of each, and the template is that word with the example's fields taken out again.

const instSize = 4

// inst is one machine instruction. Its registers are named as in Arm's manual; unused ones are 0.
// The layout of its mnemonic says what imm and mod mean.
type inst struct {
	op         mnemonic
	size, mod  uint8
	d, n, m, a abi.Reg
	reloc      object.RelocKind
	symbol     ir.SymbolID
	imm        int64
}

func (i *inst) logSize() int { return bits.TrailingZeros8(i.size) }

// encoder appends instructions to a buffer. It asks golang-asm once for each mnemonic and size.
type encoder struct {
	buf       *code.Buffer
	history   history
	library   *goasm.Assembler
	templates [numMnemonics][5]uint32
}

func (e *encoder) put(i inst) {
	word := e.encode(&i)
	if e.buf.Recording {
		e.buf.Record(new(i))
	}
	if i.symbol != 0 {
		e.buf.Reloc(len(e.buf.Bytes), i.reloc, i.symbol, i.imm)
	}
	if i.op.isHarmless() {
		e.buf.Harmless += instSize
	}
	e.history.add(&i, len(e.buf.Bytes))
	e.buf.Bytes = binary.LittleEndian.AppendUint32(e.buf.Bytes, word)
}

func (e *encoder) encode(i *inst) uint32 {
	template := &e.templates[i.op][i.logSize()]
	if *template == 0 {
		*template = e.newTemplate(*i)
	}
	return *template ^ i.fields()
}

// fields packs the operands of i, and panics if one does not fit.
func (i *inst) fields() uint32 {
	k, mod, width := uint32(i.imm), uint32(i.mod), 8*uint64(i.size)
	var field uint32
	fits := true
	switch layout := instructions[i.op].layout; layout {
	case shifted:
		field, fits = mod<<22|k<<10, uint64(i.imm) < width
	case extended:
		field, fits = mod<<13|k<<10, uint64(i.imm) <= 4
	case addend:
		field, fits = k<<10, isAddend(i.imm)
		if k >= 1<<12 {
			field = 1<<22 | k>>2
		}
	case bitmask:
		field, fits = encodeBitmask(uint64(i.imm), i.size)
	case halfword:
		field, fits = mod/16<<21|k<<5, uint64(i.imm) <= math.MaxUint16 && uint64(mod) < width
	case extract, insert:
		fits = uint64(i.imm) < width && mod > 0 && uint64(k+mod) <= width
		field = k<<16 | (k+mod-1)<<10
		if layout == insert {
			field = -k&uint32(width-1)<<16 | (mod-1)<<10
		}
	case rotation:
		field, fits = uint32(i.n)<<16|k<<10, uint64(i.imm) < width
	case choice:
		field = mod << 12
	case truth:
		field = (mod ^ 1) << 12
	case floatImm:
		field, fits = encodeFloat(uint64(i.imm))
	case scaled:
		if i.symbol == 0 {
			field, fits = k>>i.logSize()<<10, isScaledOffset(i.imm, i.size)
		}
	case unscaled:
		field, fits = k&0x1ff<<12, isUnscaledOffset(i.imm)
	case indexed:
		field = mod<<12 | indexExtensions[k].flip
	case paired:
		field, fits = k>>i.logSize()&0x7f<<15, isPairOffset(i.imm, i.size)
	case ordered:
		field = uint32(i.logSize())<<30 | mod&1<<23 | mod>>1<<22
	case orderedCAS:
		field = uint32(i.logSize())<<30 | mod&1<<22 | mod>>1<<15
	case plain, symbolic:
	}
	if !fits {
		panic(fmt.Sprintf("arm64: %s cannot take the operand %d", instructions[i.op].name, i.imm))
	}
	return field | uint32(i.d&31) | uint32(i.n&31)<<5 | uint32(i.a&31)<<10 | uint32(i.m&31)<<16
}

// indexExtensions has the bits in which each differs from a whole index, and its name.
var indexExtensions = [...]struct {
	flip uint32
	name string
}{mach.Unsigned32: {1 << 13, ", uxtw"}, mach.Signed32: {5 << 13, ", sxtw"}}

func isAddend(k int64) bool         { return k&^0xfff == 0 || k&^0xfff000 == 0 }
func isUnscaledOffset(k int64) bool { return -256 <= k && k < 256 }

func isPairOffset(k int64, size uint8) bool   { return (k+64*int64(size))&^(127*int64(size)) == 0 }
func isScaledOffset(k int64, size uint8) bool { return k&^(0xfff*int64(size)) == 0 }

// encodeBitmask gives the fields of a logical immediate: a repeated element, of which the ones are
// one run after some rotation.
func encodeBitmask(k uint64, size uint8) (uint32, bool) {
	if size == 4 {
		k = k&math.MaxUint32 | k<<32
	}
	if k == 0 || k == math.MaxUint64 {
		return 0, false
	}
	turn := bits.TrailingZeros64(k&(k+1)) & 63 // to the start of a run
	runs := bits.RotateLeft64(k, -turn)
	ones := bits.TrailingZeros64(^runs)
	element := ones + bits.LeadingZeros64(runs)
	if element&(element-1) != 0 || bits.RotateLeft64(k, element) != k {
		return 0, false
	}
	return uint32(element>>6<<22 | -turn&(element-1)<<16 | (-element<<1|(ones-1))&63<<10), true
}

func isBitmask(k int64, size uint8) bool {
	_, ok := encodeBitmask(uint64(k), size)
	return ok
}

// encodeFloat gives the field for a float64 with three bits of exponent and four of fraction.
func encodeFloat(k uint64) (uint32, bool) {
	exponent := k >> 54 & 0x1ff
	return uint32(k>>63<<7|k>>48&0x7f) << 13, k<<16 == 0 && (exponent == 0x100 || exponent == 0xff)
}

// probes are operands that golang-asm takes at face value. It reads an immediate 0 as a register.
var probes = [...]struct {
	imm int64
	mod uint8
}{
	shifted: {imm: 1}, extended: {imm: 1}, addend: {imm: 1}, bitmask: {imm: 6}, halfword: {imm: 1},
	extract: {1, 1}, insert: {1, 1}, rotation: {imm: 1}, floatImm: {imm: 0x4000 << 48},
	scaled: {imm: 8}, unscaled: {imm: -8}, paired: {imm: 8}, symbolic: {},
}

// newTemplate has the library encode an instruction like i, and clears the operands.
func (e *encoder) newTemplate(i inst) uint32 {
	about := &instructions[i.op]
	if about.as == (bySize{}) {
		return about.flip
	}
	i.imm, i.mod, i.symbol = probes[about.layout].imm, probes[about.layout].mod, 0
	i.d, i.n, i.m, i.a = i.d&v0, i.n&v0, i.m&v0, i.a&v0 // the first register of the same class
	if about.layout == paired {
		i.a++ // the library refuses to load one register twice
	}
	return e.askLibrary(&i) ^ i.fields()
}

func (e *encoder) askLibrary(i *inst) uint32 {
	if e.library == nil {
		e.library = goasm.New(&a64.Linkarm64)
	}
	p := i.prog()
	encoded := e.library.Encode(&p)
	if len(encoded) != instSize {
		panic(fmt.Sprintf("arm64: unexpected encoding %x of %s", encoded, instructions[i.op].name))
	}
	return binary.LittleEndian.Uint32(encoded) ^ instructions[i.op].flip
}

func libraryReg(r abi.Reg) int16 {
	if r&v0 != 0 {
		return a64.REG_F0 + int16(r&31)
	}
	return a64.REG_R0 + int16(r&31)
}

func register(r int16) obj.Addr { return obj.Addr{Type: obj.TYPE_REG, Reg: r} }
func constant(k int64) obj.Addr { return obj.Addr{Type: obj.TYPE_CONST, Offset: k} }

// prog gives i in golang-asm's terms.
func (i *inst) prog() obj.Prog {
	about := &instructions[i.op]
	d, n, m := libraryReg(i.d), libraryReg(i.n), libraryReg(i.m)
	p := obj.Prog{As: about.as[i.logSize()], From: register(m), Reg: n}
	if about.operands[0] != 'n' {
		p.To = register(d)
	}
	switch about.layout {
	case shifted:
		p.From = obj.Addr{Type: obj.TYPE_SHIFT, Offset: int64(i.m&31)<<16 | int64(i.mod)<<22 | i.imm<<10}
	case extended:
		p.From = register(a64.REG_UXTB + int16(i.mod)<<8 + int16(i.imm)<<5 + int16(i.m&31))
	case bitmask:
		p.From = constant(i.imm | i.imm<<(8*i.size)) // the library wants 32 bits twice over
	case addend, rotation:
		p.From = constant(i.imm)
	case halfword:
		p.From, p.Reg = constant(i.imm<<i.mod), 0
	case extract, insert:
		p.From = constant(i.imm)
		p.RestArgs = []obj.Addr{constant(int64(i.mod))}
	case choice:
		p.From = register(a64.COND_EQ + int16(i.mod))
		p.RestArgs = []obj.Addr{register(m)}
	case truth:
		p.From, p.Reg = register(a64.COND_EQ+int16(i.mod)), 0
	case floatImm:
		p.From, p.Reg = obj.Addr{Type: obj.TYPE_FCONST, Val: math.Float64frombits(uint64(i.imm))}, 0
	case scaled, unscaled, indexed, paired:
		i.accessProg(&p)
	default:
		i.plainProg(&p)
	}
	return p
}

func (i *inst) plainProg(p *obj.Prog) {
	switch operands := instructions[i.op].operands; {
	case i.op == fcmpZero:
		p.From = register(a64.REG_F0)
	case strings.Contains(operands, "a"):
		p.RestArgs = []obj.Addr{register(p.Reg)}
		p.Reg = libraryReg(i.a)
	case !strings.Contains(operands, "m"):
		p.From, p.Reg = register(p.Reg), 0
	case !strings.Contains(operands, "n"):
		p.Reg = 0
	}
}

func (i *inst) accessProg(p *obj.Prog) {
	p.From, p.Reg = obj.Addr{Type: obj.TYPE_MEM, Reg: p.Reg, Offset: i.imm}, 0
	if layout := instructions[i.op].layout; layout == indexed {
		p.From.Index = libraryReg(i.m)
	} else if layout == paired {
		p.To = obj.Addr{Type: obj.TYPE_REGREG, Reg: libraryReg(i.d & 31), Offset: int64(libraryReg(i.a & 31))}
	}
	if i.op.stores() {
		p.From, p.To = p.To, p.From
	}
}
