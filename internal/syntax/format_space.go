package syntax

import "strings"

// spaceBefore decides whether a space parts piece i from the one before it, in the clause that
// starts at first.
func (f *formatter) spaceBefore(i, first int) bool {
	left, right := &f.pieces[i-1], &f.pieces[i]
	switch {
	case !left.isToken() || !right.isToken():
		return true
	case right.fixed || left.kind == tokIllegal || right.kind == tokIllegal:
		return right.spaced
	}
	return f.wantsSpace(i, first) || f.wouldJoin(left, right)
}

func (f *formatter) wouldJoin(left, right *piece) bool {
	l := newLexer(f.lexer.names, left.text+right.text[:1], 0)
	var tok token
	l.scan(&tok)
	return l.offset != len(left.text)
}

func (f *formatter) wantsSpace(i, first int) bool {
	left, right := &f.pieces[i-1], &f.pieces[i]
	switch right.kind {
	case tokComma, tokSemicolon, tokRParen, tokRBracket, tokColon, tokDoubleColon:
		return false
	case tokLBrace:
		return left.kind != tokLParen && !f.opensStruct(i)
	case tokRBrace:
		return left.kind != tokLBrace && !f.opensStruct(int(right.partner))
	case tokBackquote:
		return !f.closesBackquote(i)
	case tokNot, tokCaret:
		if f.at(i+1).kind == tokLBracket { // W_![p]
			return false
		}
	}
	switch left.kind {
	case tokLParen, tokLBracket, tokDoubleColon, tokTilde, tokNot:
		return false
	case tokLBrace:
		return !f.opensStruct(i - 1)
	case tokBackquote:
		return f.closesBackquote(i - 1)
	case tokMinus, tokAmp, tokPercent:
		return f.isInfix(i - 1)
	case tokAndAnd:
		return f.isInfix(i-1) || f.at(i-2).kind >= pieceComment
	case tokStar:
		return f.at(i-2).kind != tokGoto
	}
	switch right.kind {
	case tokLParen:
		switch left.text {
		case "with", "returns", "ccall":
			return true
		case "catch":
			return f.at(i-2).kind == tokRBrace
		}
		return f.at(i+1).text == "likely" || f.pieces[first].kind == tokSwitch && left.kind == tokRBracket ||
			left.kind != tokName && left.kind != tokRegister && left.kind != tokClosure && !isVectorType(left) &&
				left.kind != tokRParen && left.kind != tokRBracket
	case tokLBracket:
		return left.kind == tokSwitch || left.kind != tokCaret && f.pieces[first].kind == tokJump && f.listsRegisters(i)
	}
	return true
}

func (f *formatter) opensStruct(brace int) bool {
	return f.pieces[brace].parens > 0 && (f.pieces[brace-1].text == "struct" || f.pieces[brace-1].text == "union")
}

func (f *formatter) closesBackquote(i int) bool {
	// Backquotes do not chain, so a name between two of them is an operator.
	return f.at(i-2).kind == tokBackquote && f.at(i-1).kind == tokName
}

// listsRegisters tells the `[R1]` that ends a jump from a load.
func (f *formatter) listsRegisters(bracket int) bool {
	left, after := &f.pieces[bracket-1], f.at(int(f.pieces[bracket].partner)+1)
	isType := left.kind == tokType || len(left.text) == len("W_") && strings.HasSuffix(left.text, "_")
	return after.kind == tokSemicolon && !isType
}

// isInfix reports whether the operator at i has a left operand.
func (f *formatter) isInfix(i int) bool {
	switch f.at(i - 1).kind {
	case tokName:
		// A name that starts a clause is the type of a data item.
		before := f.at(i - 2).kind
		return f.pieces[i].parens > 0 || before != tokSemicolon && before != tokColon &&
			before != tokLBrace && before < pieceComment
	case tokType:
		return f.at(i-2).kind == tokDoubleColon
	case tokRBracket:
		return f.at(int(f.pieces[i-1].partner)-1).kind != tokSwitch
	case tokDecimal, tokNumber, tokString, tokRegister, tokRParen:
		return true
	}
	return false
}

// breakCost rates a line break before piece i: the less, the better.
func (f *formatter) breakCost(i, first int) (cost int32, allowed bool) {
	const perBracket = levelProduct + 2
	left, right := &f.pieces[i-1], &f.pieces[i]
	switch {
	case !right.isToken() || !f.spaceBefore(i, first):
		return 0, false
	case left.kind == tokComma:
		return perBracket * right.parens, true
	case left.isToken() && infixOperators[left.kind].level != 0:
		return perBracket*right.parens + int32(infixOperators[left.kind].level), true
	}
	return 0, false
}
