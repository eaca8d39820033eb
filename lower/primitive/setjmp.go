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
	// guarded holds the scheduled procedures in which a safepoint may follow a setjmp.
	guarded map[ir.SymbolID]bool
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
		jumps.findGuarded(m)
	}
	if jumpsBack || len(jumps.setters) > 0 {
		jumps.passesHp = len(jumps.guarded) > 0 || slices.ContainsFunc(m.Procs, movesHp)
	}
	return jumps
}

func movesHp(p *ir.Proc) bool {
	return slices.ContainsFunc(p.Stmts, func(s ir.Stmt) bool {
		return s.Kind == ir.StmtSetReg && s.Reg() == ir.Hp || s.Kind == ir.StmtPrim && p.Calls[s.Index].Prim.ChecksHeap()
	})
}

func (j *nonlocalJumps) returnsTwice(p *ir.Proc, c *ir.Call) bool {
	if target := &p.Exprs[c.Target]; target.Kind == ir.ExprSymbol {
		return slices.Contains(j.setters, target.Symbol())
	}
	return j.indirect && c.Safety == ir.Unsafe
}

// savesHp reports whether the C calls of p leave Hp in the register table. A raw entry may have no
// table, and a thread allocates nothing unless a safepoint follows a setjmp.
func (j *nonlocalJumps) savesHp(p *ir.Proc) bool {
	return j.passesHp && p.Style != ir.CEntry && (!isScheduled(p) || len(j.guarded) > 0)
}

// leavesWitness reports whether the C calls of p say where their thread is: see setjmp_check.go.
func (j *nonlocalJumps) leavesWitness(p *ir.Proc) bool {
	return len(j.guarded) > 0 && p.Style != ir.CEntry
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
	leavesWitness := b.jumps.leavesWitness(b.p) && !suspends(b.p, &c)
	if leavesWitness {
		b.store(b.witnessSlot(), b.witness())
	}
	b.foreignCall(c)
	if c.NeverReturns {
		return
	}
	guarded := c.ReturnsTwice && b.jumps.guarded[b.p.Symbol]
	if guarded {
		b.p.FixedFrame = true
		b.checkWitness()
	}
	if leavesWitness {
		b.store(b.witnessSlot(), b.word(0))
	}
	if savesHp && c.ReturnsTwice && (guarded || !isScheduled(b.p)) {
		b.setReg(ir.Hp, b.load(ir.I64, b.registerSlot(ir.Hp)))
	}
}
