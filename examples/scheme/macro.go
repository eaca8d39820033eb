package main

import (
	"maps"
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// identifier is a symbol in a program. One that a macro introduced has an alias, so that it neither
// captures the user's variables nor is captured by them.
type identifier struct {
	text  string
	alias *alias
}

// alias says what an identifier means if the expansion does not bind it.
type alias struct {
	original identifier
	scope    *scope
}

// meaning is what an identifier is bound to. One field is set, or none if it is unbound.
type meaning struct {
	variable *variable
	macro    *macro
	keyword  string // a form that the expander knows
}

type scope struct {
	parent   *scope
	meanings map[identifier]meaning
}

func newScope(parent *scope) *scope { return &scope{parent, map[identifier]meaning{}} }

func (s *scope) lookup(name identifier) meaning {
	for ; s != nil; s = s.parent {
		if m, ok := s.meanings[name]; ok {
			return m
		}
	}
	if name.alias != nil {
		return name.alias.scope.lookup(name.alias.original)
	}
	return meaning{}
}

// macro is a syntax-rules.
type macro struct {
	name     string
	scope    *scope
	literals []*datum
	rules    []*datum
}

func newMacro(name string, d *datum, s *scope) *macro {
	if len(d.items) < 2 || !d.items[0].isSymbol("syntax-rules") || d.items[1].kind != listDatum {
		refuse(d.pos, "expected (syntax-rules (literal ...) rule ...)")
	}
	for _, rule := range d.items[2:] {
		if len(rule.items) != 2 || len(rule.items[0].items) == 0 {
			refuse(rule.pos, "expected ((_ pattern ...) template)")
		}
	}
	return &macro{name, s, d.items[1].items, d.items[2:]}
}

// match is what a pattern variable stands for: a datum or, under an ellipsis, a match for each turn.
type match struct {
	datum *datum
	turns []match
}

type matches map[identifier]match

// expansion is one use of a macro.
type expansion struct {
	*macro
	user    *scope
	pos     cmm.Position
	aliases map[identifier]*alias
}

func (m *macro) expand(form *datum, user *scope) *datum {
	e := expansion{m, user, form.pos, map[identifier]*alias{}}
	for _, rule := range m.rules {
		if found := (matches{}); e.match(rule.items[0].from(1), form.from(1), found) {
			return e.fill(rule.items[1], found)
		}
	}
	refuse(form.pos, "malformed %s", m.name)
	return nil
}

// longest stops a macro whose operands grow without end.
const longest = 100_000

func isEllipsis(d *datum) bool { return d.isSymbol("...") }

func (e expansion) isLiteral(name identifier) bool {
	return slices.ContainsFunc(e.literals, func(literal *datum) bool { return literal.name == name })
}

func (e expansion) match(pattern, d *datum, found matches) bool {
	switch {
	case pattern.kind == symbolDatum && e.isLiteral(pattern.name):
		return d.isSymbol(pattern.name.text) && e.user.lookup(d.name) == e.scope.lookup(pattern.name)
	case pattern.isSymbol("_"):
		return true
	case pattern.kind == symbolDatum:
		found[pattern.name] = match{datum: d}
		return true
	case pattern.kind != d.kind || pattern.number != d.number || pattern.name != d.name:
		return false
	}
	patterns, next := pattern.items, 0
	for i := 0; i < len(patterns); i++ {
		if i+1 < len(patterns) && isEllipsis(patterns[i+1]) {
			end := len(d.items) - len(patterns[i+2:])
			if end < next || !e.matchEach(patterns[i], d.items[next:end], found) {
				return false
			}
			i, next = i+1, end
		} else if next++; next > len(d.items) || !e.match(patterns[i], d.items[next-1], found) {
			return false
		}
	}
	if pattern.tail != nil {
		return e.match(pattern.tail, d.from(next), found)
	}
	return next == len(d.items) && d.tail == nil
}

func (e expansion) matchEach(pattern *datum, data []*datum, found matches) bool {
	names := slices.DeleteFunc(identifiers(pattern), e.isLiteral)
	for _, name := range names {
		found[name] = match{}
	}
	for _, d := range data {
		turn := matches{}
		if !e.match(pattern, d, turn) {
			return false
		}
		for name, m := range turn {
			found[name] = match{turns: append(found[name].turns, m)}
		}
	}
	return true
}

func identifiers(d *datum) (names []identifier) {
	if d == nil || isEllipsis(d) || d.isSymbol("_") {
		return nil
	}
	if d.kind == symbolDatum {
		return []identifier{d.name}
	}
	for _, item := range d.items {
		names = append(names, identifiers(item)...)
	}
	return append(names, identifiers(d.tail)...)
}

// fill copies a template. What is new takes the position of the macro's use, for errors to name.
func (e expansion) fill(template *datum, found matches) *datum {
	d := &datum{kind: template.kind, pos: e.pos, number: template.number, name: template.name}
	if d.kind == symbolDatum {
		if m, ok := found[d.name]; ok {
			if m.datum == nil {
				refuse(template.pos, "%s needs an ellipsis", d.name.text)
			}
			return m.datum
		}
		if e.aliases[d.name] == nil {
			e.aliases[d.name] = &alias{d.name, e.scope}
		}
		d.name.alias = e.aliases[d.name]
	}
	for i := 0; i < len(template.items); i++ {
		if item := template.items[i]; i+1 < len(template.items) && isEllipsis(template.items[i+1]) {
			d.items = append(d.items, e.fillEach(item, found)...)
			i++
		} else {
			d.items = append(d.items, e.fill(item, found))
		}
	}
	if template.tail != nil {
		return newList(d.pos, d.items, e.fill(template.tail, found))
	}
	return d
}

func (e expansion) fillEach(template *datum, found matches) (data []*datum) {
	repeated := slices.DeleteFunc(identifiers(template), func(name identifier) bool {
		m, ok := found[name]
		return !ok || m.datum != nil
	})
	uneven := func(name identifier) bool { return len(found[name].turns) != len(found[repeated[0]].turns) }
	if len(repeated) == 0 || slices.ContainsFunc(repeated, uneven) {
		refuse(template.pos, "an ellipsis needs pattern variables that repeat equally often")
	}
	if len(found[repeated[0]].turns) > longest {
		refuse(e.pos, "an ellipsis repeats more than %d times", longest)
	}
	turn := maps.Clone(found)
	for i := range found[repeated[0]].turns {
		for _, name := range repeated {
			turn[name] = found[name].turns[i]
		}
		data = append(data, e.fill(template, turn))
	}
	return data
}
