package inline

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Topic is that of the remarks.
const Topic = "inlined"

func (in *Inliner) remark(call *ssa.Value, chosen choice) {
	f := in.f
	if f.Remarks == nil || f.Callee(call) == 0 {
		return
	}
	name := f.Module.Symbols[f.Callee(call)].Name
	in.remarkOnCopy(call, f.Module.Proc(f.Callee(call)))
	switch {
	case chosen.body == nil && in.late:
		in.remarkOnKept(call, chosen.reason)
	case chosen.body == nil:
	case chosen.body.isPartial():
		f.Remarks.Done(call.Stmt, Topic, "inlined the fast paths of "+name)
	default:
		f.Remarks.Done(call.Stmt, Topic, "inlined "+name)
	}
}

const notDefined = "it is not defined in this module"

// remarkOnKeptCalls is for a procedure that will have no late round to explain them.
func (in *Inliner) remarkOnKeptCalls() {
	f := in.f
	if f.Remarks == nil || in.plan.mayChange(in.index) && in.plan.Concerns(in.index) {
		return
	}
	for _, id := range f.Order {
		for _, value := range f.Blocks[id].Code {
			call := &f.Values[value]
			if !isSite(f, call) || f.Callee(call) == 0 {
				continue
			}
			if f.Module.Proc(f.Callee(call)) == nil {
				in.remarkOnKept(call, notDefined)
			} else {
				in.remarkOnKept(call, "its caller can see its own stack or registers")
			}
		}
	}
}

func (in *Inliner) remarkOnKept(call *ssa.Value, reason string) {
	f := in.f
	f.Remarks.Missed(call.Stmt, Topic, f.Module.Symbols[f.Callee(call)].Name+" stays a call, since "+reason)
}

const specialisedTopic = "specialised"

// remarkOnCopy says so if a call goes to what Specialise has made.
func (in *Inliner) remarkOnCopy(call *ssa.Value, callee *ir.Proc) {
	if callee != nil && callee.IsSpecialised {
		name := in.f.Module.Symbols[callee.Symbol].Name
		in.f.Remarks.Done(call.Stmt, specialisedTopic, "specialised a copy of "+name+" for the constants that this call passes")
	}
}
