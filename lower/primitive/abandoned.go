package primitive

import "github.com/cmmc/cmmc/internal/ir"

// A call that is left by longjmp never gives its stack back to the pool. This file reclaims such stacks. If a
// later call has a C frame that overlaps the old call's, the old call must be gone, and the new one takes over
// its mapping.
//
// That reasoning fails for coroutines that share one C stack by copying it. So a pool watches only the mappings
// that it makes after the first CMM_EXPORT_STACK_COUNT, which also keeps the search short. Each mapping
// counts its takeovers, and a call that was not gone after all ends the process instead of returning.
//
// Watched mappings are in a list that only grows, so they are never unmapped. The owner word of a
// mapping is the MachSp of the call that has it, or 0 between calls, or else `spare`.
const (
	spare = 1 // it is watched and idle, and found no slot

	// Less than half of the C stack that each call reserves, and more than the frame of take_stack.
	overlap = 4096

	// These words follow the loader's hooks in the pool's table.
	countOffset   = 4 * ir.WordSize // of mappings
	watchedOffset = 5 * ir.WordSize // the first of the list
)

// These words of a mapping end the page of the nursery's descriptor.
func (p stackPool) owner() int       { return p.part(2) - ir.WordSize }
func (p stackPool) isWatched() int   { return p.part(2) - 2*ir.WordSize }
func (p stackPool) nextWatched() int { return p.part(2) - 3*ir.WordSize }
func (p stackPool) takeovers() int   { return p.part(2) - 4*ir.WordSize }

func (b *builder) setOwner(pool stackPool, mapping, owner value) {
	b.setField(mapping, int32(pool.owner()), owner)
}

// noteTakeovers keeps the count of a mapping in the receipt of a call that starts.
func (b *builder) noteTakeovers(pool stackPool, mapping, receipt value) {
	b.setField(receipt, receiptTakeovers, b.field(mapping, int32(pool.takeovers())))
}

// checkTakeovers ends the process if the call's stack has been given to another since then.
func (b *builder) checkTakeovers(pool stackPool, mapping, receipt value) {
	b.rarely(b.op(ir.Ne, b.field(receipt, receiptTakeovers), b.field(mapping, int32(pool.takeovers()))), func() {
		b.abort("the stack of a suspended call of an exported Cmm procedure was given to another; raise CMM_EXPORT_STACK_COUNT\n")
	})
}

// takeWatchedStack returns from the procedure with a spare or abandoned mapping, if there is one.
func (b *builder) takeWatchedStack(pool stackPool) {
	mapping := b.atomic(ir.PrimAtomicLoad, ir.I64, ir.Acquire, b.offset(b.symbol(pool.slots), watchedOffset))
	b.rarely(mapping, func() {
		b.repeat(func() value {
			place := b.offset(mapping, pool.owner())
			owner := b.atomic(ir.PrimAtomicLoad, ir.I64, ir.Relaxed, place)
			overlaps := b.opConst(ir.LtU, b.op(ir.Sub, owner, b.offset(b.reg(ir.MachSp), -overlap)), 2*overlap)
			b.rarely(b.op(ir.Or, overlaps, b.opConst(ir.Eq, owner, spare)), func() {
				found := b.atomic(ir.PrimCmpXchg, ir.I64, ir.Acquire, place, owner, b.word(0))
				b.rarely(b.op(ir.Eq, found, owner), func() {
					b.setField(mapping, int32(pool.takeovers()), b.offset(b.field(mapping, int32(pool.takeovers())), 1))
					b.ret(mapping)
				})
			})
			b.assign(b.p.Exprs[mapping].Local(), b.field(mapping, int32(pool.nextWatched())))
			return mapping
		})
	})
}

// countStack counts a new mapping, and watches it if there are many. A loader that is told of calls
// unmaps stacks itself, so then none is watched.
func (b *builder) countStack(pool stackPool, mapping value) {
	table := b.symbol(pool.slots)
	count := b.atomic(ir.PrimFetchAdd, ir.I64, ir.Relaxed, b.offset(table, countOffset), b.word(1))
	areMany, isUnhooked := b.opConst(ir.GeU, count, uint64(pool.unwatched)), b.opConst(ir.Eq, b.field(table, AdoptHookOffset), 0)
	b.rarely(b.op(ir.And, areMany, isUnhooked), func() {
		b.setField(mapping, int32(pool.isWatched()), b.word(1))
		list := b.offset(table, watchedOffset)
		b.repeat(func() value {
			first := b.atomic(ir.PrimAtomicLoad, ir.I64, ir.Relaxed, list)
			b.setField(mapping, int32(pool.nextWatched()), first)
			return b.op(ir.Ne, b.atomic(ir.PrimCmpXchg, ir.I64, ir.Release, list, first, mapping), first)
		})
	})
}

// keepIfWatched returns from the procedure if the mapping is watched, and else stops counting it.
func (b *builder) keepIfWatched(pool stackPool, mapping value) {
	b.rarely(b.field(mapping, int32(pool.isWatched())), func() {
		b.atomic(ir.PrimXchg, ir.I64, ir.Release, b.offset(mapping, pool.owner()), b.word(spare))
		b.ret()
	})
	b.atomic(ir.PrimFetchAdd, ir.I64, ir.Relaxed, b.offset(b.symbol(pool.slots), countOffset), b.word(-1))
}
