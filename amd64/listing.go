package amd64

import (
	"math/bits"
	"strconv"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
)

// list writes an instruction in AT&T syntax, in which no symbol can be taken for a register.
func (e *encoder) list(s *shape) {
	text := append(e.text[:0], instructions[s.mnemonic].name...)
	switch logSize := bits.TrailingZeros8(s.size); {
	case s.mnemonic.has(intSuffix):
		text = append(text, "bwlq"[logSize])
	case s.mnemonic == punpckl || s.mnemonic == punpckh:
		text = append(text, [...]string{"bw", "wd", "dq", "qdq"}[logSize]...)
	case s.mnemonic.has(laneSuffix):
		text = append(text, "bwdq"[logSize])
	case s.mnemonic.has(packedSuffix):
		text = append(text, "sd"[logSize-2])
	case s.mnemonic.has(floatSuffix):
		text = append(text, 's', "sd"[logSize-2])
	}
	separator := " "
	if s.mnemonic == jmp || s.mnemonic == call {
		separator = " *"
	}
	for i := len(s.operands) - 1; i >= 0; i-- {
		if s.operands[i] != none {
			text = e.appendOperand(append(text, separator...), s.operands[i], s.operandSize(i))
			separator = ", "
		}
	}
	e.text = text
	e.buf.List(string(text))
}

func (e *encoder) appendOperand(text []byte, r abi.Reg, size uint8) []byte {
	switch {
	case r == immediate:
		return code.AppendNumber(append(text, '$'), e.value)
	case r == memory:
		return e.appendAddress(text)
	case r >= xmm0:
		return append(append(text, '%'), registers.Names[r]...)
	}
	return append(append(text, '%'), registerNames[bits.TrailingZeros8(size)][r]...)
}

func (e *encoder) appendAddress(text []byte) []byte {
	a := &e.address
	switch a.Base {
	case labelBase:
		return append(append(text, e.buf.LabelName(code.Label(a.Disp))...), "(%rip)"...)
	case gotBase:
		return append(e.buf.AppendSymbol(text, a.Symbol, 0), "@GOTPCREL(%rip)"...)
	case symbolBase:
		return append(e.buf.AppendSymbol(text, a.Symbol, a.Disp), "(%rip)"...)
	}
	if a.Disp != 0 {
		text = strconv.AppendInt(text, int64(a.Disp), 10)
	}
	text = append(text, '(')
	if a.Base != none {
		text = e.appendOperand(text, a.Base, 8)
	}
	if a.Index != none {
		text = e.appendOperand(append(text, ','), a.Index, 8)
		if a.Scale > 1 {
			text = append(text, ',', '0'+a.Scale)
		}
	}
	return append(text, ')')
}
