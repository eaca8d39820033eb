package arm64

import (
	"math"
	"strconv"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/object"
)

func (e *encoder) describe(i *inst) string {
	about := &instructions[i.op]
	text := append(e.text[:0], about.name...)
	atomic := about.layout == ordered || about.layout == orderedCAS
	if atomic {
		text = append(text, [...]string{acquire: "a", release: "l", acquire | release: "al"}[i.mod]...)
	}
	if (atomic || i.op >= ldr) && i.size < 4 || i.op >= ldrs64 {
		text = append(text, "bhw"[i.logSize()])
	}
	if about.operands != "" {
		text = append(text, ' ')
	}
	for _, letter := range []byte(about.operands) {
		text = e.appendOperand(text, i, letter)
	}
	e.text = text
	return string(text)
}

var (
	shiftNames     = [...]string{", lsl #", ", lsr #", ", asr #", ", ror #"}
	extensionNames = [...]string{"uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"}
	relocPrefixes  = [...]string{
		object.PageOffset12: ":lo12:", object.GOTPage21: ":got:", object.GOTOffset12: ":got_lo12:", object.Call26: "",
	}
)

// appendOperand writes what one letter of instruction.operands stands for.
func (e *encoder) appendOperand(text []byte, i *inst, letter byte) []byte {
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
			return e.buf.AppendSymbol(append(text, ", :lo12:"...), i.symbol, int32(i.imm))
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
		return e.buf.AppendSymbol(append(text, relocPrefixes[i.reloc]...), i.symbol, int32(i.imm))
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
