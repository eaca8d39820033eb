package arm64

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
)

// appendGoItem writes an instruction that Go's assembler lacks as a word, with Arm's syntax in a comment.
func appendGoItem(text []byte, item *code.Item, encoding []byte, names code.Names) []byte {
	if item.Kind == code.ItemRef {
		return append(text, goRefText(item.Ref, string(names.AppendLabel(nil, item.Ref.Label)))...)
	}
	instruction := item.Instruction
	if v, ok := instruction.(*vectorInst); ok && v.isInGo() {
		return append(text, v.goText()...)
	}
	if i, ok := instruction.(*inst); ok {
		if line, ok := i.goText(names); ok {
			return append(text, line...)
		}
		plain := *i
		if plain.symbol != 0 { // its base already holds the whole address
			plain.symbol, plain.imm = 0, 0
		}
		instruction = &plain
	}
	text = fmt.Appendf(text, "WORD $%#08x // ", binary.LittleEndian.Uint32(encoding))
	return instruction.AppendGNU(text, names)
}

func goRefText(r code.Ref, label string) string {
	reg, sense := goRegister(abi.Reg(r.Arg&31)), [...]string{"Z", "NZ"}[r.Arg/unlessZero&1]
	switch r.Kind {
	case refJump:
		return "B " + label
	case refBranch:
		return "B" + strings.ToUpper(conditionNames[r.Arg&15]) + " " + label
	case refIfZero:
		return fmt.Sprintf("CB%s%s %s, %s", sense, [...]string{"W", ""}[r.Arg>>31], reg, label)
	case refIfBit:
		return fmt.Sprintf("TB%s $%d, %s, %s", sense, r.Arg>>31<<5|r.Arg>>19&31, reg, label)
	case refLiteral:
		dst := literalRegister(r.Arg)
		load := inst{op: loadOf[classOf(dst)], size: 8}
		return fmt.Sprintf("%s %s, %s", load.goName(), label, goRegister(dst))
	}
	return fmt.Sprintf("MOVD $%s, %s", label, reg)
}

func goRegister(r abi.Reg) string {
	switch {
	case r == sp:
		return "RSP"
	case r == zr:
		return "ZR"
	case r == goroutine:
		return "g"
	case r >= v0:
		return "F" + strconv.Itoa(int(r-v0))
	}
	return "R" + strconv.Itoa(int(r))
}

// goName is that of golang-asm's opcode for i.
func (i *inst) goName() string { return instructions[i.op].as[i.logSize()].String() }

// goText fails for an instruction that Go's assembler lacks. That takes a symbol's address in one step, which
// adrp stands for.
func (i *inst) goText(names code.Names) (text string, ok bool) {
	about := &instructions[i.op]
	d, n, m := goRegister(i.d), goRegister(i.n), goRegister(i.m)
	w := [...]string{"W", ""}[min(i.size/8, 1)]
	switch i.op {
	case adrp:
		return goLine("MOVD", string(names.AppendSymbol([]byte("$"), i.symbol, i.imm)), d), true
	case addLow:
		return "", true
	case mov:
		return goLine([...]string{"MOVWU", "MOVD"}[i.size/8], m, d), true
	case addImm:
		if i.imm == 0 && (i.n == sp || i.d == sp) {
			return goLine("MOVD", n, d), true
		}
	case movz:
		return goLine("MOVD", goNumber(i.imm<<i.mod), d), true
	case movn:
		return goLine("MOVD", goNumber(i.unsigned(^(i.imm << i.mod))), d), true
	case movk:
		return goLine("MOVK"+w, goNumber(i.imm<<i.mod), d), i.imm != 0
	case lslImm, lsrImm, asrImm:
		return goLine(strings.ToUpper(about.name)+w, goNumber(i.imm), n, d), true
	case sxtb, sxth, sxtw:
		return goLine(strings.ToUpper(about.name)+w, n, d), true
	case fzero:
		return goLine("FMOVD", "ZR", d), true
	case fcmpZero:
		return goLine(i.goName(), "$(0.0)", n), true
	case ldar, ldxr, ldaxr:
		return goLine(i.goAtomicName(), "("+n+")", d), true
	case stlr:
		return goLine(i.goAtomicName(), d, "("+n+")"), true
	case stxr, stlxr:
		return goLine(i.goAtomicName(), d, "("+n+")", m), true
	case ret:
		return "RET", true
	case udf:
		return "UNDEF", true
	}
	if i.op.isAccess() {
		return i.goAccess()
	}
	if about.as == (bySize{}) || about.layout == paired {
		return "", false
	}
	return goLine(i.goName(), i.goOperands()...), true
}

func goLine(name string, operands ...string) string { return name + " " + strings.Join(operands, ", ") }

func goNumber(k int64) string { return string(code.AppendNumber([]byte("$"), k)) }

// unsigned cuts k to the size of i.
func (i *inst) unsigned(k int64) int64 {
	if i.size == 4 {
		return k & math.MaxUint32
	}
	return k
}

func (i *inst) goAtomicName() string {
	return strings.ToUpper(instructions[i.op].name) + [...]string{"B", "H", "W", ""}[i.logSize()]
}

// goOperands are those of prog, in its order.
func (i *inst) goOperands() (operands []string) {
	about := &instructions[i.op]
	d, n, m := goRegister(i.d), goRegister(i.n), goRegister(i.m)
	switch about.layout {
	case shifted:
		if i.imm != 0 {
			m += [...]string{"<<", ">>", "->", "@>"}[i.mod] + strconv.Itoa(int(i.imm))
		}
		operands = []string{m, n}
	case extended:
		operands = []string{m + "." + strings.ToUpper(extensionNames[i.mod]) + goShift(i.imm), n}
	case bitmask:
		operands = []string{goNumber(i.unsigned(i.imm)), n}
	case addend, rotation:
		operands = []string{goNumber(i.imm), n}
	case extract, insert:
		operands = []string{goNumber(i.imm), n, goNumber(int64(i.mod))}
	case choice:
		operands = []string{strings.ToUpper(conditionNames[i.mod]), n, m}
	case truth:
		operands = []string{strings.ToUpper(conditionNames[i.mod])}
	case floatImm:
		operands = []string{"$(" + strconv.FormatFloat(math.Float64frombits(uint64(i.imm)), 'e', -1, 64) + ")"}
	default:
		if strings.Contains(about.operands, "m") {
			operands = append(operands, m)
		}
		if strings.Contains(about.operands, "a") {
			operands = append(operands, goRegister(i.a))
		}
		if strings.ContainsAny(about.operands, "nNW") {
			operands = append(operands, n)
		}
	}
	if about.operands[0] != 'n' {
		operands = append(operands, d)
	}
	return operands
}

func goShift(by int64) string { return string(appendUnlessZero(nil, "<<", by)) }

func (i *inst) goAccess() (text string, ok bool) {
	scalar, value, address := i.op.in(scaledMode), goRegister(i.d), "("+goRegister(i.n)+")"
	if i.imm != 0 && i.symbol == 0 && i.op.mode() != indexedMode {
		address = strconv.Itoa(int(i.imm)) + address
	}
	name := "FMOVQ"
	if i.size != ir.BlockSize {
		name = i.goName()
	}
	switch i.op.mode() {
	case indexedMode:
		extension := strings.ToUpper(strings.Replace(indexExtensions[i.imm].name, ", ", ".", 1))
		address += "(" + goRegister(i.m) + extension + goShift(int64(i.mod)*int64(i.logSize())) + ")"
	case pairMode:
		value = "(" + value + ", " + goRegister(i.a) + ")"
		if classOf(i.d) == abi.Float {
			name = "F" + strings.ToUpper(instructions[i.op].name) + [...]string{1: "D", 2: "Q"}[i.size/8]
		}
	case preIndexMode:
		name += ".W"
	case postIndexMode:
		name += ".P"
	case scaledMode, unscaledMode:
	}
	ok = scalar != ldrs32 && (i.size != ir.BlockSize || i.op.mode() != indexedMode)
	if i.op.stores() {
		return goLine(name, value, address), ok
	}
	return goLine(name, address, value), ok
}

func (v *vectorInst) isInGo() bool {
	switch v.op {
	case vadd, vsub, vand, vorr, veor, vbsl, vcmeq, vumin, vumax, vaddp, vfmla, vcnt, vmov, vrev64, vshl, vushr, vext,
		vzip1, vzip2, vuzp1, vuzp2:
		return true
	}
	return false
}

func (v *vectorInst) goText() string {
	about := &simdInstructions[v.op]
	regs := map[byte]abi.Reg{'d': v.d, 'n': v.n, 'm': v.m}
	var operands []string
	for _, letter := range slices.Backward([]byte(about.operands)) {
		if letter == 'i' {
			operands = append(operands, goNumber(v.imm))
		} else {
			operands = append(operands, fmt.Sprintf("V%d.%c%d", regs[letter]&31, "BHSD"[bits.TrailingZeros8(v.size)], ir.BlockSize/v.size))
		}
	}
	return goLine("V"+strings.ToUpper(about.name), operands...)
}
