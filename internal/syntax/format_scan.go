package syntax

import (
	"encoding/binary"
	"hash/fnv"
	"strings"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// The kinds of piece that are no token. Their text is kept as it is.
const (
	pieceComment = numTokenKinds + iota
	pieceDirective
)

// piece is a token, a comment or a directive of a file that is being formatted.
type piece struct {
	text     string
	kind     tokenKind
	spaced   bool  // the author put space or a comment before it
	fixed    bool  // a macro may stringize it, so spaced must stay as it is
	newlines int32 // between it and the piece before
	blocks   int32 // the braces around it, outside any parentheses
	parens   int32 // the other brackets around it
	partner  int32 // for a bracket, the index of the other one
	outer    int32 // the index of the opening bracket around it, or -1
	pos      ir.Pos
}

func (p *piece) isToken() bool { return p.kind != pieceComment && p.kind != pieceDirective }

// outline is a file split into pieces, without preprocessing.
type outline struct {
	pieces       []piece
	macros       map[string]bool // those that the file defines
	stringizes   bool
	otherHeaders bool // it includes more than Cmm.h, or is a header itself
	countsLines  bool // its meaning depends on the numbers of its lines

	sources ir.Sources
	lexer   lexer
	end     int     // of the last piece
	open    int32   // the innermost open bracket, or -1
	atIf    []int32 // open, at each #if around this place
}

// scanOutline reuses the storage of spare, if that is not nil.
func scanOutline(file File, spare []piece) (*outline, error) {
	text := plainText(file.Text)
	o := &outline{macros: map[string]bool{}, open: -1, otherHeaders: strings.HasSuffix(file.Name, ".h")}
	if len(text) > MaxFileSize {
		return nil, o.sources.Errorf(0, "%s is larger than %d MiB", file.Name, MaxFileSize>>20)
	}
	o.lexer = newLexer(newNameTable(), text, o.sources.AddFile(file.Name, text, 0))
	o.pieces = spare[:0]
	if spare == nil {
		o.pieces = make([]piece, 0, estimatePieces(o.lexer))
	}
	for {
		var tok token
		o.lexer.scan(&tok)
		if o.lexer.openComment != 0 {
			return nil, o.sources.Errorf(o.lexer.openComment, "this comment has no closing '*/'")
		}
		start := int(tok.pos - o.lexer.base)
		o.addComments(start)
		switch {
		case tok.kind == tokEOF && o.open >= 0:
			return nil, o.sources.Errorf(o.pieces[o.open].pos, "this '%s' is never closed", o.pieces[o.open].text)
		case tok.kind == tokEOF:
			return o, nil
		case tok.kind == tokHash && tok.flags&startsLine != 0:
			o.directive()
			o.add(pieceDirective, start, o.lexer.offset)
		default:
			if err := o.addToken(tok, start); err != nil {
				return nil, err
			}
		}
	}
}

func estimatePieces(l lexer) int {
	n := strings.Count(l.text, "//") + strings.Count(l.text, "/*")
	var tok token
	for l.scan(&tok); tok.kind != tokEOF; l.scan(&tok) {
		n++
	}
	return n
}

// digest sums up all that the file's meaning could depend on.
func (o *outline) digest() uint64 {
	h := fnv.New64a()
	var record []byte
	for i := range o.pieces {
		record = append(append(record[:0], o.pieces[i].text...), 0)
		if o.countsLines {
			record = binary.AppendVarint(record, int64(o.pieces[i].newlines))
		}
		h.Write(record)
	}
	return h.Sum64()
}

func (o *outline) add(kind tokenKind, start, end int) *piece {
	text := o.lexer.text
	p := piece{
		kind: kind, text: trimLineEnds(text[start:end]), pos: o.lexer.base + ir.Pos(start),
		newlines: int32(strings.Count(text[o.end:start], "\n")), outer: o.open,
	}
	p.blocks, p.parens = o.depth()
	o.pieces, o.end = grow.Append(o.pieces, p), end
	return &o.pieces[len(o.pieces)-1]
}

func (o *outline) depth() (blocks, parens int32) {
	if o.open < 0 {
		return 0, 0
	}
	bracket := &o.pieces[o.open]
	if bracket.kind == tokLBrace && bracket.parens == 0 {
		return bracket.blocks + 1, 0
	}
	return bracket.blocks, bracket.parens + 1
}

func trimLineEnds(text string) string {
	if !strings.Contains(text, "\n") {
		return strings.TrimRight(text, " \t")
	}
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = trimLineEnds(lines[i])
	}
	return strings.Join(lines, "\n")
}

// addComments adds those between the last piece and the given offset.
func (o *outline) addComments(until int) {
	for i := o.end; i < until; {
		end := max(o.lexer.skipBlank(i), i+1)
		if o.lexer.text[i] == '/' {
			o.add(pieceComment, i, end).spaced = true
		}
		i = end
	}
}

var openers = map[tokenKind]tokenKind{tokRParen: tokLParen, tokRBracket: tokLBracket, tokRBrace: tokLBrace}

func (o *outline) addToken(tok token, start int) error {
	kind, index, opener := tok.kind, int32(len(o.pieces)), o.open
	switch kind {
	case tokName:
		kind = o.lexer.names.names[tok.val].keyword
	case tokBadString:
		return o.sources.Errorf(tok.pos, "this string has no closing quote")
	case tokIllegal, tokHash, tokPaste:
		if _, parens := o.depth(); parens == 0 || kind == tokHash {
			return o.sources.Errorf(tok.pos, "stray character %q", o.lexer.names.text(tok))
		}
	case tokRParen, tokRBracket, tokRBrace:
		if opener < 0 || o.pieces[opener].kind != openers[kind] {
			r := ir.Reporter{Sources: &o.sources}
			r.Errorf(tok.pos, "this '%s' has no '%s' to close", spellings[kind], spellings[openers[kind]])
			if opener >= 0 {
				r.Notef(o.pieces[opener].pos, "the innermost open bracket is here")
			}
			return r.Err()
		}
		o.pieces[opener].partner, o.open = index, o.pieces[opener].outer
	}
	p := o.add(kind, start, o.lexer.offset)
	p.spaced, p.partner = tok.flags&afterSpace != 0, opener
	if kind == tokLParen || kind == tokLBracket || kind == tokLBrace {
		p.partner, o.open = index, index // its partner may be in another branch of an #if
	}
	o.countsLines = o.countsLines || p.text == "__LINE__"
	return nil
}

// directive passes a directive, or a whole `#if 0` branch, which need not be Cmm.
func (o *outline) directive() {
	for skipped := 0; ; {
		words := o.directiveWords()
		switch words[0] {
		case "if", "ifdef", "ifndef":
			o.atIf = append(o.atIf, o.open)
			if skipped > 0 || words[0] == "if" && words[1] == "0" && words[2] == "" {
				skipped++
			}
		case "elif", "else":
			if n := len(o.atIf); n > 0 {
				o.open = o.atIf[n-1]
			}
			if skipped == 1 {
				skipped = 0
			}
		case "endif":
			o.atIf, skipped = o.atIf[:max(len(o.atIf)-1, 0)], max(skipped-1, 0)
		case "define":
			o.macros[words[1]] = true
		case "include":
			o.otherHeaders = o.otherHeaders || words[1] != `"`+standardHeaderName+`"` && words[2] != standardHeaderName
		default:
			o.countsLines = o.countsLines || words[0] == "line" || words[0] != "" && isDigit(words[0][0])
		}
		if skipped == 0 || !o.lexer.skipToDirective() {
			return
		}
	}
}

// directiveWords reads the rest of a directive, and returns its first tokens.
func (o *outline) directiveWords() (words [3]string) {
	for i, tok := range o.lexer.restOfLine(nil) {
		text := o.lexer.names.text(tok)
		if i < len(words) {
			words[i] = text
		}
		o.stringizes = o.stringizes || tok.kind == tokHash
		o.countsLines = o.countsLines || text == "__LINE__"
	}
	return words
}

// fixArguments marks the arguments of each macro that could turn them into a string.
func (o *outline) fixArguments() {
	for i := 0; i+2 < len(o.pieces); i++ {
		if o.pieces[i].kind != tokName || !o.mayBeMacro(i) {
			continue
		}
		// The result of one macro may be the name of another.
		for open := o.nextToken(i); open < len(o.pieces) && o.pieces[open].kind == tokLParen; open = o.nextToken(i) {
			i = int(o.pieces[open].partner)
			for j := o.nextToken(open) + 1; j < i; j++ {
				o.pieces[j].fixed = true
			}
		}
	}
}

// nextToken is the index of the first piece after i that is no comment.
func (o *outline) nextToken(i int) int {
	for i++; i < len(o.pieces) && o.pieces[i].kind == pieceComment; {
		i++
	}
	return i
}

// mayBeMacro reports whether the name at i could be a macro other than those of Cmm.h.
func (o *outline) mayBeMacro(i int) bool {
	p, next := &o.pieces[i], o.nextToken(i)
	if o.macros[p.text] {
		return o.stringizes || o.otherHeaders
	}
	if next == len(o.pieces) || o.pieces[next].kind != tokLParen {
		return false
	}
	if _, isInfoTable := infoKinds[p.text]; isInfoTable || strings.Contains(standardHeader, "#define "+p.text+"(") {
		return false
	}
	if p.text == strings.ToUpper(p.text) {
		return true // the file that includes this one may define it, or the command line
	}
	if !o.otherHeaders {
		return false
	}
	if p.blocks == 0 {
		startsParams := i+3 < len(o.pieces) && isWordKind(o.pieces[i+2].kind) && isWordKind(o.pieces[i+3].kind)
		return !startsParams
	}
	if p.text == "catch" {
		return false
	}
	switch o.pieces[i-1].text {
	case "call", "jump", "ccall", `"C"`, "%":
		return false
	}
	return o.pieces[i+2].text != "likely"
}

func isWordKind(kind tokenKind) bool {
	return kind == tokName || tokType <= kind && kind < numTokenKinds
}
