package syntax

import (
	"math"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

var directiveNames = []string{
	"define", "undef", "include", "if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif", "line", "error", "warning", "pragma",
}

// branchNames are the directives that end a branch.
var branchNames = []string{"elif", "elifdef", "elifndef", "else", "endif"}

// conditional is an #if whose #endif is still to come.
type conditional struct {
	pos     cmm.Pos
	taken   bool // one of its branches has been chosen
	sawElse bool
}

// directive obeys the line whose '#' was just read.
func (pp *preprocessor) directive(hash cmm.Pos) {
	line := pp.lexer.restOfLine(pp.buffer())
	defer pp.release(line)
	if len(line) == 0 {
		return
	}
	word, args := line[0], line[1:]
	switch text := pp.text(word); text {
	case "define":
		pp.define(word, args)
	case "undef":
		if pp.hasMacroName(word, args) {
			pp.names[args[0].val].macro = nil
		}
	case "include":
		pp.include(word, args)
	case "if", "ifdef", "ifndef":
		pp.conditionals = append(pp.conditionals, conditional{pos: hash})
		fallthrough
	case "elif", "elifdef", "elifndef", "else", "endif":
		if !pp.enterBranch(word, args) {
			pp.skipBranches()
		}
	case "line":
		pp.renumber(word, args)
	case "error":
		pp.errorf(word.pos, "#error %s", pp.spell(args, word.pos))
	case "warning":
	case "pragma":
		pp.pragma(args)
	default:
		if word.kind == tokDecimal {
			pp.renumber(word, line)
			return
		}
		pp.errorf(word.pos, "unknown directive %s%s", pp.describe(word), cmm.DidYouMean(text, slices.Values(directiveNames)))
	}
}

func (pp *preprocessor) hasMacroName(word token, args []token) bool {
	if len(args) == 0 || args[0].kind != tokName {
		pp.errorf(word.pos, "#%s needs the name of a macro", pp.text(word))
		return false
	}
	return true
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
		if body, ok = pp.bindParams(&m, body[1:]); !ok {
			pp.errorf(args[1].pos, "a macro's parameters are at most %d different names, with commas between them", maxMacroParams)
			return
		}
	}
	if len(body) > 0 && (body[0].kind == tokPaste || body[len(body)-1].kind == tokPaste) {
		pp.errorf(macroName.pos, "a macro cannot start or end with '##'")
		return
	}
	m.body = pp.tokens.keep(body...)
	pp.names[macroName.val].macro = &pp.macros.keep(m)[0]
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
		switch text, m.variadic = strings.CutSuffix(pp.text(*last), "..."); {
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
		if text = text[length:]; text == "" {
			return
		}
		pp.body = append(pp.body, token{kind: tokPaste, pos: tok.pos})
	}
}

// enterBranch obeys a conditional directive, and reports whether the lines after it count.
func (pp *preprocessor) enterBranch(word token, args []token) bool {
	text := pp.text(word)
	if len(pp.conditionals) == pp.file.outerConditionals {
		pp.errorf(word.pos, "#%s without #if", text)
		return true
	}
	c := &pp.conditionals[len(pp.conditionals)-1]
	switch {
	case text == "endif":
		pp.conditionals = pp.conditionals[:len(pp.conditionals)-1]
		return true
	case c.sawElse:
		pp.errorf(word.pos, "#%s after #else", text)
	}
	c.sawElse = text == "else"
	switch {
	case c.taken:
		return false
	case c.sawElse:
		c.taken = true
	case text == "if" || text == "elif":
		c.taken = pp.condition(word, args)
	default:
		c.taken = pp.hasMacroName(word, args) && pp.isDefined(args[0]) != strings.HasSuffix(text, "ndef")
	}
	return c.taken
}

// skipBranches passes lines up to the next that count.
func (pp *preprocessor) skipBranches() {
	var line []token
	for depth := 0; pp.lexer.skipToDirective(); {
		if line = pp.lexer.restOfLine(line[:0]); len(line) == 0 {
			continue
		}
		switch text := pp.text(line[0]); {
		case text == "if" || text == "ifdef" || text == "ifndef":
			depth++
		case text == "endif" && depth > 0:
			depth--
		case depth == 0 && slices.Contains(branchNames, text) && pp.enterBranch(line[0], line[1:]):
			return
		}
	}
}

// renumber obeys `#line 12 "file"` and `# 12 "file"`.
func (pp *preprocessor) renumber(word token, args []token) {
	args = pp.appendExpanded(nil, args)
	if len(args) == 0 || args[0].kind != tokDecimal || args[0].val > math.MaxInt32 ||
		len(args) > 1 && args[1].kind != tokString {
		pp.errorf(word.pos, "#line takes a line number, and then may have a file name in quotes")
		return
	}
	file := ""
	if len(args) > 1 {
		file = pp.stringValue(args[1])
	}
	if l := &pp.lexer; l.offset < len(l.text) {
		pp.sources.Renumber(l.base+cmm.Pos(l.offset+1), file, int(args[0].val))
	}
}

var checkNames = map[string]cmm.Checks{"stack": cmm.StackCheck, "preempt": cmm.Preemption}

// pragma obeys `#pragma once` and `#pragma cmmc checks(...)`, and ignores those of other compilers.
func (pp *preprocessor) pragma(args []token) {
	switch {
	case len(args) == 0:
	case pp.isWord(args[0], "once"):
		pp.once[pp.file.key()] = true
	case pp.isWord(args[0], "cmmc"):
		list, opens := strings.CutPrefix(strings.ReplaceAll(pp.spell(args[1:], args[0].pos), " ", ""), "checks(")
		list, closes := strings.CutSuffix(list, ")")
		known := opens && closes
		pp.checks = 0
		for check := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
			pp.checks |= checkNames[check]
			known = known && checkNames[check] != 0
		}
		if !known {
			pp.errorf(args[0].pos, "expected '#pragma cmmc checks(...)' with any of 'stack' and 'preempt'")
		}
		if header, builtin := strings.CutPrefix(pp.file.name, BuiltinPrefix); builtin && pp.checks != 0 && pp.latestProc != 0 {
			pp.errorf(pp.latestProc, "this procedure would have no stack checks: include %s before it", header)
		}
	}
}
