package main

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// In a REPL any name may get another value, so a call would have to load a closure, and test it and the number of
// arguments. Instead the REPL bets that a procedure stays as it is defined, and calls go straight to a *shortcut*, which
// jumps to it. When a later form loses the bet, the REPL replaces the shortcut, even under threads that are running, by
// a procedure that calls whatever the name holds. The old closure never used the shortcut, and keeps its meaning.

// addShortcut gives one to the procedure that main defines, if that is all that main does, or else returns nil.
func addShortcut(main *function) *function {
	steps := main.body.last().operands
	first := slices.IndexFunc(steps, func(n *node) bool { return n.kind != constantNode && n.kind != referenceNode })
	if first != len(steps)-1 || steps[first].kind != assignNode {
		return nil
	}
	v, fn := steps[first].variable, asLambda(steps[first].last())
	if fn == nil || fn.variadic || v.mutable {
		return nil
	}
	v.shortcut = addForwarder(main, fn.variable, len(fn.params))
	v.shortcut.hints = cmm.Replaceable
	return v.shortcut
}

// retireShortcuts ends those of the names that have changed, and returns what is to replace each.
func (r *repl) retireShortcuts(main *function) map[*function]*function {
	replacements := map[*function]*function{}
	for _, v := range r.changed {
		if v.shortcut != nil {
			replacements[v.shortcut] = addForwarder(main, v, len(v.shortcut.params))
			v.shortcut = nil
		}
	}
	r.changed = nil
	return replacements
}

// addForwarder adds a function to main's module, which passes so many arguments on to the value of target.
func addForwarder(main *function, target *variable, count int) *function {
	fn := &function{pos: builtIn, body: &node{kind: callNode, pos: builtIn, operands: []*node{reference(builtIn, target)}}}
	for range count {
		param := &variable{}
		fn.params, fn.body.operands = append(fn.params, param), append(fn.body.operands, reference(builtIn, param))
	}
	fn.bind(&variable{name: target.name, global: true})
	// A module has only the code that something names.
	main.body.functions = append(main.body.functions, fn)
	main.body.last().operands = slices.Insert(main.body.last().operands, 0, reference(builtIn, fn.variable))
	return fn
}
