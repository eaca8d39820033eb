package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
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
	checks       cmm.Checks
	latestProc   cmm.Pos // where the parser last began a procedure
	counter      uint64
	misexpanded  cmm.Position // the last line on which a macro had the wrong arguments
}

// replay is a list of tokens that is read before the rest of the input.
type replay struct {
	tokens []token
	next   int
	macro  *macro // it does not expand within these tokens
	sealed bool   // its end reads as tokEOF, and its tokens belong to the caller
}

type macro struct {
	name       cmm.Pos
	nameLength int
	size       int // of the definition, from the name on
	params     int // -1 if there is no list
	variadic   bool
	active     bool
	opaque     bool // built in, so its tokens all stand where it is used
	body       []token
	compute    func(pp *preprocessor, use cmm.Pos) token
}

func (s *session) errorf(pos cmm.Pos, format string, args ...any) {
	s.errors.Errorf(pos, format, args...)
	if s.errors.Full() || s.errors.Count() > 100*cmm.MaxErrors {
		s.unwind(toTheEnd)
	}
}

func (s *session) fatalf(pos cmm.Pos, format string, args ...any) {
	s.errorf(pos, format, args...)
	s.unwind(toTheEnd)
}

func (s *session) tooDeep(pos cmm.Pos) { s.fatalf(pos, "this nests more than %d deep", maxNesting) }

func (s *session) lineOf(pos cmm.Pos) cmm.Position {
	at := s.sources.Position(pos)
	at.Column = 0
	return at
}

func (pp *preprocessor) spend(steps int, pos cmm.Pos) {
	if pp.work -= steps; pp.work < 0 {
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

func (pp *preprocessor) pushReplay(r replay, pos cmm.Pos) {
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

// expand starts the expansion of m at use. It reports false if m needs arguments and has none.
func (pp *preprocessor) expand(m *macro, use token) bool {
	var args [][]token
	if m.params >= 0 {
		var next token
		if pp.readUnexpanded(&next); next.kind != tokLParen {
			if next.kind != tokEOF {
				pp.pushReplay(replay{tokens: append(pp.buffer(), next)}, use.pos)
			}
			return false
		}
		var few [8][]token
		var all []token
		args, all = pp.arguments(m, use, few[:0])
		defer pp.release(all)
	}
	tokens := pp.substitute(m, use, args)
	if len(tokens) > 0 {
		tokens[0].flags = tokens[0].flags&^afterSpace | use.flags&afterSpace
	}
	m.active = true
	pp.pushReplay(replay{tokens: tokens, macro: m}, use.pos)
	return true
}

// arguments reads a macro's arguments after their opening parenthesis. They are parts of all.
func (pp *preprocessor) arguments(m *macro, use token, args [][]token) (_ [][]token, all []token) {
	all = pp.buffer()
	var tok token
	for depth, start := 1, 0; depth > 0; {
		pp.readUnexpanded(&tok)
		pp.spend(1, use.pos)
		switch tok.kind {
		case tokEOF:
			pp.fatalf(use.pos, "the arguments of macro '%s' have no closing ')'", pp.text(use))
		case tokLParen:
			if depth++; depth > maxNesting {
				pp.tooDeep(tok.pos)
			}
		case tokRParen:
			depth--
		}
		if depth == 0 || depth == 1 && tok.kind == tokComma && (!m.variadic || len(args) < m.params-1) {
			args, start = append(args, all[start:]), len(all)
		} else {
			all = grow.Append(all, tok)
		}
	}
	if m.variadic && len(args) == m.params-1 {
		args = append(args, nil)
	}
	if len(args) != m.params && (m.params > 0 || len(args) > 1 || len(all) > 0) {
		pp.errors.Errorf(use.pos, "wrong number of arguments for macro '%s': it takes %d, and has %d",
			pp.text(use), m.params, len(args))
		pp.errors.Notef(m.name, "the macro is defined here")
		pp.misexpanded = pp.lineOf(use.pos)
		args = append(args, make([][]token, m.params)...)
	}
	return args, all
}

// substitute returns m's body with args in place, stringized and pasted.
func (pp *preprocessor) substitute(m *macro, use token, args [][]token) []token {
	start := use.pos
	if !m.opaque {
		if start = pp.sources.AddExpansion(use.pos, m.name, m.nameLength, m.size); start == 0 {
			pp.spend(pp.work+1, use.pos)
		}
	}
	out := pp.buffer()
	pasting, leftEmpty := false, false
	body := m.body
	if m.variadic {
		body = pp.chooseOptional(body, len(args[m.params-1]) > 0, use.pos)
	}
	for i := 0; i < len(body); i++ {
		tok, mark := body[i], len(out)
		if m.opaque {
			tok.pos = start
		} else {
			tok.pos += start - m.name
		}
		switch {
		case tok.kind == tokPaste:
			pasting = true
			continue
		case tok.kind == tokHash && i+1 < len(body) && body[i+1].kind == tokParam:
			i++
			tok.kind, tok.val = tokString, pp.stringize(args[body[i].val], use.pos)
			out = append(out, tok)
		case tok.kind != tokParam:
			out = append(out, tok)
		case pasting && m.variadic && int(tok.val) == m.params-1 && i >= 2 && body[i-2].kind == tokComma:
			// GNU C drops the comma of `, ## __VA_ARGS__` if there is nothing after it.
			if pasting = false; len(args[tok.val]) == 0 {
				out, mark = out[:mark-1], mark-1
			}
			out = append(out, args[tok.val]...)
		case pasting || i+1 < len(body) && body[i+1].kind == tokPaste:
			out = append(out, args[tok.val]...)
		default:
			out = pp.appendExpanded(out, args[tok.val])
		}
		pp.spend(1+len(out)-mark, use.pos)
		empty := len(out) == mark
		if !empty {
			out[mark].flags = out[mark].flags&^afterSpace | tok.flags&afterSpace
			if pasting && !leftEmpty && mark > 0 && pp.paste(&out[mark-1], out[mark]) {
				out = append(out[:mark], out[mark+1:]...)
			}
		}
		pasting, leftEmpty = false, empty && (leftEmpty || !pasting)
	}
	return out
}

// chooseOptional replaces each `__VA_OPT__(tokens)` in body with those tokens, or with none.
func (pp *preprocessor) chooseOptional(body []token, keep bool, pos cmm.Pos) []token {
	isOptional := func(tok token) bool { return pp.isWord(tok, "__VA_OPT__") }
	if !slices.ContainsFunc(body, isOptional) {
		return body
	}
	pp.spend(len(body), pos)
	chosen := make([]token, 0, len(body))
	for i, depth := 0, 0; i < len(body); i++ {
		switch tok := body[i]; {
		case depth == 0 && isOptional(tok) && i+1 < len(body) && body[i+1].kind == tokLParen:
			i, depth = i+1, 1
			continue
		case depth > 0 && tok.kind == tokLParen:
			depth++
		case depth > 0 && tok.kind == tokRParen:
			if depth--; depth == 0 {
				continue
			}
		}
		if keep || depth == 0 {
			chosen = append(chosen, body[i])
		}
	}
	return chosen
}

// paste joins right to left if they make one token. GHC's preprocessor too accepts those that do not.
func (pp *preprocessor) paste(left *token, right token) bool {
	l := newLexer(pp.nameTable, pp.text(*left)+pp.text(right), 0)
	pp.spend(len(l.text), left.pos)
	var joined token
	if l.scan(&joined); joined.kind == tokEOF || l.offset < len(l.text) {
		return false
	}
	left.kind, left.val, left.flags = joined.kind, joined.val, left.flags&^neverExpand
	return true
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (pp *preprocessor) stringize(tokens []token, pos cmm.Pos) uint64 {
	return pp.intern(`"` + quoteEscaper.Replace(pp.spell(tokens, pos)) + `"`)
}

// spell writes tokens as text, with one space wherever they had any.
func (pp *preprocessor) spell(tokens []token, pos cmm.Pos) string {
	var b strings.Builder
	for i, tok := range tokens {
		if i > 0 && tok.flags&afterSpace != 0 {
			b.WriteByte(' ')
		}
		text := pp.text(tok)
		pp.spend(len(text), pos)
		b.WriteString(text)
	}
	return b.String()
}

func (pp *preprocessor) defineComputedMacros() {
	pp.lookup("__LINE__").macro = &macro{compute: func(pp *preprocessor, use cmm.Pos) token {
		return token{kind: tokDecimal, val: uint64(pp.sources.Position(use).Line)}
	}}
	pp.lookup("__FILE__").macro = &macro{compute: func(pp *preprocessor, use cmm.Pos) token {
		return token{kind: tokString, val: pp.intern(`"` + quoteEscaper.Replace(pp.sources.Position(use).File) + `"`)}
	}}
	pp.lookup("__COUNTER__").macro = &macro{compute: func(pp *preprocessor, _ cmm.Pos) token {
		pp.counter++
		return token{kind: tokDecimal, val: pp.counter - 1}
	}}
}

// describe names tok for a message.
func (pp *preprocessor) describe(tok token) string {
	const longest = 40
	text := pp.text(tok)
	switch {
	case tok.kind == tokEOF:
		return "the end of the input"
	case tok.kind == tokIllegal:
		return "the stray character " + strconv.Quote(text)
	case len(text) > longest:
		text = text[:longest] + "..."
	}
	return "'" + text + "'"
}
