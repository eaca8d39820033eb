package primitive

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
)

// maxInline is the most bytes that are copied or filled without calling the C library.
const maxInline = 64

// cover splits size bytes, more than 0, into accesses of one type. The last may overlap the one
// before it.
func cover(size int) (t ir.Type, offsets []int) {
	each := min(1<<(bits.Len(uint(size))-1), ir.WordSize)
	for at := 0; at < size; at += each {
		offsets = append(offsets, min(at, size-each))
	}
	return ir.IntegerOfSize(each), offsets
}

// blockFunction is the name of the function of <string.h> that c calls, if a primitive does the same.
func blockFunction(m *ir.Module, p *ir.Proc, c *ir.Call) string {
	target := &p.Exprs[c.Target]
	if len(c.Args) != 3 || target.Kind != ir.ExprSymbol || !isCoreCCall(p, c) || c.NeverReturns {
		return ""
	}
	switch name := m.Symbols[target.Symbol()].LibraryName(); name {
	case "memcpy", "memmove", "memset", "memcmp":
		return name
	}
	return ""
}

// smallBlockCall does without the C library, if c calls a block function for a few bytes.
func (b *builder) smallBlockCall(c *ir.Call) bool {
	name := blockFunction(b.m, b.p, c)
	if name == "" || len(c.Results) > 1 {
		return false
	}
	result, most := ir.I64, uint64(maxInline)
	if name == "memcmp" {
		result, most = ir.I32, ir.WordSize
	}
	first, second, size := c.Args[0], c.Args[1], c.Args[2]
	isAddress := func(v value) bool { return b.typeOf(v) == ir.I64 || b.typeOf(v) == ir.GCPtr }
	n, isKnown := b.known(size)
	isSmall := isKnown && !b.typeOf(size).IsFloat() && n > 0 && n <= most
	secondFits := isAddress(second) || name == "memset" && !b.typeOf(second).IsFloat()
	resultFits := len(c.Results) == 0 || b.p.Locals[c.Results[0]].Type == result
	if !isSmall || !isAddress(first) || !secondFits || !resultFits {
		return false
	}
	for _, arg := range c.Args {
		if b.p.ReadsPointer(arg) { // the object lives until the call, whatever becomes of its accesses
			b.prim(ir.PrimTouch, arg)
		}
	}
	first = b.hold(first)
	switch name {
	case "memcmp":
		first = b.compareMemory(first, second, size)
	case "memset":
		b.fillMemory(first, second, size)
	default:
		b.copyMemory(name, first, second, size)
	}
	b.deliver(c.Results, first)
	return true
}

// copyMemory does what the named C function, memcpy or memmove, does.
func (b *builder) copyMemory(function string, to, from, size value) {
	n, known := b.known(size)
	if !known || n > maxInline {
		b.callC(ir.Void, b.cFunction(function), to, from, b.resize(ir.Zx, ir.I64, size))
		return
	}
	if n == 0 {
		return
	}
	to, from = b.hold(to), b.hold(from)
	t, offsets := cover(int(n))
	loaded := make([]value, len(offsets))
	for i, at := range offsets {
		loaded[i] = b.hold(b.load(t, b.offset(from, at)))
	}
	for i, at := range offsets {
		b.store(b.offset(to, at), loaded[i])
	}
}

func (b *builder) fillMemory(to, with, size value) {
	n, known := b.known(size)
	if !known || n > maxInline {
		b.callC(ir.Void, b.cFunction("memset"), to, b.resize(ir.Zx, ir.I32, with), b.resize(ir.Zx, ir.I64, size))
		return
	}
	if n == 0 {
		return
	}
	to = b.hold(to)
	t, offsets := cover(int(n))
	pattern := b.hold(b.opConst(ir.Mul, b.resize(ir.Zx, t, b.resize(ir.Zx, ir.I8, with)), 0x0101010101010101))
	for _, at := range offsets {
		b.store(b.offset(to, at), pattern)
	}
}

// compareMemory gives -1, 0 or 1: which other numbers a C library gives depends on the CPU.
func (b *builder) compareMemory(p, q, size value) value {
	var x, y value
	above, below := ir.GtU, ir.LtU
	switch n, known := b.known(size); {
	case known && n == 0:
		return b.constant(ir.I32, 0)
	case known && n <= ir.WordSize:
		x = b.hold(b.op(ir.Bswap, b.loadBytes(b.hold(p), int(n))))
		y = b.hold(b.op(ir.Bswap, b.loadBytes(b.hold(q), int(n))))
	default:
		x = b.callC(ir.I32, b.cFunction("memcmp"), p, q, b.resize(ir.Zx, ir.I64, size))
		y, above, below = b.constant(ir.I32, 0), ir.Gt, ir.Lt
	}
	return b.convert(ir.Lobits, ir.I32, b.op(ir.Sub, b.op(above, x, y), b.op(below, x, y)))
}

// loadBytes reads from 1 to 8 bytes, and none beyond them, into the low end of a word.
func (b *builder) loadBytes(address value, size int) value {
	t, offsets := cover(size)
	part := func(at int) value { return b.resize(ir.Zx, ir.I64, b.load(t, b.offset(address, at))) }
	v := part(0)
	for _, at := range offsets[1:] {
		v = b.op(ir.Or, v, b.opConst(ir.Shl, part(at), uint64(8*at)))
	}
	return v
}

// storeBytes writes the low 1 to 8 bytes of a word.
func (b *builder) storeBytes(address value, size int, v value) {
	t, offsets := cover(size)
	for _, at := range offsets {
		b.store(b.offset(address, at), b.resize(ir.Zx, t, b.opConst(ir.ShrL, v, uint64(8*at))))
	}
}
