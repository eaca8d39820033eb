package syntax

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// preprocessor streams the tokens of one file and its headers, with macros expanded.
type preprocessor struct {
	*nameTable
	*session
	lexer        lexer
	file         openFile
	includers    []suspendedFile
	conditionals []conditional
	once         map[string]bool // files that said #pragma once
	included     map[string]bool
	replays      []replay
	buffers      [][]token // spare ones
	body         []token   // of the macro that is being defined
	work         int       // the steps that are left
	checks       ir.Checks
	latestProc   ir.Pos // where the parser last began a procedure
	changes      int    // counts what makes the same text mean something else, such as directives
	counter      uint64
	misexpanded  ir.Position // the last line on which a macro had the wrong arguments
}

// replay is a list of tokens that is read before the rest of the input.
type replay struct {
	tokens []token
	next   int
	macro  *macro // it does not expand within these tokens
	sealed bool   // its end reads as tokEOF, and its tokens belong to the caller
}

func (pp *preprocessor) spend(steps int, pos ir.Pos) {
	pp.work -= steps
	if pp.work < 0 {
		pp.fatalf(pos, "macros and includes expand to too much text")
	}
}

// read gives the next token, with macros expanded.
func (pp *preprocessor) read(tok *token) {
	pp.readUnexpanded(tok)
	pp.expandFrom(tok)
}

// expandFrom replaces tok, which was just read, with the first token of its full expansion.
func (pp *preprocessor) expandFrom(tok *token) {
	for tok.kind == tokName && tok.flags&neverExpand == 0 {
		m := pp.names[tok.val].macro
		switch {
		case m == nil:
			return
		case m.compute != nil:
			pp.leaveToMainParser()
			made := m.compute(pp, tok.pos)
			tok.kind, tok.val = made.kind, made.val
			return
		case m.opaque && m.params < 0 && len(m.body) == 1 && !pp.isMacro(m.body[0]):
			tok.kind, tok.val = m.body[0].kind, m.body[0].val
			return
		case !pp.expand(m, *tok):
			return
		}
		pp.readUnexpanded(tok)
	}
}

func (pp *preprocessor) isMacro(tok token) bool {
	return tok.kind == tokName && pp.names[tok.val].macro != nil
}

func (pp *preprocessor) readUnexpanded(tok *token) {
	for len(pp.replays) > 0 {
		r := &pp.replays[len(pp.replays)-1]
		if r.next < len(r.tokens) {
			*tok = r.tokens[r.next]
			r.next++
			if pp.isMacro(*tok) && pp.names[tok.val].macro.active {
				tok.flags |= neverExpand
			}
			return
		}
		if r.sealed {
			tok.kind = tokEOF
			return
		}
		if r.macro != nil {
			r.macro.active = false
		}
		pp.release(r.tokens)
		pp.replays = pp.replays[:len(pp.replays)-1]
	}
	pp.lexer.scan(tok)
	pp.obeyDirectives(tok)
}

// obeyDirectives goes on from tok, which the lexer just gave, to a token of the program.
func (pp *preprocessor) obeyDirectives(tok *token) {
	for {
		switch {
		case tok.kind == tokHash && tok.flags&startsLine != 0:
			pp.directive(tok.pos)
		case tok.kind != tokEOF || !pp.leaveFile():
			return
		}
		pp.lexer.scan(tok)
	}
}

func (pp *preprocessor) buffer() []token {
	n := len(pp.buffers)
	if n == 0 {
		return nil
	}
	spare := pp.buffers[n-1]
	pp.buffers = pp.buffers[:n-1]
	return spare
}

func (pp *preprocessor) release(tokens []token) { pp.buffers = append(pp.buffers, tokens[:0]) }

func (pp *preprocessor) pushReplay(r replay, pos ir.Pos) {
	if len(pp.replays) >= maxMacroNesting {
		pp.fatalf(pos, "macros nest more than %d deep", maxMacroNesting)
	}
	pp.replays = append(pp.replays, r)
}

// appendExpanded appends the full expansion of tokens, taken apart from whatever follows them.
func (pp *preprocessor) appendExpanded(out, tokens []token) []token {
	if len(tokens) == 0 {
		return out
	}
	pp.pushReplay(replay{tokens: tokens, sealed: true}, tokens[0].pos)
	var tok token
	for pp.read(&tok); tok.kind != tokEOF; pp.read(&tok) {
		out = grow.Append(out, tok)
	}
	pp.replays = pp.replays[:len(pp.replays)-1]
	return out
}
