package syntax

import (
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// unwinding is the reason for a panic that leaves part of the input unread, after an error.
type unwinding uint8

const (
	toRecoveryPoint unwinding = iota + 1
	toTheEnd                  // nothing sensible can follow
)

func (s *session) unwind(reason unwinding) {
	s.unwinding = reason
	panic(reason)
}

// catch, when deferred, ends the given kind of unwinding. It leaves other panics alone, since
// raising one again at each level of nesting takes quadratic time.
func (s *session) catch(reason unwinding) {
	if s.unwinding == reason {
		s.unwinding, _ = 0, recover()
	}
}

func (s *session) errorf(pos ir.Pos, format string, args ...any) {
	s.leaveToMainParser()
	s.errors.Errorf(pos, format, args...)
	if s.errors.Full() || s.errors.Count() > 100*ir.MaxErrors {
		s.unwind(toTheEnd)
	}
}

func (s *session) fatalf(pos ir.Pos, format string, args ...any) {
	s.errorf(pos, format, args...)
	s.unwind(toTheEnd)
}

func (s *session) tooDeep(pos ir.Pos) { s.fatalf(pos, "this nests more than %d deep", maxNesting) }

func (s *session) lineOf(pos ir.Pos) ir.Position {
	at := s.sources.Position(pos)
	at.Column = 0
	return at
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

func (p *parser) failf(pos ir.Pos, format string, args ...any) {
	if p.misexpanded.Line == 0 || p.lineOf(pos) != p.misexpanded {
		p.errorf(pos, format, args...)
	}
	p.unwind(toRecoveryPoint)
}

const aName = "a name"

var reservedKinds = map[tokenKind]string{tokType: "type", tokRegister: "register"}

func (p *parser) unexpected(wanted string) {
	switch p.tok.kind {
	case tokType, tokRegister:
		if wanted == aName {
			p.failf(p.tok.pos, "%s is a %s, and cannot be a name", p.describe(p.tok), reservedKinds[p.tok.kind])
		}
	case tokBadString:
		p.lostBrace = p.lostBrace || strings.Contains(p.text(p.tok), "}")
		p.failf(p.tok.pos, "this string has no closing quote")
	case tokIllegal:
		if p.text(p.tok)[0] == '\'' {
			p.failf(p.tok.pos, "Cmm has no character literals; write the character's number")
		}
	case tokEOF:
		if p.damaged {
			p.unwind(toTheEnd)
		}
		p.fatalf(p.previous.pos, "expected %s after this, but the file ends", wanted)
	}
	p.failf(p.tok.pos, "expected %s, but found %s", wanted, p.describe(p.tok))
}

func (p *parser) unknownType(tok token) {
	text := p.text(tok)
	if strings.Contains(standardHeader, "#define "+text+" ") && p.lookup("W_").macro == nil {
		p.fatalf(tok.pos, `unknown type '%s'; it needs #include "Cmm.h"`, text)
	}
	p.failf(tok.pos, "unknown type '%s'%s", text, p.didYouMean(text, func(n *name) bool {
		if m := n.macro; m != nil && len(m.body) == 1 && m.body[0].kind == tokName {
			n = &p.names[m.body[0].val]
		}
		return n.keyword == tokType
	}))
}

// didYouMean suggests the nearest of the file's names that suit.
func (p *parser) didYouMean(text string, suits func(*name) bool) string {
	return spelling.DidYouMean(text, func(yield func(string) bool) {
		for i := range p.names {
			if suits(&p.names[i]) && !yield(p.names[i].text) {
				return
			}
		}
	})
}

// skipToken passes a token while recovering from an error.
func (p *parser) skipToken() {
	switch p.tok.kind {
	case tokLBrace:
		p.braces++
	case tokRBrace:
		p.braces = max(p.braces-1, 0)
	}
	p.damaged = true
	p.next()
}

// recovering reads items up to a closing brace, and skips the rest of any item that has an error.
func (p *parser) recovering(item func(*parser)) {
	depth, braces := p.depth, p.braces
	for !p.tryItems(item) {
		p.depth, p.damaged = depth, true
		for p.tok.kind != tokEOF && (p.tok.kind != tokRBrace || p.braces > braces) {
			p.skipToken()
			if last := p.previous.kind; p.braces == braces && (last == tokSemicolon || last == tokRBrace && p.endsItem()) {
				break
			}
		}
	}
}

// endsItem reports whether the brace that was just skipped ends a statement.
func (p *parser) endsItem() bool { return p.tok.kind != tokElse && p.tok.kind != tokLBracket }

func (p *parser) tryItems(item func(*parser)) (ok bool) {
	defer p.catch(toRecoveryPoint)
	for p.tok.kind != tokRBrace && p.tok.kind != tokEOF {
		item(p)
	}
	return true
}

// skipDeclaration goes on to what looks like the next one. Asking for the first column keeps the
// statements after a stray brace from each getting an error.
func (p *parser) skipDeclaration() {
	p.resetProc()
	p.depth = 0
	for p.tok.kind != tokEOF {
		p.skipToken()
		ended := p.previous.kind == tokSemicolon || p.previous.kind == tokRBrace
		if p.braces == 0 && ended && p.tok.kind != tokRBrace && p.sources.Position(p.tok.pos).Column == 1 &&
			(p.tok.kind != tokName || p.peek() != tokColon) {
			return
		}
	}
}
