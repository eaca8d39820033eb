package syntax

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/cmmc/cmmc/internal/ir"
)

const (
	lineWidth       = 100
	indentWidth     = 2
	wrapIndent      = 4
	maxIndentLevels = 30 // deeper blocks go no further right
)

// Format returns the text of file in the standard layout. It does not preprocess, and needs no
// headers. The error for text whose brackets or quotes do not pair up is a [ir.Diagnostics].
func Format(file File) (string, error) {
	o, err := scanOutline(file, nil)
	if err != nil {
		return "", err
	}
	o.fixArguments()
	f := formatter{outline: o}
	for i := 0; i < len(f.pieces); {
		i = f.item(i)
	}
	text := f.text()
	// The result may replace the user's file, so make sure that it says the same.
	before := o.digest()
	if after, err := scanOutline(File{file.Name, text}, o.pieces); err != nil || after.digest() != before {
		return "", o.sources.Errorf(0, "%s cannot be formatted without changing its meaning", file.Name)
	}
	return text, nil
}

// formatter lays out a file clause by clause. A clause is a label, a simple statement, or what
// leads up to the brace of a block.
type formatter struct {
	*outline
	lines []line
}

type line struct {
	code    []byte
	comment string // at its end
	closed  bool   // nothing can be added
}

// at is the piece at i, or an empty one.
func (f *formatter) at(i int) *piece {
	if i < 0 || i >= len(f.pieces) {
		return &piece{}
	}
	return &f.pieces[i]
}

func (f *formatter) lastLine() *line { return &f.lines[len(f.lines)-1] }

func indentOf(blocks int32) int { return indentWidth * int(min(max(blocks, 0), maxIndentLevels)) }

// startLine puts piece i at the start of a line, after an empty one if blank is set. In a file
// whose line numbers matter, it instead leaves the piece on the line that it had.
func (f *formatter) startLine(i, indent int, blank bool) {
	p := &f.pieces[i]
	blanks := 0
	switch {
	case !f.countsLines:
		if blank && i > 0 {
			blanks = 1
		}
	case i == 0:
		blanks = int(p.newlines)
	case p.newlines == 0:
		f.continueLine(i, true)
		return
	default:
		blanks = int(p.newlines) - 1
	}
	f.lines = append(f.lines, make([]line, blanks+1)...)
	f.lastLine().code = append(make([]byte, 0, indent+len(p.text)), strings.Repeat(" ", indent)...)
	f.continueLine(i, false)
}

func (f *formatter) continueLine(i int, space bool) {
	p, l := &f.pieces[i], f.lastLine()
	isLineComment := p.kind == pieceComment && p.text[1] == '/'
	l.closed = isLineComment || p.kind == pieceDirective
	switch {
	case isLineComment && space:
		l.comment = p.text
	case space:
		l.code = append(append(l.code, ' '), p.text...)
	default:
		l.code = append(l.code, p.text...)
	}
}

// blankBefore reports whether an empty line comes before the item at i.
func (f *formatter) blankBefore(i int) bool {
	p, before := &f.pieces[i], f.at(i-1)
	if before.kind == tokLBrace || p.kind == tokRBrace {
		return false
	}
	afterDefinition := len(f.lines) > 0 && string(f.lastLine().code) == "}" && before.blocks == 0
	return p.newlines > 1 || afterDefinition && p.kind != pieceDirective
}

// item lays out the clause, comment or directive at i, and returns the index of the next.
func (f *formatter) item(i int) int {
	p := &f.pieces[i]
	switch {
	case p.kind == pieceDirective:
		f.startLine(i, 0, f.blankBefore(i))
	case p.kind == pieceComment && i > 0 && p.newlines == 0:
		f.continueLine(i, true)
	case p.kind == pieceComment:
		f.startLine(i, indentOf(p.blocks), f.blankBefore(i))
	case p.kind == tokSemicolon && i > 0 && f.pieces[i-1].isToken() && (!f.countsLines || p.newlines == 0):
		f.continueLine(i, false)
	default:
		return f.clause(i)
	}
	return i + 1
}

func (f *formatter) clause(first int) int {
	end, blocks := f.clauseEnd(first), f.pieces[first].blocks
	switch last, inSection := &f.pieces[end-1], f.opensSection(int(f.pieces[first].outer)); {
	case inSection && last.kind == tokColon:
		end = f.onlyItemEnd(end)
	case inSection && f.isDataItem(first):
		blocks++
	case last.kind == tokColon:
		blocks--
	case last.kind == tokLBrace && f.keepOnOneLine(first, end):
		return int(last.partner) + 1
	}
	indent := indentOf(blocks)
	f.startLine(first, indent, f.blankBefore(first))
	for i := first + 1; i < end; {
		stop := f.lineEnd(i, end, first)
		for ; i < stop; i++ {
			f.continueLine(i, f.spaceBefore(i, first))
		}
		if i < end {
			switch p := &f.pieces[i]; {
			case p.kind == pieceDirective:
				f.startLine(i, 0, false)
			case p.kind == tokLBrace && p.parens == 0, f.followsGoDeclaration(i):
				f.startLine(i, indent, false)
			default:
				f.startLine(i, indent+wrapIndent, false)
			}
			i++
		}
	}
	return end
}

func (f *formatter) opensSection(brace int) bool { return f.at(brace-2).kind == tokSection }

func (f *formatter) isDataItem(i int) bool {
	p := f.at(i)
	return isWordKind(p.kind) && p.text != "align" && f.pieces[f.clauseEnd(i)-1].kind != tokColon
}

// onlyItemEnd is the index after the data item at i if its label has no other, and otherwise i.
func (f *formatter) onlyItemEnd(i int) int {
	if f.isDataItem(i) && !f.isDataItem(f.nextToken(f.clauseEnd(i)-1)) {
		return f.clauseEnd(i)
	}
	return i
}

// clauseEnd is the index after the clause that starts at first.
func (f *formatter) clauseEnd(first int) int {
	start := &f.pieces[first]
	if start.kind == tokRBrace && !f.continuesBlock(first+1) {
		return first + 1
	}
	macroEnd := f.macroUseEnd(first)
	for i := first; i < len(f.pieces); i++ {
		switch p := &f.pieces[i]; {
		case p.parens > 0:
		case i == macroEnd, i > first && (p.kind == tokRBrace || p.kind == pieceDirective):
			return i
		case p.kind == tokSemicolon, p.kind == tokLBrace, p.kind == tokColon && start.kind != tokCase && start.kind != tokDefault:
			return i + 1
		}
	}
	return len(f.pieces)
}

// continuesBlock reports whether the piece at i, which follows a block, is its `else` or its `catch`.
func (f *formatter) continuesBlock(i int) bool {
	p := f.at(i)
	return p.kind == tokElse || p.text == "catch" && p.blocks > 0 && f.at(i+1).kind == tokLParen
}

// macroUseEnd is the index after a macro at first that stands for whole statements or definitions,
// and so needs no semicolon; or else -1.
func (f *formatter) macroUseEnd(first int) int {
	if f.pieces[first].kind != tokName || f.pieces[first].text == "static" {
		return -1
	}
	end := first + 1
	hasArguments := f.at(end).kind == tokLParen
	if hasArguments {
		end = int(f.pieces[end].partner) + 1
	}
	following := f.nextToken(end - 1)
	next := f.at(following)
	isHint := ir.HintNamed(next.text) != 0 && f.at(following+1).kind != tokLParen
	continuesHeader := next.blocks == 0 && (next.kind == tokReturn || next.text == "checks" || isHint)
	onNewLine := next.newlines > 0 || following > end && f.pieces[end].newlines > 0
	startsItem := isWordKind(next.kind) || next.kind == pieceDirective || next.kind == tokEOF || next.kind == tokRBrace ||
		next.kind == tokLParen && f.at(int(next.partner)+1).kind == tokAssign
	if startsItem && !continuesHeader && (hasArguments || onNewLine) {
		return end
	}
	return -1
}

// keepOnOneLine writes a clause with its whole block, if that is short: one statement, or data.
func (f *formatter) keepOnOneLine(first, body int) bool {
	head, closer := &f.pieces[first], int(f.pieces[body-1].partner)
	if f.countsLines || closer < body || closer-first > lineWidth ||
		head.kind == tokRBrace || head.kind == tokElse || f.continuesBlock(f.nextToken(closer)) {
		return false
	}
	if !f.opensSection(body-1) && body < closer && (f.clauseEnd(body) != closer || f.pieces[closer-1].kind == tokColon) {
		return false
	}
	space := func(i int) bool {
		if i > body {
			return f.spaceBefore(i, body)
		}
		return f.spaceBefore(i, first)
	}
	width := indentOf(head.blocks)
	for i := first; i <= closer; i++ {
		width += len(f.pieces[i].text)
		if i > first && space(i) {
			width++
		}
		if !f.pieces[i].isToken() || width > lineWidth || i > first && f.mustBreak(i) {
			return false
		}
	}
	f.startLine(first, indentOf(head.blocks), f.blankBefore(first))
	for i := first + 1; i <= closer; i++ {
		f.continueLine(i, space(i))
	}
	return true
}

// mustBreak reports whether piece i, within a clause, starts a line.
func (f *formatter) mustBreak(i int) bool {
	left, right := &f.pieces[i-1], &f.pieces[i]
	switch {
	case right.kind == pieceDirective, f.followsGoDeclaration(i) && !f.countsLines:
		return true
	case right.newlines == 0 || right.fixed && !right.spaced:
		return false
	}
	// A macro's argument may hold statements, whose lines are kept.
	endsStatement := right.parens > 0 && (left.kind == tokSemicolon || left.kind == tokLBrace && !f.opensStruct(i-1))
	return f.countsLines || !left.isToken() || right.kind == pieceComment || endsStatement
}

// followsGoDeclaration reports whether piece i comes just after `export "Go" "..."`.
func (f *formatter) followsGoDeclaration(i int) bool {
	return f.at(i-3).kind == tokExport && f.at(i-2).text == `"Go"` && f.at(i-1).kind == tokString && f.at(i).parens == 0
}

// lineEnd is the index of the first piece from i to end that goes on a later line than the last.
func (f *formatter) lineEnd(i, end, first int) int {
	if f.lastLine().closed {
		return i
	}
	width := len(f.lastLine().code)
	best, bestCost := -1, int32(math.MaxInt32)
	for ; i < end && !f.mustBreak(i); i++ {
		if f.countsLines {
			continue
		}
		// A break early in the line is a last resort.
		if cost, ok := f.breakCost(i, first); ok && (cost <= bestCost || width < lineWidth/3) {
			best, bestCost = i, cost
			if width < lineWidth/3 {
				bestCost = math.MaxInt32
			}
		}
		if f.pieces[i].kind == pieceComment {
			continue
		}
		width += len(f.pieces[i].text)
		if f.spaceBefore(i, first) {
			width++
		}
		if width > lineWidth && best >= 0 {
			return best
		}
	}
	return i
}

// text joins the lines, and aligns the comments at the ends of neighbouring ones.
func (f *formatter) text() string {
	var b strings.Builder
	column := 0
	for i, l := range f.lines {
		b.Write(l.code)
		if l.comment != "" {
			if i == 0 || f.lines[i-1].comment == "" {
				column = commentColumn(f.lines[i:])
			}
			b.WriteString(strings.Repeat(" ", max(column-utf8.RuneCount(l.code), 0)+1))
			b.WriteString(l.comment)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func commentColumn(lines []line) (column int) {
	for _, l := range lines {
		if l.comment == "" {
			break
		}
		if width := utf8.RuneCount(l.code); width < lineWidth*2/3 {
			column = max(column, width)
		}
	}
	return column
}
