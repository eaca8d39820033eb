package syntax

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

type macro struct {
	name       ir.Pos
	nameLength int
	size       int // of the definition, from the name on
	params     int // -1 if there is no list
	variadic   bool
	active     bool
	opaque     bool // built in, so its tokens all stand where it is used
	body       []token
	compute    func(pp *preprocessor, use ir.Pos) token
}

func (pp *preprocessor) define(word token, args []token) {
	if !pp.hasMacroName(word, args) {
		return
	}
	macroName, body := args[0], args[1:]
	m := macro{
		name: macroName.pos, nameLength: len(pp.text(macroName)), params: -1, opaque: pp.file.opaque,
		size: int(args[len(args)-1].pos-macroName.pos) + 1,
	}
	if len(body) > 0 && body[0].kind == tokLParen && body[0].flags&afterSpace == 0 {
		var ok bool
		body, ok = pp.bindParams(&m, body[1:])
		if !ok {
			pp.errorf(args[1].pos, "a macro's parameters are at most %d different names, with commas between them", maxMacroParams)
			return
		}
	}
	if len(body) > 0 && (body[0].kind == tokPaste || body[len(body)-1].kind == tokPaste) {
		pp.errorf(macroName.pos, "a macro cannot start or end with '##'")
		return
	}
	m.body = pp.tokens.Keep(body...)
	pp.names[macroName.val].macro = &pp.macros.Keep(m)[0]
}

// bindParams reads the parameter list that tokens start with, and marks its uses in the body.
func (pp *preprocessor) bindParams(m *macro, tokens []token) (body []token, ok bool) {
	end := slices.IndexFunc(tokens, func(tok token) bool { return tok.kind == tokRParen })
	if end < 0 || end >= 2*maxMacroParams || end > 0 && tokens[end-1].kind == tokComma {
		return nil, false
	}
	list, body := tokens[:end], tokens[end+1:]
	params := make([]uint64, 0, 8)
	if end > 0 {
		// The variadic parameter is `...`, `name ...` or `name...`, which reads as one name.
		last := &list[end-1]
		var text string
		text, m.variadic = strings.CutSuffix(pp.text(*last), "...")
		switch {
		case !m.variadic:
		case text != "":
			last.val = pp.intern(text)
		case end%2 == 0:
			list = list[:end-1]
		default:
			last.kind, last.val = tokName, pp.intern("__VA_ARGS__")
		}
	}
	for i, tok := range list {
		switch {
		case i%2 == 0 && tok.kind == tokName && !slices.Contains(params, tok.val):
			params = append(params, tok.val)
		case i%2 == 0 || tok.kind != tokComma:
			return nil, false
		}
	}
	m.params = len(params)
	pp.body = pp.body[:0]
	for _, tok := range body {
		if tok.kind == tokName {
			pp.bindName(tok, params)
		} else {
			pp.body = append(pp.body, tok)
		}
	}
	return pp.body, true
}

// bindName appends a name to pp.body, with a tokParam for each of params in it. To C's
// preprocessor, which GHC uses, `x.done` is three tokens, so its parts are pasted together again.
func (pp *preprocessor) bindName(tok token, params []uint64) {
	text := pp.text(tok)
	for isParam := slices.Contains(params, tok.val); ; tok.flags = 0 {
		length := len(text)
		if i := strings.IndexAny(text, ".$@"); i >= 0 && !isParam {
			length = max(i, 1)
		}
		tok.kind, tok.val = tokName, pp.intern(text[:length])
		if index := slices.Index(params, tok.val); index >= 0 {
			tok.kind, tok.val = tokParam, uint64(index)
		}
		pp.body = append(pp.body, tok)
		text = text[length:]
		if text == "" {
			return
		}
		pp.body = append(pp.body, token{kind: tokPaste, pos: tok.pos})
	}
}

// expand starts the expansion of m at use. It reports false if m needs arguments and has none.
func (pp *preprocessor) expand(m *macro, use token) bool {
	var args [][]token
	if m.params >= 0 {
		var next token
		pp.readUnexpanded(&next)
		if next.kind != tokLParen {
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
			depth++
			if depth > maxNesting {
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
		pp.leaveToMainParser()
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
		start = pp.addExpansion(expansion{use: use.pos, macro: m})
		if start == 0 {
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
			pasting = false
			if len(args[tok.val]) == 0 {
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

// expansion is a use of a macro whose tokens have positions of their own.
type expansion struct {
	use   ir.Pos
	macro *macro
}

// addExpansion returns the position of the macro's name in this use, or 0 if there are too many.
func (s *session) addExpansion(e expansion) ir.Pos {
	sources := s.sources
	if s.part != nil {
		sources, s.part.expansions = &s.part.sources, append(s.part.expansions, e)
	}
	return sources.AddExpansion(e.use, e.macro.name, e.macro.nameLength, e.macro.size)
}

// chooseOptional replaces each `__VA_OPT__(tokens)` in body with those tokens, or with none.
func (pp *preprocessor) chooseOptional(body []token, keep bool, pos ir.Pos) []token {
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
			depth--
			if depth == 0 {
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
	l.scan(&joined)
	if joined.kind == tokEOF || l.offset < len(l.text) {
		return false
	}
	left.kind, left.val, left.flags = joined.kind, joined.val, left.flags&^neverExpand
	return true
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (pp *preprocessor) stringize(tokens []token, pos ir.Pos) uint64 {
	return pp.intern(`"` + quoteEscaper.Replace(pp.spell(tokens, pos)) + `"`)
}

// spell writes tokens as text, with one space wherever they had any.
func (pp *preprocessor) spell(tokens []token, pos ir.Pos) string {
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
	pp.lookup("__LINE__").macro = &macro{compute: func(pp *preprocessor, use ir.Pos) token {
		return token{kind: tokDecimal, val: uint64(pp.sources.Position(use).Line)}
	}}
	pp.lookup("__FILE__").macro = &macro{compute: func(pp *preprocessor, use ir.Pos) token {
		return token{kind: tokString, val: pp.intern(`"` + quoteEscaper.Replace(pp.sources.Position(use).File) + `"`)}
	}}
	pp.lookup("__COUNTER__").macro = &macro{compute: func(pp *preprocessor, _ ir.Pos) token {
		pp.counter++
		return token{kind: tokDecimal, val: pp.counter - 1}
	}}
}
