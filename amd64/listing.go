package amd64

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
)

// AppendGNU writes an instruction in AT&T syntax, in which no symbol can be taken for a register.
func (i *inst) AppendGNU(text []byte, names code.Names) []byte {
	s := &i.shape
	if i.vex {
		text = append(text, 'v')
	}
	text = append(text, instructions[s.mnemonic].name...)
	switch logSize := bits.TrailingZeros8(s.size); {
	case s.mnemonic.has(intSuffix):
		text = append(text, "bwlq"[logSize])
	case s.mnemonic.has(floatSuffix):
		text = append(text, 's', "sd"[logSize-2])
	}
	separator := " "
	if s.mnemonic == jmp || s.mnemonic == call {
		separator = " *"
	}
	for n, r := range slices.Backward(s.operands[:]) {
		if r != none {
			text = i.appendOperand(append(text, separator...), r, s.operandSize(n), names)
			separator = ", "
		}
	}
	if i.vex && s.mnemonic.readsResult() {
		text = i.appendOperand(append(text, separator...), s.operands[0], s.size, names)
	}
	return text
}

func (i *inst) appendOperand(text []byte, r abi.Reg, size uint8, names code.Names) []byte {
	switch {
	case r == immediate:
		return code.AppendNumber(append(text, '$'), i.value)
	case r == memory:
		return i.appendAddress(text, names)
	case r >= xmm0:
		return append(append(text, '%'), registers.Names[r]...)
	}
	return append(append(text, '%'), registerNames[bits.TrailingZeros8(size)][r]...)
}

func (i *inst) appendAddress(text []byte, names code.Names) []byte {
	a := &i.address
	switch a.Base {
	case labelBase:
		return append(names.AppendLabel(text, code.Label(a.Disp)), "(%rip)"...)
	case gotBase:
		return append(names.AppendSymbol(text, a.Symbol, 0), "@GOTPCREL(%rip)"...)
	case symbolBase:
		return append(names.AppendSymbol(text, a.Symbol, int64(a.Disp)), "(%rip)"...)
	}
	if a.Disp != 0 {
		text = strconv.AppendInt(text, int64(a.Disp), 10)
	}
	text = append(text, '(')
	if a.Base != none {
		text = i.appendOperand(text, a.Base, 8, names)
	}
	if a.Index != none {
		text = i.appendOperand(append(text, ','), a.Index, 8, names)
		if a.Scale > 1 {
			text = append(text, ',', '0'+a.Scale)
		}
	}
	return append(text, ')')
}

func (t *directTransfer) AppendGNU(text []byte, names code.Names) []byte {
	text = append(append(text, instructions[t.mnemonic].name...), ' ')
	text = names.AppendSymbol(text, t.symbol, int64(t.offset))
	if t.indirect {
		text = append(text, "@PLT"...)
	}
	return text
}

func (*backend) RefLines(r code.Ref, _ int, label string) []string {
	if r.Kind == refJump {
		return []string{"jmp " + label}
	}
	return []string{"j" + conditions[r.Arg].name + " " + label}
}
