package syntax

import "github.com/cmmc/cmmc/internal/ir"

// tryStatement reads `try { ... } catch (exception) { ... }`, after its first word. Neither word is reserved.
func (p *parser) tryStatement(pos ir.Pos) {
	handler, after, opening := p.newLabel(pos), ir.NoLabel, len(p.proc.Stmts)
	p.emit(ir.StmtTry, pos, 0, 0).Else = handler
	end := p.block()
	p.emit(ir.StmtEnd, end, 0, 0)
	p.leaveArm(&after, end)

	p.placeLabel(handler, p.tok.pos)
	p.expectWord("catch")
	p.expect(tokLParen)
	p.proc.Stmts[opening].Index = int32(p.resultLocal())
	p.expect(tokRParen)
	p.placeLabel(after, p.block())
}
