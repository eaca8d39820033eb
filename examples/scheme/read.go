package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cmmc/cmmc/cmm"
)

type datumKind uint8

const (
	listDatum datumKind = iota
	vectorDatum
	symbolDatum
	stringDatum
	integerDatum
	characterDatum
	booleanDatum
)

// datum is a piece of source text, as the reader or a macro made it.
type datum struct {
	kind   datumKind
	pos    cmm.Position
	number int64      // an integer, a code point, or 1 for #t
	name   identifier // a symbol, or the text of a string
	items  []*datum
	tail   *datum // what follows a list's dot, which is never a list
}

// newList makes the list (items . tail). A nil tail is the empty list.
func newList(pos cmm.Position, items []*datum, tail *datum) *datum {
	switch {
	case tail != nil && len(items) == 0:
		return tail
	case tail != nil && tail.kind == listDatum:
		items, tail = append(items, tail.items...), tail.tail
	}
	return &datum{pos: pos, items: items, tail: tail}
}

// from is the list d without its first n items.
func (d *datum) from(n int) *datum { return newList(d.pos, d.items[n:], d.tail) }

func (d *datum) isSymbol(text string) bool { return d.kind == symbolDatum && d.name.text == text }

// refuse abandons the compilation with an error, which compile recovers.
func refuse(pos cmm.Position, format string, args ...any) {
	panic(cmm.Diagnostic{Severity: cmm.SeverityError, Position: pos, Message: fmt.Sprintf(format, args...)})
}

// deepest limits the nesting of text and of expansions, which the compiler follows by recursion.
const deepest = 10_000

var (
	abbreviations  = map[string]string{"'": "quote", "`": "quasiquote", ",": "unquote", ",@": "unquote-splicing"}
	closers        = map[string]string{"(": ")", "[": "]", "#(": ")"}
	characterNames = map[string]rune{"space": ' ', "newline": '\n', "tab": '\t', "return": '\r', "null": 0}
	escapes        = map[byte]byte{'n': '\n', 't': '\t', 'r': '\r', '"': '"', '\\': '\\'}
)

type reader struct {
	rest  string
	pos   cmm.Position // of rest
	token string       // the token before rest, or "" at the end
	start cmm.Position // of token
}

// read returns the data in a file.
func read(file, text string) (data []*datum) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	r := &reader{rest: text, pos: cmm.Position{File: file, Line: 1, Column: 1}}
	for r.next(); r.token != ""; {
		data = append(data, r.datum(0))
	}
	return data
}

// take consumes n bytes, and returns them.
func (r *reader) take(n int) string {
	taken := r.rest[:n]
	r.rest, r.pos.Column = r.rest[n:], r.pos.Column+n
	if lines := strings.Count(taken, "\n"); lines > 0 {
		r.pos.Line, r.pos.Column = r.pos.Line+lines, n-strings.LastIndexByte(taken, '\n')
	}
	return taken
}

// until is the offset of the first of the stops from an offset on, or of the end.
func (r *reader) until(from int, stops string) int {
	if i := strings.IndexAny(r.rest[from:], stops); i >= 0 {
		return from + i
	}
	return len(r.rest)
}

// next reads a token.
func (r *reader) next() {
	const space, punctuation = " \t\n\r\f", "()[]'`,"
	const delimiters = space + punctuation + `";`
	for r.rest != "" && strings.Contains(space+";", r.rest[:1]) {
		if r.take(1) == ";" {
			r.take(r.until(0, "\n"))
		}
	}
	r.start = r.pos
	switch {
	case r.rest == "":
		r.token = ""
	case strings.HasPrefix(r.rest, "#("), strings.HasPrefix(r.rest, ",@"):
		r.token = r.take(2)
	case strings.Contains(punctuation, r.rest[:1]):
		r.token = r.take(1)
	case strings.HasPrefix(r.rest, `#\`) && len(r.rest) > 2:
		r.token = r.take(r.until(3, delimiters))
	case r.rest[0] == '"':
		end := r.until(1, `"\`)
		for end+1 < len(r.rest) && r.rest[end] == '\\' {
			end = r.until(end+2, `"\`)
		}
		if !strings.HasPrefix(r.rest[end:], `"`) {
			refuse(r.start, "this string never ends")
		}
		r.token = r.take(end + 1)
	default:
		r.token = r.take(r.until(0, delimiters))
	}
}

func (r *reader) datum(depth int) *datum {
	token, pos := r.token, r.start
	switch {
	case depth > deepest:
		refuse(pos, "nested more than %d deep", deepest)
	case token == "":
		refuse(pos, "unexpected end of file")
	case token == ")" || token == "]" || token == ".":
		refuse(pos, "unexpected %s", token)
	}
	r.next()
	if long, ok := abbreviations[token]; ok {
		return newList(pos, []*datum{atom(pos, long), r.datum(depth + 1)}, nil)
	}
	closer, ok := closers[token]
	if !ok {
		return atom(pos, token)
	}
	var items []*datum
	var tail *datum
	for r.token != closer {
		switch {
		case r.token == "":
			refuse(pos, "this %s is never closed", token)
		case tail != nil:
			refuse(r.start, "expected %s after the end of a dotted list", closer)
		case r.token == "." && items != nil && token != "#(":
			r.next()
			tail = r.datum(depth + 1)
		default:
			items = append(items, r.datum(depth+1))
		}
	}
	r.next()
	if token == "#(" {
		return &datum{kind: vectorDatum, pos: pos, items: items}
	}
	return newList(pos, items, tail)
}

func atom(pos cmm.Position, token string) *datum {
	number, err := strconv.ParseInt(token, 10, integerBits)
	character, isCharacter := strings.CutPrefix(token, `#\`)
	switch {
	case err == nil:
		return &datum{kind: integerDatum, pos: pos, number: number}
	case errors.Is(err, strconv.ErrRange):
		refuse(pos, "%s does not fit in %d bits", token, integerBits)
	case token[0] == '"':
		return &datum{kind: stringDatum, pos: pos, name: identifier{text: unescape(pos, token[1:len(token)-1])}}
	case token == "#t" || token == "#true":
		return &datum{kind: booleanDatum, pos: pos, number: 1}
	case token == "#f" || token == "#false":
		return &datum{kind: booleanDatum, pos: pos}
	case isCharacter && utf8.RuneCountInString(character) == 1:
		return &datum{kind: characterDatum, pos: pos, number: int64([]rune(character)[0])}
	case token[0] == '#':
		if code, ok := characterNames[character]; ok {
			return &datum{kind: characterDatum, pos: pos, number: int64(code)}
		}
		refuse(pos, "cannot read %s", token)
	case strings.IndexAny(strings.TrimLeft(token, "+-."), "0123456789") == 0:
		refuse(pos, "%s is not an integer, and there are no other numbers", token)
	}
	return &datum{kind: symbolDatum, pos: pos, name: identifier{text: token}}
}

func unescape(pos cmm.Position, text string) string {
	var out []byte
	for i := 0; i < len(text); i++ {
		c, ok := text[i], true
		if c == '\\' {
			i++
			c, ok = escapes[text[i]]
		}
		if !ok {
			refuse(pos, "unknown escape in this string")
		}
		out = append(out, c)
	}
	return string(out)
}
