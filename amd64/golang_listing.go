package amd64

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

func appendGoItem(text []byte, item *code.Item, _ []byte, names code.Names) []byte {
	switch in := item.Instruction.(type) {
	case *inst:
		return in.appendGo(text, names)
	case *simdInst:
		return in.appendGo(text, names)
	}
	if item.Ref.Kind == refJump {
		text = append(text, "JMP "...)
	} else {
		text = fmt.Appendf(text, "J%s ", strings.TrimPrefix(conditions[item.Ref.Arg].set.String(), "SET"))
	}
	return names.AppendLabel(text, item.Ref.Label)
}

// goNames has Go's names for the instructions of SSE and AVX that it does not call as AT&T's syntax does.
var goNames = map[string]string{
	"movd": "MOVL", "paddd": "PADDL", "psubd": "PSUBL", "pcmpeqd": "PCMPEQL", "pcmpgtd": "PCMPGTL",
	"pslld": "PSLLL", "psrld": "PSRLL", "psrad": "PSRAL", "pmuludq": "PMULULQ", "pmaddwd": "PMADDWL", "packssdw": "PACKSSLW",
	"punpcklwd": "PUNPCKLWL", "punpckldq": "PUNPCKLLQ", "punpckhwd": "PUNPCKHWL", "punpckhdq": "PUNPCKHLQ",
	"cvtdq2ps": "CVTPL2PS", "cvtdq2pd": "CVTPL2PD", "cvttps2dq": "CVTTPS2PL", "cvttpd2dq": "CVTTPD2PL",
}

// goMnemonic is the first word of an instruction's line in a listing, as Go spells it.
func goMnemonic(in code.Instruction, names code.Names) string {
	name, _, _ := strings.Cut(string(in.AppendGNU(nil, names)), " ")
	if other, differs := goNames[name]; differs {
		return other
	}
	return strings.ToUpper(name)
}

// appendGo writes the operands in the order in which askLibrary gives them.
func (i *inst) appendGo(text []byte, names code.Names) []byte {
	name := instructions[i.mnemonic].as.at(i.size).String()
	if i.vex {
		name = goMnemonic(i, names)
	}
	if i.vex && (i.mnemonic == cvttss2si || i.mnemonic == cvttsd2si) && i.size == 8 {
		name += "Q"
	}
	var operands []string
	for n, r := range slices.Backward(i.operands[:]) {
		if r != none {
			operands = append(operands, goOperand(r, i.operandSize(n), &i.address, i.value, names))
		}
	}
	if i.mnemonic.has(intelOrder) {
		slices.Reverse(operands)
	}
	if i.vex && i.mnemonic.readsResult() {
		operands = append(operands, operands[len(operands)-1])
	}
	return appendGoLine(text, name, operands)
}

func (in *simdInst) appendGo(text []byte, names code.Names) []byte {
	name := goMnemonic(in, names)
	if in.vex && (in.op == cvtpd2ps || in.op == cvttpd2dq) {
		name += string("XY"[in.width/ymmSize])
	}
	var operands []string
	for i, letter := range slices.Backward([]byte(simdInstructions[in.op].operands)) {
		switch r := in.operands[i]; {
		case letter == 'v' && !in.vex:
		case letter == 'i':
			operands = append(operands, "$"+strconv.Itoa(int(byte(in.value))))
		case letter == 'R':
			operands = append(operands, goRegister(r, 8))
		case r != memory && in.width == ymmSize && letter != 'x' && letter != 'h':
			operands = append(operands, "Y"+strconv.Itoa(int(r-xmm0)))
		default:
			operands = append(operands, goOperand(r, in.size, &in.address, 0, names))
		}
	}
	if in.op == cmpp && !in.vex { // which alone takes its immediate last
		operands = append(operands[1:], operands[0])
	}
	return appendGoLine(text, name, operands)
}

func appendGoLine(text []byte, name string, operands []string) []byte {
	return append(text, strings.TrimSpace(name+" "+strings.Join(operands, ", "))...)
}

func goOperand(r abi.Reg, size uint8, a *mach.Address, value int64, names code.Names) string {
	switch r {
	case immediate:
		return string(code.AppendNumber([]byte("$"), value))
	case memory:
		return string(appendGoAddress(nil, a, names))
	}
	return goRegister(r, size)
}

func appendGoAddress(text []byte, a *mach.Address, names code.Names) []byte {
	switch a.Base {
	case labelBase:
		return names.AppendLabel(text, code.Label(a.Disp))
	case symbolBase:
		return names.AppendSymbol(text, a.Symbol, int64(a.Disp))
	}
	if a.Disp != 0 || a.Base == none {
		text = strconv.AppendInt(text, int64(a.Disp), 10)
	}
	if a.Base != none {
		text = fmt.Appendf(text, "(%s)", goRegister(a.Base, 8))
	}
	if a.Index != none {
		text = fmt.Appendf(text, "(%s*%d)", goRegister(a.Index, 8), max(a.Scale, 1))
	}
	return text
}

func goRegister(r abi.Reg, size uint8) string {
	if r >= xmm0 {
		return obj.Rconv(x86.REG_X0 + int(r-xmm0))
	}
	if size == 1 {
		return obj.Rconv(x86.REG_AL + int(r))
	}
	return obj.Rconv(x86.REG_AX + int(r))
}
