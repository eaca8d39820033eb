package main

import (
	"errors"
	"fmt"
	"regexp"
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
	immediateDatum // an integer, a character, a boolean or the like
	repeatedDatum  // only within a macro's matches
)

// datum is a piece of source text, as the reader or a macro made it.
type datum struct {
	kind  datumKind
	pos   cmm.Position
	bits  int64      // an immediate, with its tag
	name  identifier // a symbol, or the text of a string
	items []*datum
	tail  *datum // what follows a list's dot, which is never a list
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

// refusal is an error in the source.
type refusal struct {
	cmm.Diagnostic
	cause error
}

func (r refusal) Error() string { return cmm.Diagnostics{r.Diagnostic}.Error() }
func (r refusal) Unwrap() error { return r.cause }

// errUnfinished is the cause of a refusal that more text could mend.
var errUnfinished = errors.New("the text ends too soon")

// refuseIf abandons the compilation with an error, which catchRefusal recovers.
func refuseIf(wrong bool, pos cmm.Position, format string, args ...any) {
	if wrong {
		panic(refusal{Diagnostic: cmm.Diagnostic{Severity: cmm.SeverityError, Position: pos, Message: fmt.Sprintf(format, args...)}})
	}
}

func unfinishedIf(wrong bool, pos cmm.Position, message string) {
	if wrong {
		panic(refusal{cmm.Diagnostic{Severity: cmm.SeverityError, Position: pos, Message: message}, errUnfinished})
	}
}

// deepest limits the nesting of text and of expansions, which the compiler follows by recursion.
const deepest = 10_000

var (
	// After spaces and comments: punctuation, a string, a quote that starts none, or an atom.
	nextToken = regexp.MustCompile(`(?s)^((?:\s|;[^\n]*)*)` +
		`(#\(|,@|[()[\]'\x60,]|"(?:[^"\\]|\\.)*"|"|(?:#\\.)?[^\s()[\]'\x60,";]*)`)
	knownEscapes  = regexp.MustCompile(`^(?:[^\\]|\\[ntr"\\])*$`)
	unescaper     = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`, `\\`, `\`)
	abbreviations = map[string]string{"'": "quote", "`": "quasiquote", ",": "unquote", ",@": "unquote-splicing"}
	closers       = map[string]string{"(": ")", "[": "]", "#(": ")"}
	namedValues   = map[string]int64{
		"#t": trueValue, "#true": trueValue, "#f": falseValue, "#false": falseValue, `#\null`: character(0),
		`#\space`: character(' '), `#\newline`: character('\n'), `#\tab`: character('\t'), `#\return`: character('\r'),
	}
)

type reader struct {
	token string       // "" at the end
	pos   cmm.Position // of token
	rest  string
}

// readFrom returns the data in a text that starts at a line of a file.
func readFrom(file string, line int, text string) (data []*datum) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	r := &reader{rest: text, pos: cmm.Position{File: file, Line: line, Column: 1}}
	for r.next(); r.token != ""; {
		data = append(data, r.datum(0))
	}
	return data
}

func (r *reader) next() {
	match := nextToken.FindStringSubmatch(r.rest)
	passed := r.token + match[1]
	r.token, r.rest, r.pos.Column = match[2], r.rest[len(match[0]):], r.pos.Column+len(passed)
	if lines := strings.Count(passed, "\n"); lines > 0 {
		r.pos.Line, r.pos.Column = r.pos.Line+lines, len(passed)-strings.LastIndexByte(passed, '\n')
	}
}

func (r *reader) datum(depth int) *datum {
	token, pos := r.token, r.pos
	refuseIf(depth > deepest, pos, "nested more than %d deep", deepest)
	unfinishedIf(token == "", pos, "unexpected end of file")
	refuseIf(token == ")" || token == "]" || token == ".", pos, "unexpected %s", token)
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
		unfinishedIf(r.token == "", pos, "this "+token+" is never closed")
		refuseIf(tail != nil, r.pos, "expected %s after the end of a dotted list", closer)
		if r.token == "." && items != nil && token != "#(" {
			r.next()
			tail = r.datum(depth + 1)
		} else {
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
	refuseIf(errors.Is(err, strconv.ErrRange), pos, "%s does not fit in %d bits", token, integerBits)
	switch letter, isCharacter := strings.CutPrefix(token, `#\`); {
	case err == nil:
		return immediate(pos, number<<tagBits+integerTag)
	case isCharacter && utf8.RuneCountInString(letter) == 1:
		return immediate(pos, character([]rune(letter)[0]))
	case token[0] == '#':
		refuseIf(namedValues[token] == 0, pos, "cannot read %s", token)
		return immediate(pos, namedValues[token])
	case token[0] == '"':
		unfinishedIf(len(token) == 1, pos, "this string never ends")
		refuseIf(!knownEscapes.MatchString(token), pos, "unknown escape in this string")
		return &datum{kind: stringDatum, pos: pos, name: identifier{text: unescaper.Replace(token[1 : len(token)-1])}}
	}
	startsWithDigit := strings.IndexAny(strings.TrimLeft(token, "+-."), "0123456789") == 0
	refuseIf(startsWithDigit, pos, "%s is not an integer, and there are no other numbers", token)
	return &datum{kind: symbolDatum, pos: pos, name: identifier{text: token}}
}

func immediate(pos cmm.Position, bits int64) *datum {
	return &datum{kind: immediateDatum, pos: pos, bits: bits}
}
