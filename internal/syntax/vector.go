package syntax

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// makeVector reads the `(a, b, ...)` that follows the type of a vector.
func (p *parser) makeVector(t ir.Type, pos ir.Pos) ir.ExprID {
	var lanes []ir.ExprID
	p.list(func() { lanes = append(lanes, p.expr()) })
	if len(lanes) == 0 {
		p.failf(pos, "%s", ir.ListMistake(t, 0))
	}
	id := p.addOp(ir.LaneMake.Op(), pos, p.proc.AddList(lanes, pos), 0)
	p.proc.Exprs[id].Type = t
	return id
}

// vectorItem reads such a list in a section.
func (p *parser) vectorItem(t ir.Type, pos ir.Pos) {
	if p.tok.kind != tokLParen {
		p.failf(p.tok.pos, "the lanes of a vector stand in parentheses, as in bits32x4(1, 2, 3, 4)")
	}
	var lanes []constant
	p.list(func() { lanes = append(lanes, p.convert(p.constant(), t.Lane(), pos)) })
	if len(lanes) == 0 || t.Lanes()%len(lanes) != 0 {
		p.failf(pos, "%s", ir.ListMistake(t, len(lanes)))
	}
	for i := range t.Lanes() {
		p.addValue(lanes[i%len(lanes)], 0)
	}
}

// isVectorType reports whether a piece names one, which then makes a vector as a call would.
func isVectorType(p *piece) bool {
	names := reservedNames().names
	return p.kind == tokType && slices.ContainsFunc(names, func(n name) bool { return n.typ.IsVector() && n.text == p.text })
}

// vectorRegisterWords are the stems of the names by which later GHC passes vectors in registers.
var vectorRegisterWords = []string{"XMM", "YMM", "ZMM", "V16_ARG_REGS", "V32_ARG_REGS", "V64_ARG_REGS"}

func namesVectorRegisters(text string) bool {
	text = strings.TrimPrefix(strings.TrimPrefix(text, "SAVE_"), "RESTORE_")
	return slices.Contains(vectorRegisterWords, strings.TrimRight(text, "123456"))
}

const noVectorRegisters = "%s is not supported: cmmc has no global registers for vectors"

// refuseVectorRegisters is for a place where no name of the program's can stand.
func (p *parser) refuseVectorRegisters(tok token) {
	if tok.kind == tokName && namesVectorRegisters(p.text(tok)) {
		p.failf(tok.pos, noVectorRegisters, p.text(tok))
	}
}
