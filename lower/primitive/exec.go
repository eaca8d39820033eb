package primitive

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// The profiler's timer would outlive execve, and its signal would end the new program.

func (x *expander) stopsProfiler(p *ir.Proc, c *ir.Call) bool {
	target := &p.Exprs[c.Target]
	return x.base.Profiled && target.Kind == ir.ExprSymbol && libc.Is(x.m.Symbols[target.Symbol()].LibraryName(), libc.Execs)
}

func (b *builder) callWithoutProfiler(c ir.Call) {
	b.callC(ir.Void, b.named("cmmc_pause_profile"))
	b.nonlocalCall(c)
	if !c.NeverReturns {
		b.callC(ir.Void, b.named("cmmc_resume_profile"))
	}
}
