package primitive

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
)

// A stackPool lends a mapping to each call of an exported procedure. It needs no start-up code and
// nothing thread-local, and serves nested calls as it does those of other threads. It keeps idle
// mappings in a table whose slots are claimed by atomic exchange, and unmaps those that find no
// slot. A caller tries first the slot that its C stack's address picks, so threads rarely meet.
//
// A mapping holds, from its lowest address: a guard, the stack object, and then a page each for the
// nursery, its descriptor, the thread and the register table.
type stackPool struct {
	poolShape
	slots, take, give ir.SymbolID
	personality       ir.SymbolID // gives back the stack of a call that is unwound
}

// poolShape is what the files that share a pool agree on.
type poolShape struct {
	stackBytes int
	unwatched  int // how many mappings are made before any is watched: see abandoned.go
}

const (
	slotBits   = 6
	slotBytes  = 64 // a cache line
	poolBytes  = slotBytes << slotBits
	sizeOffset = ir.WordSize // the first slot's second word has the size of a mapping

	partBytes = 4096

	protReadWrite       = 3
	mapPrivateAnonymous = 0x4022 // with MAP_NORESERVE
)

// StackPoolName is the name of each static table in which exported procedures keep idle stacks.
const StackPoolName = "cmmc.idle_stacks"

// PoolMacros describes such a table to Cmm source.
func PoolMacros() string {
	return fmt.Sprintf("#define POOL_BYTES %d\n#define POOL_SLOT_BYTES %d\n#define POOL_SIZE_OFFSET %d\n", poolBytes, slotBytes, sizeOffset)
}

// A loader may put C functions at these offsets in such a table, to be told of each call:
// adopt(BaseReg, mapping, bytes, MachSp) before it, and disown(BaseReg) after.
const (
	AdoptHookOffset  = 2 * ir.WordSize
	DisownHookOffset = 3 * ir.WordSize
)

// GuardBytes is the size of the guard at the start of a mapping: the largest page of either target.
const GuardBytes = 64 << 10

// TakeIdleStacks empties such a table, which may be in use. It returns the addresses of the mappings
// and the size of each, for the caller to unmap.
func TakeIdleStacks(table []byte) (addresses []uintptr, size uintptr) {
	word := func(at int) *atomic.Uintptr { return (*atomic.Uintptr)(unsafe.Pointer(&table[at])) }
	for at := 0; at < poolBytes; at += slotBytes {
		if address := word(at).Swap(0); address != 0 {
			addresses = append(addresses, address)
		}
	}
	return addresses, word(sizeOffset).Load()
}

func (p stackPool) part(n int) int     { return GuardBytes + p.stackBytes + n*partBytes }
func (p stackPool) nursery() int       { return p.part(0) }
func (p stackPool) descriptor() int    { return p.part(1) }
func (p stackPool) thread() int        { return p.part(2) }
func (p stackPool) registerTable() int { return p.part(3) + partBytes/2 } // some offsets are negative
func (p stackPool) size() int          { return p.part(4) }

func (b *builder) stackPool() stackPool {
	shape := poolShape{round.Up(max(int(b.layout.ExportStack), 1), GuardBytes), int(b.layout.ExportStackCount)}
	pool, ok := b.pools[shape]
	if ok {
		return pool
	}
	pool.poolShape = shape
	pool.slots = b.addData(StackPoolName, ir.BSS, slotBytes, ir.Item{Kind: ir.ItemZeros, Value: poolBytes})
	pool.take = b.helper("cmmc.take_stack", ir.CEntry).takeAnyStack(pool)
	pool.give = b.helper("cmmc.give_stack", ir.CEntry).giveAnySlot(pool)
	if b.base.Unwinds {
		pool.personality = b.personality("cmmc.give_unwound_stack", func(b *builder, context value) {
			b.giveUnwoundStack(pool, context)
		})
	}
	if b.pools == nil {
		b.pools = make(map[poolShape]stackPool)
	}
	b.pools[shape] = pool
	return pool
}

func (b *builder) callHook(pool stackPool, offset int, args ...value) {
	hook := b.hold(b.load(ir.I64, b.offset(b.symbol(pool.slots), offset)))
	b.rarely(hook, func() { b.callC(ir.Void, hook, args...) })
}

func (b *builder) homeSlot(pool stackPool) value {
	const golden = 0x9e3779b97f4a7c15
	hash := b.opConst(ir.Mul, b.opConst(ir.ShrL, b.reg(ir.MachSp), 16), golden)
	return b.op(ir.Add, b.symbol(pool.slots), b.opConst(ir.Mul, b.opConst(ir.ShrL, hash, 64-slotBits), slotBytes))
}

// emptySlot and fillSlot acquire and release, so that a mapping's last user has finished with it
// before the next begins.
func (b *builder) emptySlot(slot value) (mapping value) {
	return b.atomic(ir.PrimXchg, ir.I64, ir.Acquire, slot, b.word(0))
}

func (b *builder) fillSlot(slot, mapping value) (occupant value) {
	return b.atomic(ir.PrimCmpXchg, ir.I64, ir.Release, slot, b.word(0), mapping)
}

func (b *builder) takeStack(pool stackPool) value {
	mapping := b.emptySlot(b.homeSlot(pool))
	b.rarely(b.opConst(ir.Eq, mapping, 0), func() {
		b.assign(b.p.Exprs[mapping].Local(), b.callC(ir.I64, b.symbol(pool.take)))
	})
	return mapping
}

func (b *builder) giveStack(pool stackPool, mapping value) {
	b.rarely(b.fillSlot(b.homeSlot(pool), mapping), func() { b.callC(ir.Void, b.symbol(pool.give), mapping) })
}

// eachSlot runs the statements that body emits on each slot that is full, or on each that is not.
// Looking first keeps the cache lines of the others shared.
func (b *builder) eachSlot(pool stackPool, full bool, body func(slot value)) {
	cursor := b.newLocal(ir.I64)
	slot, test := b.local(cursor), ir.Eq
	if full {
		test = ir.Ne
	}
	b.assign(cursor, b.symbol(pool.slots))
	b.repeat(func() value {
		b.rarely(b.opConst(test, b.atomic(ir.PrimAtomicLoad, ir.I64, ir.Relaxed, slot), 0), func() { body(slot) })
		b.assign(cursor, b.offset(slot, slotBytes))
		return b.op(ir.Ne, slot, b.offset(b.symbol(pool.slots), poolBytes))
	})
}

func (b *builder) takeAnyStack(pool stackPool) ir.SymbolID {
	b.eachSlot(pool, true, func(slot value) {
		mapping := b.emptySlot(slot)
		b.rarely(mapping, func() { b.ret(mapping) })
	})
	b.takeWatchedStack(pool)
	mapping, status := b.mapStack(pool)
	b.rarely(status, func() { b.abort("no memory for the stack of an exported Cmm procedure\n") })
	b.setField(b.symbol(pool.slots), sizeOffset, b.word(pool.size()))
	if b.base.Unwinds { // an interpreter has no C frames to compare
		b.countStack(pool, mapping)
	}
	b.ret(mapping)
	return b.p.Symbol
}

// mapStack gives a new mapping, and a status that is 0 unless either step has failed.
func (b *builder) mapStack(pool stackPool) (mapping, status value) {
	usable := b.word(pool.size() - GuardBytes)
	if b.base.SystemPrefix != "" {
		mapping = b.callC(ir.I64, b.libraryFunction(b.base.SystemPrefix+"reserve"), b.word(pool.size()))
		return mapping, b.callC(ir.I64, b.libraryFunction(b.base.SystemPrefix+"commit"), b.offset(mapping, GuardBytes), usable)
	}
	cInt := func(n int) value { return b.constant(ir.I32, uint64(n)) }
	mapping = b.callC(ir.I64, b.libraryFunction("mmap"),
		b.word(0), b.word(pool.size()), cInt(0), cInt(mapPrivateAnonymous), cInt(-1), b.word(0))
	return mapping, b.callC(ir.I32, b.libraryFunction("mprotect"), b.offset(mapping, GuardBytes), usable, cInt(protReadWrite))
}

func (b *builder) abort(message string) {
	b.callC(ir.Void, b.libraryFunction("write"), b.constant(ir.I32, 2), b.cString(message), b.word(len(message)))
	b.callC(ir.Void, b.cFunction("abort"))
}

func (b *builder) giveAnySlot(pool stackPool) ir.SymbolID {
	mapping := b.param(ir.I64)
	b.eachSlot(pool, false, func(slot value) {
		b.rarely(b.opConst(ir.Eq, b.fillSlot(slot, mapping), 0), func() { b.ret() })
	})
	b.keepIfWatched(pool, mapping)
	b.callC(ir.Void, b.libraryFunction(b.base.SystemPrefix+"munmap"), mapping, b.word(pool.size()))
	b.ret()
	return b.p.Symbol
}

// startThread makes a thread with an empty stack and nursery in a mapping, and loads its state.
func (b *builder) startThread(pool stackPool, mapping value) {
	l := b.layout
	at := func(offset int) value { return b.offset(mapping, offset) }
	count := func(n int) value { return b.constant(ir.I32, uint64(n)) }
	stack, thread, block := at(GuardBytes), at(GuardBytes), at(pool.descriptor())
	if l.ThreadStack != ir.NoField {
		thread = at(pool.thread())
		b.setField(thread, l.ThreadStack, stack)
	}
	b.setField(stack, l.StackSp, at(GuardBytes+pool.stackBytes))
	if l.StackSize != ir.NoField {
		b.setField(stack, l.StackSize, count((pool.stackBytes-int(l.StackWords))/ir.WordSize))
	}
	if l.StackLimit != ir.NoField {
		b.setField(stack, l.StackLimit, b.offset(stack, int(l.StackWords)+int(l.ReservedStack)))
	}
	b.setField(block, l.NurseryStart, at(pool.nursery()))
	b.setField(block, l.NurseryFree, at(pool.nursery()))
	b.setField(block, l.NurseryBlocks, count(partBytes/max(int(l.BlockSize), 1)))
	b.setReg(ir.BaseReg, at(pool.registerTable()))
	b.setReg(ir.CurrentTSO, thread)
	b.setReg(ir.CurrentNursery, block)
	b.loadThreadState()
}
