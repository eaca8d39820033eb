package arm64

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
)

func (i *inst) AppendGNU(text []byte, names code.Names) []byte {
	about := &instructions[i.op]
	text = append(text, about.name...)
	atomic := about.layout == ordered || about.layout == orderedCAS
	if atomic {
		text = append(text, [...]string{acquire: "a", release: "l", acquire | release: "al"}[i.mod]...)
	}
	if (atomic || i.op.isAccess()) && i.size < 4 || i.op.extendsTo64() {
		text = append(text, "bhw"[i.logSize()])
	}
	if about.operands != "" {
		text = append(text, ' ')
	}
	for _, letter := range []byte(about.operands) {
		text = i.appendOperand(text, letter, names)
	}
	return text
}

var (
	shiftNames     = [...]string{", lsl #", ", lsr #", ", asr #", ", ror #"}
	extensionNames = [...]string{"uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"}
	relocPrefixes  = [...]string{
		relocPageOffset: ":lo12:", relocGOTPage: ":got:", relocGOTOffset: ":got_lo12:", relocCall: "",
	}
)

// appendOperand writes what one letter of instruction.operands stands for.
func (i *inst) appendOperand(text []byte, letter byte, names code.Names) []byte {
	switch letter {
	case 'd':
		return appendReg(text, i.d, i.size)
	case 'n':
		return appendReg(text, i.n, i.size)
	case 'm':
		return appendReg(text, i.m, i.size)
	case 'a':
		return appendReg(text, i.a, i.size)
	case 'D':
		return appendReg(text, i.d, 8)
	case 'N':
		return appendReg(text, i.n, 8)
	case 'W':
		return appendReg(text, i.n, 4)
	case 'V':
		return appendReg(text, i.m, 4)
	case 'T':
		return strconv.AppendInt(text, int64(i.d&31), 10)
	case 'U':
		return strconv.AppendInt(text, int64(i.n&31), 10)
	case 'i':
		return code.AppendNumber(text, i.imm)
	case 'j':
		return code.AppendNumber(text, int64(i.mod))
	case 'F':
		return strconv.AppendFloat(text, math.Float64frombits(uint64(i.imm)), 'e', -1, 64)
	case 'C':
		return append(text, conditionNames[i.mod]...)
	case 'S':
		return appendUnlessZero(text, shiftNames[i.mod], i.imm)
	case 'K':
		return appendUnlessZero(text, shiftNames[shiftLeft], int64(i.mod))
	case 'O':
		if i.symbol != 0 {
			return names.AppendSymbol(append(text, ", :lo12:"...), i.symbol, i.imm)
		}
		return appendUnlessZero(text, ", #", i.imm)
	case 'E':
		text = append(appendReg(text, i.m, 1<<(i.mod&3)), ", "...)
		return appendUnlessZero(append(text, extensionNames[i.mod]...), " #", i.imm)
	case 'X':
		shift := int64(i.mod) * int64(i.logSize())
		if i.imm != 0 {
			return appendUnlessZero(append(appendReg(text, i.m, 4), indexExtensions[i.imm].name...), " #", shift)
		}
		return appendUnlessZero(appendReg(text, i.m, 8), shiftNames[shiftLeft], shift)
	case 'Y':
		return names.AppendSymbol(append(text, relocPrefixes[i.reloc]...), i.symbol, i.imm)
	}
	return append(text, letter)
}

func appendUnlessZero(text []byte, prefix string, k int64) []byte {
	if k == 0 {
		return text
	}
	return strconv.AppendInt(append(text, prefix...), k, 10)
}

func appendReg(text []byte, r abi.Reg, size uint8) []byte {
	switch {
	case r == sp:
		return append(text, "sp"...)
	case r == zr:
		return append(text, "wx"[size/8], 'z', 'r')
	case r >= v0:
		text = append(text, "sdq"[size/8])
	default:
		text = append(text, "wx"[size/8])
	}
	return strconv.AppendInt(text, int64(r&31), 10)
}

func (v *vectorInst) AppendGNU(text []byte, _ code.Names) []byte {
	i, size, imm, d, n, m := v.op, v.size, v.imm, v.d, v.n, v.m
	text, separator := append(text, simdInstructions[i].name...), " "
	letterOf := func(size uint8) byte { return "bhsdq"[bits.TrailingZeros8(size)] }
	vector := func(r abi.Reg, size, bytes uint8) {
		text = fmt.Appendf(text, "v%d.%d%c", r&31, bytes/size, letterOf(size))
	}
	regs := map[rune]abi.Reg{'d': d, 'D': d, 'x': d, 'n': n, 'N': n, 'y': n, 'm': m, 'z': m, 'l': n, 'k': m}
	for _, letter := range simdInstructions[i].operands {
		text, separator = append(text, separator...), ", "
		switch letter {
		case 'f':
			text = append(appendReg(text, d, 8), ", id_aa64isar0_el1"...)
		case 's':
			text = fmt.Appendf(text, "%c%d", letterOf(size), d&31)
		case 't':
			text = fmt.Appendf(text, "{v%d.16b}", n&31)
		case 'c':
			text = appendReg(fmt.Appendf(text[:len(text)-1], "%c w%d, w%d, ", "bhwx"[bits.TrailingZeros8(size)], d, n), m, size)
		case 'd', 'n', 'm':
			vector(regs[letter], size, ir.BlockSize)
		case 'D', 'N':
			vector(regs[letter], 2*size, ir.BlockSize)
		case 'x', 'y', 'z':
			vector(regs[letter], size, ir.BlockSize/2)
		case 'w':
			text = appendReg(text, n, size)
		case 'l', 'k':
			text = fmt.Appendf(text, "v%d.%c[%d]", regs[letter]&31, letterOf(size), imm)
		default:
			text = strconv.AppendInt(append(text, '#'), imm, 10)
		}
	}
	return text
}

func (b *backend) RefLines(r code.Ref, size int, label string) []string {
	switch {
	case size == instSize:
		return []string{refText(r.Kind, r.Arg) + label}
	case r.Kind == refLiteral:
		address, load := farLiteral(r)
		return append(b.RefLines(address, size-instSize, label), string(load.AppendGNU(nil, nil)))
	case r.Kind == refAddress:
		lines, shares := []string{refText(r.Kind, r.Arg) + "."}, size/instSize-2
		add := func() string {
			return fmt.Sprintf("add x%d, x%[1]d, #(((%s-.+%d)", r.Arg&31, label, len(lines)*instSize)
		}
		for share := range shares {
			lines = append(lines, fmt.Sprintf("%s>>12)+%d)/%d, lsl #12", add(), share, shares))
		}
		return append(lines, add()+"&4095))")
	}
	return []string{refText(r.Kind, r.Arg^refForms[r.Kind].negation) + ".+8", "b " + label}
}

// refText is the text of an instruction up to its label.
func refText(kind code.RefKind, word uint32) string {
	r, size, sense := abi.Reg(word&31), uint8(4<<(word>>31)), [...]string{"z ", "nz "}[word/unlessZero&1]
	switch kind {
	case refJump:
		return "b "
	case refBranch:
		return "b." + conditionNames[word&15] + " "
	case refIfZero:
		return "cb" + sense + string(appendReg(nil, r, size)) + ", "
	case refLiteral:
		return "ldr " + registers.Names[literalRegister(word)] + ", "
	case refIfBit:
		return fmt.Sprintf("tb%s%s, #%d, ", sense, appendReg(nil, r, size), word>>31<<5|word>>19&31)
	}
	return "adr " + registers.Names[r] + ", "
}
