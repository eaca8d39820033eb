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
	for c := (&converter{changed: true}); c.changed; {
		c.changed = false
		c.visit(main.body, main)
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
	n.loops = !slices.ContainsFunc(n.functions, func(fn *function) bool {
		return fn.variable.global || calls[fn] != fn.variable.uses
	})
}

func countTailCalls(n *node, calls map[*function]int) {
	switch n.kind {
	case callNode:
		calls[n.callee()]++
	case ifNode:
		countTailCalls(n.operands[1], calls)
		countTailCalls(n.operands[2], calls)
	case sequenceNode, letNode, tryNode, letrecNode:
		countTailCalls(n.last(), calls)
		if n.loops {
			for _, fn := range n.functions {
				countTailCalls(fn.body, calls)
			}
		}
	}
}

// converter finds free variables. It goes over the program until none is new.
type converter struct{ changed bool }

// need makes the values of some variables available in the procedure for user.
func (c *converter) need(user *function, variables ...*variable) {
	for _, v := range variables {
		static := v.global || v.function != nil && len(v.function.free) == 0
		if !static && v.owner != user && !slices.Contains(user.free, v) {
			user.free, v.captured, c.changed = append(user.free, v), true, true
		}
	}
}

// visit goes over n, whose code is part of the procedure for owner.
func (c *converter) visit(n *node, owner *function) {
	operands := n.operands
	switch fn := n.callee(); {
	case fn != nil:
		c.need(owner, fn.free...)
		operands = operands[1:]
	case n.kind == referenceNode || n.kind == assignNode:
		c.need(owner, n.variable)
		n.variable.escapes = true
	case n.kind == letNode || n.kind == tryNode:
		n.variable.owner = owner
	}
	for _, fn := range n.functions {
		inner := fn
		fn.variable.owner = owner
		if n.loops {
			inner = owner
		}
		for _, v := range fn.params {
			v.owner = inner
		}
		c.visit(fn.body, inner)
		c.need(owner, fn.free...)
	}
	for _, operand := range operands {
		c.visit(operand, owner)
	}
}
