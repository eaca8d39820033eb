package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// nonlocalJumps is what a module does with the C functions that can return a second time, and with those
// that make them do so.
type nonlocalJumps struct {
	setters  []ir.SymbolID // its symbols that return twice
	indirect bool          // it takes the address of one, so any C call through a pointer may be one
	// passesHp is set if Hp goes by way of the register table, since longjmp would put back an old
	// value, and the objects made since would be overwritten.
	passesHp bool
}

func findNonlocalJumps(m *ir.Module) (jumps nonlocalJumps) {
	jumpsBack := false
	for id := range m.Symbols {
		if s := &m.Symbols[id]; s.Kind == ir.External {
			jumpsBack = jumpsBack || libc.Is(s.Name, libc.JumpsBack)
			if libc.Is(s.Name, libc.ReturnsTwice) {
				jumps.setters = append(jumps.setters, ir.SymbolID(id))
			}
		}
	}
	if len(jumps.setters) > 0 {
		jumps.indirect = slices.ContainsFunc(jumps.setters, callgraph.New(m).AddressTaken)
	}
	if jumpsBack || len(jumps.setters) > 0 {
		jumps.passesHp = slices.ContainsFunc(m.Procs, movesHp)
	}
	return jumps
}

func movesHp(p *ir.Proc) bool {
	return slices.ContainsFunc(p.Stmts, func(s ir.Stmt) bool {
		return s.Kind == ir.StmtSetReg && s.Reg() == ir.Hp || s.Kind == ir.StmtPrim && p.Calls[s.Index].Prim == ir.PrimHeapCheck
	})
}

func (j *nonlocalJumps) returnsTwice(p *ir.Proc, c *ir.Call) bool {
	if target := &p.Exprs[c.Target]; target.Kind == ir.ExprSymbol {
		return slices.Contains(j.setters, target.Symbol())
	}
	return j.indirect && c.Safety == ir.Unsafe
}

// savesHp reports whether the C calls of p leave Hp in the register table. A raw entry may have no
// table, and a thread allocates nothing between setjmp and longjmp.
func (j *nonlocalJumps) savesHp(p *ir.Proc) bool {
	return j.passesHp && p.Style != ir.CEntry && !isScheduled(p)
}

// isScheduled reports whether a runtime may move p's stack at a safepoint, or resume it on another
// OS thread.
func isScheduled(p *ir.Proc) bool { return p.HasChecks() || p.Layout != nil && p.Layout.Suspend != "" }

// nonlocalCall emits a C call that may return twice, or lead to a longjmp.
func (b *builder) nonlocalCall(c ir.Call) {
	c.ReturnsTwice = b.jumps.returnsTwice(b.p, &c)
	if c.ReturnsTwice {
		c.Safety = ir.Unsafe // a safe call is made from a frame of its own, which would not last
	}
	savesHp := b.jumps.savesHp(b.p)
	if savesHp {
		b.store(b.registerSlot(ir.Hp), b.reg(ir.Hp))
	}
	b.foreignCall(c)
	if savesHp && c.ReturnsTwice {
		b.setReg(ir.Hp, b.load(ir.I64, b.registerSlot(ir.Hp)))
	}
}

// checkAfterSetjmp refuses the safepoints that a second return could not undo, in an expanded procedure.
func (x *expander) checkAfterSetjmp(p *ir.Proc) {
	var reason string
	switch {
	case isScheduled(p):
		reason = "the runtime may move the thread here; keep setjmp and its C calls in a procedure with checks() that calls no Cmm"
	case p.Style == ir.CEntry || p.MovesSp():
		reason = "a raw entry, or a procedure that assigns Sp, has no frame that lasts; move setjmp to an ordinary procedure"
	default:
		return
	}
	polls := p.HasChecks() && p.Checks&ir.Preemption != 0
	placed := make([]int, len(p.Labels))
	var pending []int
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == ir.StmtLabel {
			placed[s.Label()] = i
		} else if s.Kind == ir.StmtCCall && p.Calls[s.Index].ReturnsTwice {
			pending = append(pending, i)
		}
	}
	reached := make([]bool, len(p.Stmts))
	for len(pending) > 0 {
		i := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if i == len(p.Stmts) || reached[i] {
			continue
		}
		reached[i] = true
		s, loops := &p.Stmts[i], false
		p.EachTarget(s, func(label ir.LabelID) {
			pending, loops = append(pending, placed[label]), loops || placed[label] < i
		})
		if s.Kind == ir.StmtCall || loops && polls {
			x.errors.Errorf(s.Pos, "longjmp could not come back past this: %s", reason)
			return
		}
		if p.Passes(s) {
			pending = append(pending, i+1)
		}
	}
}
