package main

import "slices"

// Closure conversion decides what each function becomes.
//
//   - One that is only called, and only from the tail of its letrec, is a loop.
//   - Any other is a procedure that takes its free variables as extra arguments.
//   - If it is also used as a value, it gets a closure, whose code passes those arguments.
//   - A closure with no free variables is static data.
func convertClosures(main *function) {
	findLoops(main.body)
	c := &converter{}
	c.procedure(main)
	for changed := true; changed; {
		changed = false
		for _, n := range c.needs {
			changed = n.satisfy() || changed
		}
	}
}

func findLoops(n *node) {
	for _, operand := range n.operands {
		findLoops(operand)
	}
	if n.kind != letrecNode {
		return
	}
	calls := map[*function]int{}
	for _, fn := range n.functions {
		findLoops(fn.body)
		countTailCalls(fn.body, calls)
	}
	countTailCalls(n.last(), calls)
	if !slices.ContainsFunc(n.functions, func(fn *function) bool { return fn.variable.global || calls[fn] != fn.variable.uses }) {
		for _, fn := range n.functions {
			fn.loop = true
		}
	}
}

func countTailCalls(n *node, calls map[*function]int) {
	switch n.kind {
	case callNode:
		calls[n.callee()]++
	case ifNode:
		countTailCalls(n.operands[1], calls)
		countTailCalls(n.operands[2], calls)
	case sequenceNode, letNode, declareNode, letrecNode:
		countTailCalls(n.last(), calls)
		for _, fn := range n.functions {
			if fn.loop {
				countTailCalls(fn.body, calls)
			}
		}
	}
}

// need says that a procedure uses a variable's value, or else that it calls or closes a function.
type need struct {
	user     *function
	variable *variable
	function *function
}

// satisfy adds to the user's free variables, and reports whether any was new.
func (n need) satisfy() (changed bool) {
	wanted := []*variable{n.variable}
	if n.function != nil {
		wanted = n.function.free
	}
	for _, v := range wanted {
		static := v.global || v.function != nil && len(v.function.free) == 0
		if !static && v.owner != n.user && !slices.Contains(n.user.free, v) {
			n.user.free, v.captured, changed = append(n.user.free, v), true, true
		}
	}
	return changed
}

type converter struct{ needs []need }

func (c *converter) procedure(fn *function) { c.function(fn, fn) }

// function visits fn, whose code is part of the procedure for owner.
func (c *converter) function(fn, owner *function) {
	for _, v := range fn.params {
		v.owner = owner
	}
	c.visit(fn.body, owner)
}

func (c *converter) visit(n *node, owner *function) {
	operands := n.operands
	switch n.kind {
	case referenceNode, assignNode, defineNode:
		c.needs = append(c.needs, need{user: owner, variable: n.variable})
		if fn := n.variable.function; fn != nil {
			fn.escapes = true
		}
	case letNode, declareNode:
		n.variable.owner = owner
	case callNode:
		if fn := n.callee(); fn != nil {
			c.needs, operands = append(c.needs, need{user: owner, function: fn}), operands[1:]
		}
	case letrecNode:
		for _, fn := range n.functions {
			if fn.variable.owner = owner; fn.loop {
				c.function(fn, owner)
			} else {
				c.procedure(fn)
				c.needs = append(c.needs, need{user: owner, function: fn})
			}
		}
	}
	for _, operand := range operands {
		c.visit(operand, owner)
	}
}
