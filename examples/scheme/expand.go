package main

import (
	"cmp"
	"regexp"
	"slices"
)

// keywords gives the least and the most operands of each core form. The prelude's macros make the
// other forms from these.
var keywords = map[string]struct{ least, most int }{
	"quote": {1, 1}, "if": {2, 3}, "set!": {2, 2}, "lambda": {2, many}, "begin": {0, many},
	"define": {2, many}, "define-syntax": {2, 2}, "export": {0, many}, "%cmm": {1, many}, "%try": {2, 2},
}

const many = 1 << 30

var cName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// expander turns data into the core language: it expands macros, and resolves names to variables.
type expander struct {
	depth int
	clock int // counts the uses of variables

	top      *scope      // of a REPL, where any name may be defined later, or again
	changed  []*variable // those that have been assigned, or defined in a REPL
	exported []*datum
	exports  []*variable
}

// classify expands the macros at the head of a form, and returns the result with its keyword, if any.
func (x *expander) classify(d *datum, s *scope) (*datum, string) {
	x.depth++
	refuseIf(x.depth > deepest, d.pos, "expansion goes more than %d deep", deepest)
	if d.kind != listDatum || len(d.items) == 0 || d.items[0].kind != symbolDatum {
		return d, ""
	}
	m := s.lookup(d.items[0].name)
	if m.macro != nil {
		return x.classify(m.macro.expand(d, s), s)
	}
	k, n := keywords[m.keyword], len(d.items)-1
	refuseIf(m.keyword != "" && (n < k.least || n > k.most || d.tail != nil), d.pos, "malformed %s", m.keyword)
	return d, m.keyword
}

// restore undoes the depth that classify added.
func (x *expander) restore(depth int) { x.depth = depth }

func (x *expander) expression(d *datum, s *scope) *node {
	defer x.restore(x.depth)
	d, keyword := x.classify(d, s)
	refuseIf(keyword == "define" || keyword == "define-syntax" || keyword == "export", d.pos, "a definition cannot stand here")
	nothing := literal(d.pos, unspecifiedValue)
	switch {
	case keyword == "quote":
		return &node{pos: d.pos, datum: d.items[1]}
	case keyword == "if":
		return &node{kind: ifNode, pos: d.pos, operands: append(x.expressions(d.items[1:], s), nothing)[:3]}
	case keyword == "set!":
		v := x.use(d.items[1], s)
		refuseIf(v.library && d.pos.File != preludeFile, d.pos, "%s is built in: it can be defined anew, but not assigned", v.name)
		v.assigned, v.mutable, x.changed = true, true, append(x.changed, v)
		check := reference(d.pos, v) // fails if v has no value yet
		return sequence(d.pos, check, &node{kind: assignNode, pos: d.pos, variable: v, operands: x.expressions(d.items[2:], s)})
	case keyword == "lambda":
		return x.lambda(d, d.items[1], s)
	case keyword == "begin":
		return sequence(d.pos, append([]*node{nothing}, x.expressions(d.items[1:], s)...)...)
	case keyword == "%try":
		body, handler := x.expression(d.items[1], s), asLambda(x.expression(d.items[2], s))
		refuseIf(handler == nil || len(handler.params) != 1, d.pos, "malformed %%try")
		return &node{kind: tryNode, pos: d.pos, variable: handler.params[0], operands: []*node{body, handler.body}}
	case keyword == "%cmm":
		refuseIf(d.pos.File != preludeFile, d.pos, "only the prelude can call Cmm")
		return &node{kind: cmmNode, pos: d.pos, datum: d.items[1], operands: x.expressions(d.items[2:], s)}
	case d.kind == symbolDatum:
		return reference(d.pos, x.use(d, s))
	case d.kind != listDatum:
		return &node{pos: d.pos, datum: d}
	}
	refuseIf(len(d.items) == 0 || d.tail != nil, d.pos, "malformed call")
	return simplifyCall(&node{kind: callNode, pos: d.pos, operands: x.expressions(d.items, s)})
}

func (x *expander) expressions(data []*datum, s *scope) (nodes []*node) {
	for _, d := range data {
		nodes = append(nodes, x.expression(d, s))
	}
	return nodes
}

func (x *expander) use(name *datum, s *scope) *variable {
	m := s.lookup(name.name)
	refuseIf(name.kind != symbolDatum || m.macro != nil || m.keyword != "", name.pos, "expected a variable")
	// An unbound name is a global that has no value. Only a REPL can still give it one.
	v := cmp.Or(m.variable, &variable{name: name.name.text, global: true, early: true})
	if m.variable == nil && x.top != nil {
		x.top.meanings[identifier{text: v.name}] = meaning{variable: v}
	}
	x.clock++
	v.uses, v.firstUse = v.uses+1, cmp.Or(v.firstUse, x.clock)
	return v
}

func declare(name *datum, s *scope) *variable {
	refuseIf(name.kind != symbolDatum, name.pos, "expected a name")
	refuseIf(s.meanings[name.name] != meaning{}, name.pos, "%s is bound twice", name.name.text)
	v := &variable{name: name.name.text}
	s.meanings[name.name] = meaning{variable: v}
	return v
}

// lambda expands a lambda, or the definition of a procedure, to (letrec ((f ...)) f).
func (x *expander) lambda(form, params *datum, outer *scope) *node {
	fn, s := &function{pos: form.pos}, newScope(outer)
	names, rest := params.items, params.tail
	if params.kind != listDatum {
		names, rest = nil, params
	}
	fn.variadic = rest != nil
	if fn.variadic {
		names = append(slices.Clip(names), rest)
	}
	for _, name := range names {
		fn.params = append(fn.params, declare(name, s))
	}
	fn.body = x.body(form, newScope(s))
	fn.bind(&variable{name: "lambda", uses: 1})
	return letrec(fn.pos, reference(fn.pos, fn.variable), fn)
}

// asLambda returns the function if n is a lambda expression.
func asLambda(n *node) *function {
	if n.kind == letrecNode && len(n.functions) == 1 {
		if fn := n.functions[0]; n.last().kind == referenceNode && n.last().variable == fn.variable && fn.variable.uses == 1 {
			return fn
		}
	}
	return nil
}

// simplifyCall recognises the calls that need no procedure.
func simplifyCall(call *node) *node {
	operator, args := call.operands[0], call.operands[1:]
	if fn := asLambda(operator); fn != nil && !fn.variadic && len(args) == len(fn.params) {
		body := fn.body
		for i, v := range slices.Backward(fn.params) {
			body = let(v, args[i], body)
		}
		return body
	}
	if operator.kind == letrecNode { // a named let
		call.operands[0], operator.operands[0] = operator.last(), call
		return operator
	}
	if operator.kind != referenceNode || operator.variable.primitive == nil {
		return call
	}
	apply := func(args ...*node) *node {
		return &node{kind: primitiveNode, pos: call.pos, variable: operator.variable, operands: args}
	}
	p := operator.variable.primitive
	for p.folds && len(args) > 2 {
		args[1] = apply(args[0], args[1])
		args = args[1:]
	}
	if len(args) == len(p.params) || p.variadic {
		return apply(args...)
	}
	return call
}

func let(v *variable, value, body *node) *node {
	if fn := asLambda(value); fn != nil && !v.assigned {
		return letrec(value.pos, body, fn.bind(v))
	}
	return &node{kind: letNode, pos: value.pos, variable: v, operands: []*node{value, body}}
}

// statement is a definition, or an expression if it has no variable.
type statement struct {
	variable   *variable
	form       *datum
	value      *node
	start, end int // the clock before and after its expansion
}

// scan finds the definitions among some forms, and declares them in s.
func (x *expander) scan(forms []*datum, s *scope, global bool) (list []statement) {
	depth := x.depth
	for _, form := range forms {
		switch form, keyword := x.classify(form, s); keyword {
		case "begin":
			list = append(list, x.scan(form.items[1:], s, global)...)
		case "export":
			refuseIf(!global || s == x.top, form.pos, "an export must stand at the top level of a file")
			x.exported = append(x.exported, form.items[1:]...)
		case "define-syntax":
			name := form.items[1]
			m := newMacro(name.name.text, form.items[2], s)
			if s == x.top {
				delete(s.meanings, name.name)
			}
			declare(name, s)
			s.meanings[name.name] = meaning{macro: m}
		case "define":
			name := form.items[1]
			if name.kind == listDatum && len(name.items) > 0 {
				name = name.items[0]
			}
			refuseIf(name == form.items[1] && len(form.items) > 3, form.pos, "malformed define")
			v := s.meanings[name.name].variable
			if global && v != nil {
				v.assigned = true
			} else {
				v = declare(name, s)
			}
			if s == x.top {
				v.assigned, v.early, x.changed = true, true, append(x.changed, v)
			}
			v.global, v.library = global, global && form.pos.File == preludeFile
			if v.library {
				v.primitive = primitives[v.name]
			}
			list = append(list, statement{variable: v, form: form})
		default:
			list = append(list, statement{form: form})
		}
		x.restore(depth)
	}
	return list
}

func (x *expander) statements(forms []*datum, s *scope, global bool) []statement {
	list := x.scan(forms, s, global)
	for i := range list {
		st := &list[i]
		st.start = x.clock
		switch {
		case st.variable == nil:
			st.value = x.expression(st.form, s)
		case st.form.items[1].kind == listDatum:
			st.value = x.lambda(st.form, st.form.items[1].from(1), s)
		default:
			st.value = x.expression(st.form.items[2], s)
		}
		st.end = x.clock
	}
	return list
}

func (st statement) isFunction() bool {
	return st.variable != nil && !st.variable.assigned && asLambda(st.value) != nil
}

func (st statement) define() *node {
	st.variable.early, st.variable.assigned = true, true
	if fn := asLambda(st.value); fn != nil {
		fn.variable.name = st.variable.name
	}
	return &node{kind: assignNode, pos: st.form.pos, variable: st.variable, operands: []*node{st.value}}
}

// body expands the body of a lambda. Each run of procedure definitions becomes a letrec, and each
// other definition a let. A variable that is named before that is declared first, and defined later.
func (x *expander) body(form *datum, s *scope) *node {
	list := x.statements(form.items[2:], s, false)
	refuseIf(len(list) == 0 || list[len(list)-1].variable != nil, form.pos, "a body must end with an expression")
	for i := range list {
		if i > 0 && list[i].isFunction() && list[i-1].isFunction() {
			list[i].start = list[i-1].start
		}
	}
	body := list[len(list)-1].value
	var early []*variable
	var run *node
	for _, st := range slices.Backward(list[:len(list)-1]) {
		v, bound := st.variable, st.end
		if st.isFunction() {
			bound = st.start
		}
		switch {
		case v == nil:
			body = sequence(st.form.pos, st.value, body)
		case v.uses > 0 && v.firstUse <= bound:
			body, early = sequence(st.form.pos, st.define(), body), append(early, v)
		case st.isFunction():
			if body != run {
				run = letrec(st.form.pos, body)
			}
			body, run.functions = run, append(run.functions, asLambda(st.value).bind(v))
		default:
			body = let(v, st.value, body)
		}
	}
	for _, v := range early {
		body = let(v, literal(form.pos, unboundValue), body)
	}
	return body
}

// file expands the top level of a file, and adds it to the body of main. Procedures and constants
// that are never assigned have their values from the start.
func (x *expander) file(forms []*datum, s *scope, main *function) {
	functions, steps := &main.body.functions, &main.body.last().operands
	for _, st := range x.statements(forms, s, true) {
		switch v := st.variable; {
		case v == nil:
			*steps = append(*steps, st.value)
		case st.isFunction():
			*functions = append(*functions, asLambda(st.value).bind(v))
		case !v.assigned && st.value.kind == constantNode && (v.uses == 0 || v.firstUse > st.end):
			v.constant = st.value.datum
		default:
			*steps = append(*steps, st.define())
		}
	}
	for _, name := range x.exported {
		v := x.use(name, s)
		refuseIf(v.function == nil || v.function.variadic, name.pos, "only a procedure with a fixed number of parameters can be exported")
		refuseIf(!cName.MatchString(v.name), name.pos, "the name of an export can have only letters, digits, - and _")
		x.exports = append(x.exports, v)
	}
}
