package construct

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// SpLim and Hp are SSA values, so that their registers can serve others between calls. If calls are so
// close that this would gain nothing, they stay where they are.

var lendable = [...]ir.Reg{ir.SpLim, ir.Hp}

// lendingPays takes the size of a procedure, in statements or in values.
func lendingPays(f *ssa.Func, size, calls int) bool {
	const closeCalls = 16
	return f.Proc.Style == ir.CEntry || len(f.Loops) > 1 || size > closeCalls*calls
}

func (b *Builder) lendRegisters(named ir.RegSet) {
	f, calls := b.f, 0
	for i := range b.p.Stmts {
		if b.p.Stmts[i].Kind == ir.StmtCall {
			calls++
		}
	}
	lends := b.ForInlining || lendingPays(f, len(b.p.Stmts), calls)
	b.threaded = 0
	for _, r := range lendable {
		switch {
		case !f.Registers.Passed.Has(r):
		case lends || named.Has(r):
			b.threaded = b.threaded.With(r)
		default:
			f.Allocatable &^= f.Registers.Global(r).Set()
		}
	}
}

// ReclaimRegisters makes the choice that ForInlining put off. It reports whether it has freed any
// Results, which it leaves dead.
func ReclaimRegisters(f *ssa.Func) (freed bool) {
	size, calls := 0, 0
	for _, id := range f.Order {
		for _, value := range f.Blocks[id].Code {
			switch f.Values[value].Op {
			case ssa.Call:
				calls++
			case ssa.Result, ssa.Copy:
			default:
				size++
			}
		}
	}
	if lendingPays(f, size, calls) {
		return false
	}
	for _, r := range lendable {
		if f.Registers.Passed.Has(r) && !f.Globals.Named.Has(r) {
			f.Allocatable &^= f.Registers.Global(r).Set()
			removePort(f, abi.GlobalPort(r))
			freed = true
		}
	}
	return freed
}

// removePort takes an operand from every call and exit. It must run before any two of those share a site.
func removePort(f *ssa.Func, port abi.Port) {
	for _, id := range f.Order {
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			if !v.HasCallSite() {
				continue
			}
			if at := slices.Index(f.Calls[v.Aux].Ports, port); at >= 0 {
				f.RemoveOperand(v, at)
			}
		}
	}
}
