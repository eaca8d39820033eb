package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

const byteOrderMark = "\xef\xbb\xbf"

// plainText drops a byte-order mark, and ends every line with LF alone.
func plainText(text string) string {
	text = strings.TrimPrefix(text, byteOrderMark)
	if strings.Contains(text, "\r") {
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	}
	return text
}

// maxDecimalDigits is the length of the largest 64-bit integer.
const maxDecimalDigits = len("18446744073709551615")

// firstKinds gives the kind of token that a byte starts, and pairKinds those of two bytes.
var firstKinds, pairKinds = func() (first [256]tokenKind, pairs [tokShl][tokShl]tokenKind) {
	for c := range first {
		switch {
		case '0' <= c && c <= '9':
			first[c] = tokDecimal
		case 'a' <= c|0x20 && c|0x20 <= 'z', c == '_', c == '.', c == '$', c == '@':
			first[c] = tokName
		case c == '"':
			first[c] = tokString
		default:
			first[c] = tokIllegal
		}
	}
	for kind := tokLParen; kind < tokShl; kind++ {
		first[spellings[kind][0]] = kind
	}
	for kind := tokShl; kind < tokDotDot; kind++ {
		pairs[first[spellings[kind][0]]][first[spellings[kind][1]]] = kind
	}
	return first, pairs
}()

func isNameByte(c byte) bool { return firstKinds[c] <= tokName }

func isDigit(c byte) bool { return c-'0' < 10 }

// lexer splits one text into tokens. It refuses nothing, since the text may be skipped or
// stringized: what is wrong becomes a token that the parser has no use for.
type lexer struct {
	names       *nameTable
	text        string
	offset      int
	base        ir.Pos     // of text[0]
	flags       tokenFlags // for the next token
	inDirective bool       // the end of the line reads as tokEOF
	nextCut     int        // the offset from which the rest may be cut into parts again
	openComment ir.Pos     // a comment that the text ends in
}

func newLexer(names *nameTable, text string, base ir.Pos) lexer {
	return lexer{names: names, text: text, base: base, flags: startsLine}
}

func (l *lexer) byteAt(i int) byte {
	if i < len(l.text) {
		return l.text[i]
	}
	return 0
}

// scan reads the next token into tok.
func (l *lexer) scan(tok *token) {
	text, i := l.text, l.offset
	flags := l.flags
	l.flags = 0
	for uint(i) < uint(len(text)) {
		c := text[i]
		if c == ' ' {
			flags |= afterSpace
			i++
			continue
		}
		kind := firstKinds[c]
		tok.flags, tok.pos = flags, l.base+ir.Pos(i)
		switch {
		case kind == tokName && c != '.':
			hash, end := hashByte(hashSeed, c), i+1
			for ; uint(end) < uint(len(text)) && isNameByte(text[end]); end++ {
				hash = hashByte(hash, text[end])
			}
			if l.byteAt(end) == '\\' {
				l.scanWord(tok, tokName, i)
				return
			}
			tok.kind, tok.val, l.offset = tokName, l.names.internHashed(text[i:end], hash), end
			return
		case kind >= tokLParen && kind != tokSlash:
			i++
			if pair := pairKinds[kind][firstKinds[l.byteAt(i)]]; pair != tokEOF {
				kind = pair
				i++
			}
			tok.kind, l.offset = kind, i
			return
		case kind == tokDecimal:
			l.scanNumber(tok, i)
			return
		case c == '\n':
			if l.inDirective {
				tok.kind, l.offset = tokEOF, i
				return
			}
			flags |= afterSpace | startsLine
			i++
		default:
			end := l.skipBlank(i)
			if end == i {
				l.scanRare(tok, i)
				return
			}
			if c != '\\' {
				flags |= afterSpace
			}
			i = end
		}
	}
	*tok, l.offset = token{kind: tokEOF, flags: flags, pos: l.base + ir.Pos(len(text))}, len(text)
}

// restOfLine appends the remaining tokens of a directive to line.
func (l *lexer) restOfLine(line []token) []token {
	l.inDirective = true
	var tok token
	for l.scan(&tok); tok.kind != tokEOF; l.scan(&tok) {
		line = grow.Append(line, tok)
	}
	l.inDirective = false
	return line
}

// skipToDirective passes the '#' of the next directive, and reports false if there is none.
func (l *lexer) skipToDirective() bool {
	var tok token
	for l.scan(&tok); tok.kind != tokEOF; l.scan(&tok) {
		if tok.kind == tokHash && tok.flags&startsLine != 0 {
			return true
		}
	}
	return false
}

// skipSplice passes a backslash that ends its line, if there is one at i.
func (l *lexer) skipSplice(i int) int {
	if l.byteAt(i) != '\\' {
		return i
	}
	end := i + 1
	for c := l.byteAt(end); c == ' ' || c == '\t'; c = l.byteAt(end) {
		end++
	}
	if l.byteAt(end) != '\n' {
		return i
	}
	return end + 1
}

// skipBlank passes one comment, splice or space at i, but no line end.
func (l *lexer) skipBlank(i int) int {
	switch rest := l.text[i:]; {
	case strings.IndexByte(" \t\f\v", rest[0]) >= 0:
		return i + 1
	case strings.HasPrefix(rest, "/*"):
		if length := strings.Index(rest[2:], "*/"); length >= 0 {
			return i + length + len("/**/")
		}
		l.openComment = l.base + ir.Pos(i)
		return len(l.text)
	case strings.HasPrefix(rest, "//"):
		return l.lineCommentEnd(i)
	}
	return l.skipSplice(i)
}

func (l *lexer) lineCommentEnd(i int) int {
	for {
		length := strings.IndexByte(l.text[i:], '\n')
		if length < 0 {
			return len(l.text)
		}
		if !strings.HasSuffix(strings.TrimRight(l.text[i:i+length], " \t"), `\`) {
			return i + length
		}
		i += length + 1
	}
}

func (l *lexer) scanNumber(tok *token, start int) {
	text, end, value := l.text, start, uint64(0)
	for ; uint(end) < uint(len(text)) && isDigit(text[end]); end++ {
		value = 10*value + uint64(text[end]-'0')
	}
	next, digits := l.byteAt(end), end-start
	if isNameByte(next) || next == '\\' || digits >= maxDecimalDigits || digits > 1 && text[start] == '0' {
		l.scanWord(tok, tokNumber, start)
		return
	}
	tok.kind, tok.val, l.offset = tokDecimal, value, end
}

// scanWord reads any name or number, even one that is spliced over several lines.
func (l *lexer) scanWord(tok *token, kind tokenKind, start int) {
	decimal := kind == tokNumber && l.byteAt(start+1)|0x20 != 'x'
	end := start + 1
	for {
		i := l.skipSplice(end)
		c := l.byteAt(i)
		exponentSign := decimal && (c == '+' || c == '-') && l.text[end-1]|0x20 == 'e'
		if !isNameByte(c) && !exponentSign || kind == tokNumber && strings.HasPrefix(l.text[i:], "..") {
			break
		}
		end = i + 1
	}
	l.setText(tok, kind, start, end)
}

func (l *lexer) scanRare(tok *token, start int) {
	switch rest := l.text[start:]; {
	case rest[0] == '/':
		tok.kind, l.offset = tokSlash, start+1
	case rest[0] == '"':
		l.scanString(tok, start)
	case rest[0] == '\'':
		l.setText(tok, tokIllegal, start, start+characterLength(rest))
	case strings.HasPrefix(rest, "..."):
		tok.kind, l.offset = tokEllipsis, start+3
	case strings.HasPrefix(rest, ".."):
		tok.kind, l.offset = tokDotDot, start+2
	case rest[0] == '.':
		l.scanWord(tok, tokName, start)
	default:
		_, size := utf8.DecodeRuneInString(rest)
		l.setText(tok, tokIllegal, start, start+size)
	}
}

// characterLength measures the C character constant that text starts with, or else its quote.
func characterLength(text string) int {
	const longest = len(`'\x41'`)
	text, _, _ = strings.Cut(text[:min(len(text), longest)], "\n")
	switch {
	case len(text) > 3 && text[1] == '\\':
		if end := strings.IndexByte(text[3:], '\''); end >= 0 {
			return end + 4
		}
	case len(text) > 2 && text[2] == '\'':
		return 3
	}
	return 1
}

func (l *lexer) scanString(tok *token, start int) {
	i, escaped := start+1, false
	for i < len(l.text) && l.text[i] != '\n' {
		if end := l.skipSplice(i); end > i {
			i = end
			continue
		}
		c := l.text[i]
		i++
		if c == '"' && !escaped {
			l.setText(tok, tokString, start, i)
			return
		}
		escaped = c == '\\' && !escaped
	}
	l.setText(tok, tokBadString, start, i)
}

// setText makes tok the text from start to end, without its splices.
func (l *lexer) setText(tok *token, kind tokenKind, start, end int) {
	text := l.text[start:end]
	if strings.Contains(text, "\n") {
		var joined []byte
		for i := start; i < end; {
			if next := l.skipSplice(i); next > i {
				i = next
				continue
			}
			joined = append(joined, l.text[i])
			i++
		}
		text = string(joined)
	}
	tok.kind, l.offset = kind, end
	if kind == tokNumber {
		tok.val, l.names.numbers = uint64(len(l.names.numbers)), grow.Append(l.names.numbers, text)
	} else {
		tok.val = l.names.intern(text)
	}
}
