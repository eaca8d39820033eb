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
	refuseIf(len(d.items) < 2 || !d.items[0].isSymbol("syntax-rules") || d.items[1].kind != listDatum, d.pos, "expected (syntax-rules (literal ...) rule ...)")
	for _, rule := range d.items[2:] {
		refuseIf(len(rule.items) != 2 || len(rule.items[0].items) == 0, rule.pos, "expected ((_ pattern ...) template)")
	}
	return &macro{name, s, d.items[1].items, d.items[2:]}
}

// matches gives the datum that each pattern variable stands for. Under an ellipsis that is a
// repeatedDatum, with an item for each turn.
type matches map[identifier]*datum

// expansion is one use of a macro.
type expansion struct {
	*macro
	user    *scope
	pos     cmm.Position
	aliases map[identifier]*alias
}

func (m *macro) expand(form *datum, user *scope) *datum {
	e := expansion{m, user, form.pos, map[identifier]*alias{}}
	found := matches{}
	i := slices.IndexFunc(m.rules, func(rule *datum) bool {
		clear(found)
		return e.match(rule.items[0].from(1), form.from(1), found)
	})
	refuseIf(i < 0, form.pos, "malformed %s", m.name)
	return e.fill(m.rules[i].items[1], found)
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
		found[pattern.name] = d
		return true
	case pattern.kind != d.kind || pattern.bits != d.bits || pattern.name != d.name:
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
			continue
		}
		if next == len(d.items) || !e.match(patterns[i], d.items[next], found) {
			return false
		}
		next++
	}
	if pattern.tail != nil {
		return e.match(pattern.tail, d.from(next), found)
	}
	return next == len(d.items) && d.tail == nil
}

func (e expansion) matchEach(pattern *datum, data []*datum, found matches) bool {
	for _, name := range slices.DeleteFunc(identifiers(pattern), e.isLiteral) {
		found[name] = &datum{kind: repeatedDatum}
	}
	for _, d := range data {
		turn := matches{}
		if !e.match(pattern, d, turn) {
			return false
		}
		for name, m := range turn {
			found[name].items = append(found[name].items, m)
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
	d := &datum{kind: template.kind, pos: e.pos, bits: template.bits, name: template.name}
	if d.kind == symbolDatum {
		if m, ok := found[d.name]; ok {
			refuseIf(m.kind == repeatedDatum, template.pos, "%s needs an ellipsis", d.name.text)
			return m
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
		return found[name] == nil || found[name].kind != repeatedDatum
	})
	uneven := func(name identifier) bool { return len(found[name].items) != len(found[repeated[0]].items) }
	refuseIf(len(repeated) == 0 || slices.ContainsFunc(repeated, uneven), template.pos, "an ellipsis needs pattern variables that repeat equally often")
	refuseIf(len(found[repeated[0]].items) > longest, e.pos, "an ellipsis repeats more than %d times", longest)
	turn := maps.Clone(found)
	for i := range found[repeated[0]].items {
		for _, name := range repeated {
			turn[name] = found[name].items[i]
		}
		data = append(data, e.fill(template, turn))
	}
	return data
}
