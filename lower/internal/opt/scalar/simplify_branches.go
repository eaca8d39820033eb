package scalar

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s *simplifier) visitBranch(b *ssa.Block) {
	b.Control = s.current(b.Control)
	if b.Kind == ssa.Switch {
		s.visitSwitch(b)
		return
	}
	b.Control = s.truth(b.Control)
	if x, k, ok := s.f.ConstOperand(b.Control, ir.Xor, ir.I64); ok && k == 1 && s.isBoolean(x) {
		b.Control = s.truth(x)
		b.SwapSuccs()
	}
}

// visitSwitch narrows the range of a switch, and makes a test of one with a single case or run of cases.
func (s *simplifier) visitSwitch(b *ssa.Block) {
	low, high := s.values[b.Control].Unsigned()
	table := b.Table
	if len(table.Cases) == 0 || low == high {
		return
	}
	first, last := table.Cases[0], table.Cases[len(table.Cases)-1]
	if (low > table.Low || high < table.High) && low <= first.Value && last.Value <= high {
		narrowed := *table
		narrowed.Low, narrowed.High = max(low, table.Low), min(high, table.High)
		b.Table = &narrowed
	}
	if len(b.Succs) != 2 {
		return
	}
	inside := first.Succ
	if table.Default >= 0 {
		inside = 1 - table.Default
	}
	count := uint64(0)
	for _, c := range table.Cases {
		if c.Succ == inside {
			count++
			if count == 1 {
				first = c
			}
			last = c
		}
	}
	if count == 0 || last.Value-first.Value != count-1 {
		return
	}
	inRun := s.compare(ir.LeU, ir.I64, s.withConst(ir.Add, ir.I64, b.Control, -first.Value), s.int(count-1))
	b.Table, b.Bias = nil, table.BiasTowards(inside)
	s.f.SetBranch(s.block, inRun, b.Succs[inside], b.Succs[1-inside])
}
