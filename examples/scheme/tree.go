package main

import (
	"cmp"
	"strconv"

	"github.com/cmmc/cmmc/cmm"
)

type nodeKind uint8

// The core language, and the fields that each kind of node uses.
const (
	constantNode  nodeKind = iota // datum
	referenceNode                 // variable
	assignNode                    // variable; operands: the value
	ifNode                        // operands: test, consequent, alternative
	sequenceNode                  // operands
	letNode                       // variable; operands: its value, the body
	tryNode                       // variable; operands: the body, and the handler, in which the variable is what was raised
	letrecNode                    // functions, loops; operands: the body
	callNode                      // operands: the procedure, the arguments
	primitiveNode                 // variable, whose primitive is applied; operands
	cmmNode                       // datum, which names a procedure of runtime.cmm; operands
)

type node struct {
	kind      nodeKind
	pos       cmm.Position
	datum     *datum
	variable  *variable
	functions []*function
	loops     bool // closure conversion has made the functions labels in the procedure around them
	operands  []*node
}

func literal(pos cmm.Position, bits int64) *node { return &node{pos: pos, datum: immediate(pos, bits)} }

func reference(pos cmm.Position, v *variable) *node {
	return &node{kind: referenceNode, pos: pos, variable: v}
}

func sequence(pos cmm.Position, operands ...*node) *node {
	return &node{kind: sequenceNode, pos: pos, operands: operands}
}

func letrec(pos cmm.Position, body *node, functions ...*function) *node {
	return &node{kind: letrecNode, pos: pos, functions: functions, operands: []*node{body}}
}

// last is the body of a binding form, or the last expression of a sequence.
func (n *node) last() *node { return n.operands[len(n.operands)-1] }

// callee is the function that n calls, if that is known and takes so many arguments.
func (n *node) callee() *function {
	if n.kind != callNode || n.operands[0].kind != referenceNode {
		return nil
	}
	v, count := n.operands[0].variable, len(n.operands)-1
	fn := cmp.Or(v.function, v.shortcut)
	if fn == nil || count < fn.required() || count > fn.required() && !fn.variadic {
		return nil
	}
	return fn
}

type variable struct {
	name      string
	global    bool
	library   bool // the prelude defines it
	uses      int
	firstUse  int // the expander's clock then
	assigned  bool
	early     bool       // it may be used before it has a value
	function  *function  // its value, if that is always this function
	constant  *datum     // or this constant
	primitive *primitive // what a call of it does in line

	// A REPL needs these: see shortcut.go.
	shortcut *function // what calls of it go to
	mutable  bool      // a set! names it

	// Closure conversion sets the rest.
	owner    *function // whose procedure binds it
	captured bool
	escapes  bool // it is used as a value, and not only called
}

// display is its name in traces and debuggers, which take no control characters.
func (v *variable) display() string {
	quoted := strconv.QuoteToGraphic(v.name)
	return quoted[1 : len(quoted)-1]
}

// boxed reports whether v lives in a pair, so that the functions that share it see it change.
func (v *variable) boxed() bool { return v.global || v.assigned && v.captured }

// function is a lambda expression. An anonymous one is bound to a variable of its own.
type function struct {
	pos      cmm.Position
	variable *variable
	params   []*variable
	variadic bool // the last parameter is a list of the other arguments
	body     *node
	hints    cmm.Hints
	free     []*variable // what it needs from the functions around it, by closure conversion
}

func (fn *function) required() int {
	if fn.variadic {
		return len(fn.params) - 1
	}
	return len(fn.params)
}

// bind makes v the name of fn.
func (fn *function) bind(v *variable) *function {
	fn.variable, v.function = v, fn
	return fn
}

// keepsCaller reports whether a call of fn is never a tail call. A trace must show where the program called a
// built-in procedure that fails, and of those only apply has to be tail-recursive.
func (fn *function) keepsCaller(call *node) bool {
	return fn.variable.library && call.pos.File != preludeFile && fn.variable.name != "apply"
}
