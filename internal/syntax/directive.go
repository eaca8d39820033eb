package syntax

import (
	"math"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

var directiveNames = []string{
	"define", "undef", "include", "if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif", "line", "error", "warning", "pragma",
}

// branchNames are the directives that end a branch.
var branchNames = []string{"elif", "elifdef", "elifndef", "else", "endif"}

// conditional is an #if whose #endif is still to come.
type conditional struct {
	pos     ir.Pos
	taken   bool // one of its branches has been chosen
	sawElse bool
}

// directive obeys the line whose '#' was just read.
func (pp *preprocessor) directive(hash ir.Pos) {
	line := pp.lexer.restOfLine(pp.buffer())
	defer pp.release(line)
	if len(line) == 0 {
		return
	}
	word, args := line[0], line[1:]
	text := pp.text(word)
	switch {
	case text == "line":
		pp.renumber(word, args)
		return
	case word.kind == tokDecimal:
		pp.renumber(word, line)
		return
	}
	pp.noteChange()
	switch text {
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
	case "error":
		pp.errorf(word.pos, "#error %s", pp.spell(args, word.pos))
	case "warning":
	case "pragma":
		pp.pragma(args)
	default:
		pp.errorf(word.pos, "unknown directive %s%s", pp.describe(word), spelling.DidYouMean(text, slices.Values(directiveNames)))
	}
}

func (pp *preprocessor) hasMacroName(word token, args []token) bool {
	if len(args) == 0 || args[0].kind != tokName {
		pp.errorf(word.pos, "#%s needs the name of a macro", pp.text(word))
		return false
	}
	return true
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
		line = pp.lexer.restOfLine(line[:0])
		if len(line) == 0 {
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
		pp.addRenumbering(renumbering{l.base + ir.Pos(l.offset+1), file, int(args[0].val)})
	}
}

// renumbering is what a #line directive says of the line at pos.
type renumbering struct {
	pos  ir.Pos
	file string
	line int
}

func (s *session) addRenumbering(r renumbering) {
	if s.part != nil {
		s.part.renumberings = append(s.part.renumberings, r)
	} else {
		s.sources.Renumber(r.pos, r.file, r.line)
	}
}

var checkNames = map[string]ir.Checks{"stack": ir.StackCheck, "preempt": ir.Preemption}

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
