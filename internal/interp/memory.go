package interp

import (
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/ir"
)

// pointer views an address of the program, which Go's collector knows nothing of.
//
//go:nocheckptr
func pointer[T any](address uint64) *T { return *(**T)(unsafe.Pointer(&address)) }

func (m *machine) load(t ir.Type, address uint64) uint64 {
	m.touched = address
	switch t {
	case ir.I8:
		return uint64(*pointer[uint8](address))
	case ir.I16:
		return uint64(*pointer[uint16](address))
	case ir.I32, ir.F32:
		return uint64(*pointer[uint32](address))
	}
	return *pointer[uint64](address)
}

func (m *machine) store(t ir.Type, address, value uint64) {
	m.touched = address
	switch t {
	case ir.I8:
		*pointer[uint8](address) = uint8(value)
	case ir.I16:
		*pointer[uint16](address) = uint16(value)
	case ir.I32, ir.F32:
		*pointer[uint32](address) = uint32(value)
	default:
		*pointer[uint64](address) = value
	}
}

// primitive runs every atomic operation as sequentially consistent, which each ordering allows.
func (m *machine) primitive(c *ir.Call, t ir.Type) {
	var args [7]uint64
	copy(args[:], m.evalAll(c.Args, nil))
	m.touched = args[0]
	var result uint64
	switch c.Prim {
	case ir.PrimTrap:
		panic(trapped(ir.Trap(args[0])))
	case ir.PrimPrefetch, ir.PrimTouch:
	case ir.PrimFence:
		m.fence.Add(1)
	case ir.PrimSyscall:
		result = systemCall(args)
	case ir.PrimAtomicLoad:
		if m.stack.guard <= args[0] && args[0] < m.stack.low && m.routine.LinksFrames { // a reserve probes the stack so
			panic(stackOverflow)
		}
		result = atomic.LoadUint64(pointer[uint64](wordOf(args[0]))) >> bitInWord(args[0])
	default:
		result = update(t, args[0], func(old uint64) uint64 { return updated(c.Prim, old, args[1]&t.Mask(), args[2]) })
	}
	for _, id := range c.Results {
		m.assign(id, result)
	}
}

// updated is what an atomic primitive leaves in memory.
func updated(p ir.Prim, old, operand, replacement uint64) uint64 {
	switch p {
	case ir.PrimCmpXchg:
		if old == operand {
			return replacement
		}
		return old
	case ir.PrimFetchAdd:
		return old + operand
	case ir.PrimFetchAnd:
		return old & operand
	case ir.PrimFetchOr:
		return old | operand
	case ir.PrimFetchXor:
		return old ^ operand
	}
	return operand
}

// update changes an aligned value atomically, through the word that holds it, and returns what it was.
func update(t ir.Type, address uint64, change func(old uint64) uint64) uint64 {
	word, shift := pointer[uint64](wordOf(address)), bitInWord(address)
	for {
		whole := atomic.LoadUint64(word)
		old := whole >> shift & t.Mask()
		if atomic.CompareAndSwapUint64(word, whole, whole^(old^change(old))&t.Mask()<<shift) {
			return old
		}
	}
}

func wordOf(address uint64) uint64    { return address &^ (ir.WordSize - 1) }
func bitInWord(address uint64) uint64 { return address % ir.WordSize * 8 }
