package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A C++ exception, pthread_exit and pthread_cancel go from a Cmm procedure straight to the caller of
// the innermost raw entry. What must happen on the way is done by personality routines, as the Itanium
// C++ ABI defines them. These have no landing pads, and so need little of the unwinder's library.
const (
	cleanupPhase   = 2 // _UA_CLEANUP_PHASE
	continueUnwind = 8 // _URC_CONTINUE_UNWIND
)

// personality makes a routine that runs the statements that cleanup emits when a frame is left.
func (b *builder) personality(name string, cleanup func(b *builder, context value)) ir.SymbolID {
	b = b.helper(name, ir.CEntry)
	_, actions, _, _, context := b.param(ir.I32), b.param(ir.I32), b.param(ir.I64), b.param(ir.I64), b.param(ir.I64)
	b.rarely(b.opConst(ir.Ne, b.opConst(ir.And, actions, cleanupPhase), 0), func() { cleanup(b, context) })
	b.ret(b.constant(ir.I32, continueUnwind))
	return b.p.Symbol
}

// addUnwindHooks gives a personality to the procedures whose runtime asks to be told of unwinding.
func (x *expander) addUnwindHooks() {
	personalities := map[string]ir.SymbolID{}
	for i, p := range x.m.Procs {
		if p.Layout == nil || p.Layout.Unwound == "" || p.Style == ir.CEntry {
			continue
		}
		hook := p.Layout.Unwound
		if personalities[hook] == 0 {
			personalities[hook] = x.builder(p).personality("cmmc.call_unwind_hook", func(b *builder, _ value) {
				b.callC(ir.Void, b.cFunction(hook))
			})
		}
		hooked := *p
		hooked.Personality = personalities[hook]
		x.m.Procs[i] = &hooked
	}
}

// The call of an exported procedure that has a stack from the pool has two frames, so that the outer
// can have a personality. Its first three stack arguments are a receipt, which the inner one fills in:
// the mapping, that xor receiptMark, and its count of takeovers. A signal may start unwinding when they
// hold anything else.
const (
	receiptCheck     = ir.WordSize
	receiptTakeovers = 2 * ir.WordSize
	receiptMark      = 0x6b1d_93f4_c2a7_580e
)

// guardEntry makes the current procedure the inner of the two. It returns the outer, which takes over
// its symbol, and the address of the receipt.
func (b *builder) guardEntry(results []ir.Type) (outer *ir.Proc, receipt value) {
	inner := b.p
	outer = &ir.Proc{
		Symbol: inner.Symbol, Pos: inner.Pos, End: inner.End, Style: ir.CEntry, Layout: inner.Layout,
		ParamPlaces: inner.ParamPlaces, Personality: b.stackPool().personality,
	}
	b.addProc(b.name(), inner) // backtraces end there, so it has the same name
	caller := b.builder(outer)
	args := []value{caller.word(0), caller.word(0), caller.word(0)}
	for _, id := range inner.Params {
		args = append(args, caller.promote(caller.param(inner.Locals[id].Type), ir.NoHint))
	}
	// At a C call, the stack pointer is MachSp rounded up to a multiple of 16.
	args = append(args, caller.opConst(ir.And, caller.offset(caller.reg(ir.MachSp), ir.WordSize), ^uint64(15)))

	inner.Params = append([]ir.LocalID{b.newLocal(ir.I64), b.newLocal(ir.I64), b.newLocal(ir.I64)}, inner.Params...)
	receipt = b.param(ir.I64)
	inner.ParamPlaces = slices.Concat([]ir.Place{ir.OnStack, ir.OnStack, ir.OnStack}, inner.ParamPlaces, []ir.Place{ir.InOrder})

	promoted := slices.Clone(results)
	for i, t := range promoted {
		if t.Size() < ir.I32.Size() {
			promoted[i] = ir.I32
		}
	}
	locals, values := caller.results(promoted...)
	caller.emitCall(ir.Stmt{Kind: ir.StmtCCall}, ir.Call{
		Target: caller.symbol(inner.Symbol), Args: args, Places: inner.ParamPlaces, Results: locals,
	})
	caller.ret(values...)
	return outer, receipt
}

func (b *builder) signReceipt(receipt, mapping value) {
	b.store(receipt, mapping)
	b.setField(receipt, receiptCheck, b.opConst(ir.Xor, mapping, receiptMark))
}

func (b *builder) voidReceipt(receipt value) { b.setField(receipt, receiptCheck, b.word(0)) }

// giveUnwoundStack is the cleanup of an outer frame.
func (b *builder) giveUnwoundStack(pool stackPool, context value) {
	getCFA := b.findUnwinderFunction("_Unwind_GetCFA")
	b.rarely(getCFA, func() {
		receipt := b.callC(ir.I64, getCFA, context)
		mapping, check := b.hold(b.load(ir.I64, receipt)), b.load(ir.I64, b.offset(receipt, receiptCheck))
		b.rarely(b.opConst(ir.Eq, b.op(ir.Xor, mapping, check), receiptMark), func() {
			b.checkTakeovers(pool, mapping, receipt)
			b.voidReceipt(receipt)
			b.setOwner(pool, mapping, b.word(0))
			b.callHook(pool, DisownHookOffset, b.offset(mapping, pool.registerTable()))
			b.callC(ir.Void, b.symbol(pool.give), mapping)
		})
	})
}

// findUnwinderFunction gives an address or 0. A C program does not link the unwinder: glibc opens it for
// pthread_exit. dlopen is not named here, since a static link warns of any mention of it.
func (b *builder) findUnwinderFunction(name string) value {
	const lazyIfLoaded = 5 // RTLD_LAZY | RTLD_NOLOAD
	function, dlsym := b.weakAddress(name), b.weakAddress("dlsym")
	b.rarely(b.op(ir.And, b.opConst(ir.Eq, function, 0), b.opConst(ir.Ne, dlsym, 0)), func() {
		dlopen := b.callC(ir.I64, dlsym, b.word(0), b.cString("dlopen"))
		b.rarely(dlopen, func() {
			library := b.callC(ir.I64, dlopen, b.cString("libgcc_s.so.1"), b.constant(ir.I32, lazyIfLoaded))
			b.assign(b.p.Exprs[function].Local(), b.callC(ir.I64, dlsym, library, b.cString(name)))
		})
	})
	return function
}

// weakAddress gives a local that holds the address of a C function, or 0 if none is linked. It comes
// by an atomic load, since the optimiser takes no symbol's address to be 0.
func (b *builder) weakAddress(name string) value {
	known := len(b.m.Symbols)
	id := b.global(name, b.pos)
	if int(id) >= known {
		b.m.Symbols[id].Weak = true
	}
	item := ir.Item{Kind: ir.ItemAddress, Symbol: id}
	if b.m.Symbols[id].Kind != ir.External {
		item = ir.Item{Kind: ir.ItemZeros, Value: ir.WordSize}
	}
	return b.atomic(ir.PrimAtomicLoad, ir.I64, ir.Relaxed, b.symbol(b.addData("", ir.RelROData, ir.WordSize, item)))
}
