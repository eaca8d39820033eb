package inline

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// This is interprocedural constant propagation. If all the calls of a procedure are known, and all pass the
// same constant, the procedure uses that in place of its parameter. It goes once down the call graph, so it
// follows a parameter that is passed on to a callee or to the procedure itself, but not round a longer cycle.

// argument is what the calls so far pass for one parameter.
type argument struct {
	varies bool
	value  ssa.Value // a Const or a Symbol, or nothing yet
}

func (a *argument) isConstant() bool { return !a.varies && a.value.IsConstant() }

func (a *argument) meet(other argument) {
	switch {
	case !other.isConstant() || a.value.IsConstant() && a.value != other.value:
		a.varies = true
	default:
		a.value = other.value
	}
}

// findConstants sets procedure.arguments.
func (plan *Plan) findConstants() {
	for i := range plan.procs {
		if proc := &plan.procs[i]; proc.needed && proc.removable && plan.mayChange(int32(i)) {
			proc.arguments = make([]argument, len(parameters(proc.body.Func)))
		}
	}
	// A procedure's parameters count as constants only once every call of it has been seen.
	seen := make([]int32, len(plan.procs))
	for _, index := range slices.Backward(plan.graph.BottomUp) {
		caller := &plan.procs[index]
		if !caller.needed {
			continue
		}
		for _, ofItself := range [...]bool{true, false} {
			for _, s := range caller.body.sites {
				call := &caller.body.Values[s.call]
				callee, ok := plan.indexOf(caller.body.Callee(call))
				if ok && (callee == index) == ofItself {
					plan.procs[callee].meetCall(caller, call, seen[index] == caller.sites)
					seen[callee]++
				}
			}
		}
	}
}

func (callee *procedure) meetCall(caller *procedure, call *ssa.Value, isCallerSettled bool) {
	if callee.arguments == nil {
		return
	}
	f, own := caller.body.Func, parameters(caller.body.Func)
	fits := passesExactly(f, call, callee.body.Proc)
	for i, param := range parameters(callee.body.Func) {
		port := portOf(&callee.body.Values[param])
		if !fits || !port.IsNumbered() {
			callee.arguments[i].varies = true
			continue
		}
		passed := f.Operand(call, port)
		at, isParameter := slices.BinarySearch(own, passed) // a saved body numbers them in order
		switch {
		case caller == callee && passed == param:
		case isParameter && isCallerSettled && caller.arguments != nil:
			callee.arguments[i].meet(caller.arguments[at])
		default:
			callee.arguments[i].meet(argument{value: f.Values[passed]})
		}
	}
}

func (proc *procedure) hasConstants() bool {
	return slices.ContainsFunc(proc.arguments, func(a argument) bool { return a.isConstant() })
}

// bindConstants reports whether the procedure in hand has any. It must be as it was saved.
func (in *Inliner) bindConstants() bool {
	f, proc := in.f, &in.plan.procs[in.index]
	if !proc.hasConstants() {
		return false
	}
	params := slices.Clone(parameters(f))
	for i, a := range proc.arguments {
		if a.isConstant() {
			f.Replace(params[i], constantIn(f, &a.value))
		}
	}
	// The Results that are left must still follow the Entry.
	code := f.Blocks[0].Code
	f.Blocks[0].Code = slices.DeleteFunc(code, func(id ssa.ID) bool { return f.Values[id].Op == ssa.Copy })
	f.Remarks.Done(ssa.NoStmt, specialisedTopic, "specialised this procedure for the constants that all its calls pass")
	return true
}

func constantIn(f *ssa.Func, v *ssa.Value) ssa.ID {
	if v.Op == ssa.Symbol {
		return f.SymbolPlus(v.Symbol(), int32(v.Aux))
	}
	return f.Const(v.Type, uint64(v.Aux))
}
