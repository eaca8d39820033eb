package main

import (
	"cmp"
	"slices"
)

// keywords gives the least and the most operands of each core form. The prelude's macros make the
// other forms from these.
var keywords = map[string]struct{ least, most int }{
	"quote": {1, 1}, "if": {2, 3}, "set!": {2, 2}, "lambda": {2, many}, "begin": {0, many},
	"define": {2, many}, "define-syntax": {2, 2}, "%cmm": {1, many},
}

const many = 1 << 30

// expander turns data into the core language: it expands macros, and resolves names to variables.
type expander struct {
	depth int
	clock int // counts the uses of variables
}

// classify expands the macros at the head of a form, and returns the result with its keyword, if any.
func (x *expander) classify(d *datum, s *scope) (*datum, string) {
	if x.depth++; x.depth > deepest {
		refuse(d.pos, "expansion goes more than %d deep", deepest)
	}
	if d.kind != listDatum || len(d.items) == 0 || d.items[0].kind != symbolDatum {
		return d, ""
	}
	m := s.lookup(d.items[0].name)
	if m.macro != nil {
		return x.classify(m.macro.expand(d, s), s)
	}
	if k, n := keywords[m.keyword], len(d.items)-1; m.keyword != "" && (n < k.least || n > k.most || d.tail != nil) {
		refuse(d.pos, "malformed %s", m.keyword)
	}
	return d, m.keyword
}

// restore undoes the depth that classify added.
func (x *expander) restore(depth int) { x.depth = depth }

func (x *expander) expression(d *datum, s *scope) *node {
	defer x.restore(x.depth)
	d, keyword := x.classify(d, s)
	n := &node{pos: d.pos}
	switch keyword {
	case "quote":
		n.datum = d.items[1]
	case "if":
		n.kind, n.operands = ifNode, append(x.expressions(d.items[1:], s), &node{pos: d.pos})[:3]
	case "set!":
		n.kind, n.variable, n.operands = assignNode, x.use(d.items[1], s), x.expressions(d.items[2:], s)
		if n.variable.assigned = true; n.variable.library && d.pos.File != preludeFile {
			refuse(d.pos, "%s is built in: it can be defined anew, but not assigned", n.variable.name)
		}
	case "lambda":
		return x.lambda(d, d.items[1], s)
	case "begin":
		n.kind, n.operands = sequenceNode, append([]*node{{pos: d.pos}}, x.expressions(d.items[1:], s)...)
	case "%cmm":
		if d.pos.File != preludeFile {
			refuse(d.pos, "only the prelude can call Cmm")
		}
		n.kind, n.datum, n.operands = cmmNode, d.items[1], x.expressions(d.items[2:], s)
	case "define", "define-syntax":
		refuse(d.pos, "a definition cannot stand here")
	default:
		switch {
		case d.kind == symbolDatum:
			n.kind, n.variable = referenceNode, x.use(d, s)
		case d.kind != listDatum:
			n.datum = d
		case len(d.items) == 0 || d.tail != nil:
			refuse(d.pos, "malformed call")
		default:
			n.kind, n.operands = callNode, x.expressions(d.items, s)
			return simplifyCall(n)
		}
	}
	return n
}

func (x *expander) expressions(data []*datum, s *scope) (nodes []*node) {
	for _, d := range data {
		nodes = append(nodes, x.expression(d, s))
	}
	return nodes
}

func (x *expander) use(name *datum, s *scope) *variable {
	m := s.lookup(name.name)
	if name.kind != symbolDatum || m.macro != nil || m.keyword != "" {
		refuse(name.pos, "expected a variable")
	}
	// An unbound name is a global that never gets a value.
	v := cmp.Or(m.variable, &variable{name: name.name.text, global: true, early: true})
	x.clock++
	v.uses, v.firstUse = v.uses+1, cmp.Or(v.firstUse, x.clock)
	return v
}

func declare(name *datum, s *scope) *variable {
	if name.kind != symbolDatum {
		refuse(name.pos, "expected a name")
	}
	if _, ok := s.meanings[name.name]; ok {
		refuse(name.pos, "%s is bound twice", name.name.text)
	}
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
	if fn.variadic = rest != nil; fn.variadic {
		names = append(slices.Clip(names), rest)
	}
	if len(names) >= countMask {
		refuse(params.pos, "more than %d parameters", countMask-1)
	}
	for _, name := range names {
		fn.params = append(fn.params, declare(name, s))
	}
	fn.body = x.body(form, newScope(s))
	fn.bind(&variable{name: "lambda", uses: 1})
	self := &node{kind: referenceNode, pos: fn.pos, variable: fn.variable}
	return &node{kind: letrecNode, pos: fn.pos, functions: []*function{fn}, operands: []*node{self}}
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
	if len(args) == len(p.params) {
		return apply(args...)
	}
	return call
}

func let(v *variable, value, body *node) *node {
	if fn := asLambda(value); fn != nil && !v.assigned {
		return &node{kind: letrecNode, pos: value.pos, functions: []*function{fn.bind(v)}, operands: []*node{body}}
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
		case "define-syntax":
			name := form.items[1]
			declare(name, s)
			s.meanings[name.name] = meaning{macro: newMacro(name.name.text, form.items[2], s)}
		case "define":
			name := form.items[1]
			if name.kind == listDatum && len(name.items) > 0 {
				name = name.items[0]
			} else if len(form.items) > 3 {
				refuse(form.pos, "malformed define")
			}
			v := s.meanings[name.name].variable
			if global && v != nil {
				v.assigned = true
			} else {
				v = declare(name, s)
			}
			if v.global, v.library = global, global && form.pos.File == preludeFile; v.library {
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
	return &node{kind: defineNode, pos: st.form.pos, variable: st.variable, operands: []*node{st.value}}
}

// body expands the body of a lambda. Each run of procedure definitions becomes a letrec, and each
// other definition a let. A variable that is named before that is declared first, and defined later.
func (x *expander) body(form *datum, s *scope) *node {
	list := x.statements(form.items[2:], s, false)
	if len(list) == 0 || list[len(list)-1].variable != nil {
		refuse(form.pos, "a body must end with an expression")
	}
	for i := range list {
		if i > 0 && list[i].isFunction() && list[i-1].isFunction() {
			list[i].start = list[i-1].start
		}
	}
	body := list[len(list)-1].value
	var early []*variable
	var letrec *node
	for _, st := range slices.Backward(list[:len(list)-1]) {
		v, bound := st.variable, st.end
		if st.isFunction() {
			bound = st.start
		}
		switch {
		case v == nil:
			body = &node{kind: sequenceNode, pos: st.form.pos, operands: []*node{st.value, body}}
		case v.uses > 0 && v.firstUse <= bound:
			early = append(early, v)
			body = &node{kind: sequenceNode, pos: st.form.pos, operands: []*node{st.define(), body}}
		case st.isFunction():
			if body != letrec {
				letrec = &node{kind: letrecNode, pos: st.form.pos, operands: []*node{body}}
			}
			body, letrec.functions = letrec, append(letrec.functions, asLambda(st.value).bind(v))
		default:
			body = let(v, st.value, body)
		}
	}
	for _, v := range early {
		body = &node{kind: declareNode, pos: form.pos, variable: v, operands: []*node{body}}
	}
	return body
}

// file expands the top level of a file, and adds it to the body of main. Procedures and constants
// that are never assigned have their values from the start.
func (x *expander) file(forms []*datum, s *scope, main *function) {
	letrec, sequence := main.body, main.body.last()
	for _, st := range x.statements(forms, s, true) {
		switch v := st.variable; {
		case v == nil:
			sequence.operands = append(sequence.operands, st.value)
		case st.isFunction():
			letrec.functions = append(letrec.functions, asLambda(st.value).bind(v))
		case !v.assigned && st.value.kind == constantNode && (v.uses == 0 || v.firstUse > st.end):
			v.constant = st.value
		default:
			sequence.operands = append(sequence.operands, st.define())
		}
	}
}
