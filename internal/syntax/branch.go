package syntax

import (
	"math"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// leaveArm goes from the end of an arm to the statement after its `if` or `switch`, unless the arm
// has left by itself. It makes that label when it is first needed.
func (p *parser) leaveArm(after *ir.LabelID, pos ir.Pos) {
	if p.proc.Stmts[len(p.proc.Stmts)-1].IsTransfer() {
		return
	}
	if *after == ir.NoLabel {
		*after = p.newLabel(pos)
	}
	p.emitGoto(*after, pos)
}

func (p *parser) ifStatement() {
	after := ir.NoLabel
	for p.ifArm(&after) {
		if p.tok.kind != tokIf {
			p.block()
			break
		}
	}
	if after != ir.NoLabel {
		p.placeLabel(after, p.previous.pos)
	}
}

// ifArm reads an `if` as far as its `else`, and reports whether it has one.
func (p *parser) ifArm(after *ir.LabelID) (hasElse bool) {
	b := branch{pos: p.tok.pos}
	p.next()
	p.conditions = p.conditions[:0]
	test := p.exprOrCondition()
	b.likely = p.likelihood()
	if p.tok.kind == tokGoto {
		b.yes = p.gotoTarget()
		if p.accept(tokSemicolon) && p.tok.kind == tokGoto && p.peek() != tokStar {
			b.no = p.gotoTarget()
			p.emitBranch(test, b)
			p.semicolon()
			return false
		}
		b.no = p.newLabel(b.pos)
		p.emitBranch(test, b)
		p.placeLabel(b.no, b.pos)
		return false
	}
	if p.tok.kind != tokLBrace {
		p.unexpected("'{' or 'goto' after the condition")
	}
	b.yes, b.no = p.newLabel(b.pos), p.newLabel(b.pos)
	p.emitBranch(test, b)
	p.placeLabel(b.yes, b.pos)
	end := p.block()
	hasElse = p.accept(tokElse)
	if hasElse {
		p.leaveArm(after, end)
	}
	p.placeLabel(b.no, end)
	return hasElse
}

func (p *parser) likelihood() ir.Likelihood {
	if !p.accept(tokLParen) {
		return ir.NoGuess
	}
	p.expectWord("likely")
	p.expect(tokColon)
	guess := ir.Likely
	if p.acceptWord("False") {
		guess = ir.Unlikely
	} else if !p.acceptWord("True") {
		p.unexpected("'True' or 'False'")
	}
	p.expect(tokRParen)
	return guess
}

// branch is where control goes after a test.
type branch struct {
	yes, no ir.LabelID
	likely  ir.Likelihood
	pos     ir.Pos
}

func (p *parser) emitBranch(test ir.ExprID, b branch) {
	if test >= 0 {
		s := p.emit(ir.StmtIf, b.pos, int32(b.yes), test)
		s.Likely, s.Else = b.likely, b.no
		return
	}
	c := p.conditions[^test]
	if c.operator == tokNot {
		p.emitBranch(c.left, branch{b.no, b.yes, -b.likely, b.pos})
		return
	}
	// A guess says something of the left side only if the guessed outcome needs both sides.
	left, second := b, p.newLabel(c.pos)
	if c.operator == tokAndAnd {
		left.yes, left.likely = second, guessOnly(b.likely, ir.Likely)
	} else {
		left.no, left.likely = second, guessOnly(b.likely, ir.Unlikely)
	}
	p.emitBranch(c.left, left)
	p.placeLabel(second, c.pos)
	p.emitBranch(c.right, b)
}

func (p *parser) switchStatement() {
	pos := p.tok.pos
	p.next()
	table := ir.Switch{Default: ir.NoLabel}
	table.HasRange = p.accept(tokLBracket)
	if table.HasRange {
		table.Low = p.integer("a bound", math.MaxUint64)
		p.expect(tokDotDot)
		table.High = p.integer("a bound", math.MaxUint64)
		p.expect(tokRBracket)
	}
	index, firstCase, after := len(p.proc.Switches), len(p.cases), ir.NoLabel
	p.emit(ir.StmtSwitch, pos, int32(index), p.expr())
	p.proc.Switches = append(p.proc.Switches, table)
	for p.openBrace(); p.tok.kind != tokRBrace; {
		if p.tok.kind != tokDefault {
			p.caseArm(&after)
			continue
		}
		if table.Default != ir.NoLabel {
			p.errorf(p.tok.pos, "this switch has a default already")
		}
		p.next()
		table.Default = p.arm(&after)
	}
	p.closeBrace()
	table.Cases, p.cases = p.kept.cases.Keep(p.cases[firstCase:]...), p.cases[:firstCase]
	p.proc.Switches[index] = table
	if after != ir.NoLabel {
		p.placeLabel(after, p.previous.pos)
	}
}

func (p *parser) caseArm(after *ir.LabelID) {
	p.take(tokCase, "'case', 'default' or '}'")
	first := len(p.cases)
	for more := true; more; more = p.accept(tokComma) {
		pos := p.tok.pos
		p.cases = grow.Append(p.cases, ir.Case{Pos: pos, Value: p.integer("a case", math.MaxUint64)})
	}
	end, label := len(p.cases), p.arm(after)
	for i := first; i < end; i++ {
		p.cases[i].Label = label
	}
}

// arm reads what follows the values of a case, and returns the label that they lead to.
func (p *parser) arm(after *ir.LabelID) ir.LabelID {
	p.expect(tokColon)
	if p.tok.kind == tokGoto {
		label := p.gotoTarget()
		p.semicolon()
		return label
	}
	if p.tok.kind != tokLBrace {
		p.unexpected("'{' or 'goto'")
	}
	label := p.newLabel(p.tok.pos)
	p.placeLabel(label, p.tok.pos)
	p.leaveArm(after, p.block())
	return label
}

// guessOnly drops a guess unless it is the one to keep.
func guessOnly(guess, kept ir.Likelihood) ir.Likelihood {
	if guess == kept {
		return guess
	}
	return ir.NoGuess
}
