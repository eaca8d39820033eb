package randprog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// scatteredWord stores the bytes of a number, or constants, usually side by side in one order or the other.
func (b *body) scatteredWord() (text string) {
	t, part := pick(b.generator, ir.I32, ir.I64), pick(b.generator, ir.I8, ir.I8, ir.I8, ir.I16)
	text = b.introduce(t, b.atom(t))
	x, count, first := b.locals[len(b.locals)-1].name, pick(b.generator, 2, 3, 4, 4, 5, 8), b.IntN(2)
	base, _ := b.area(24)
	reversed, constant := b.chance(40), b.chance(25)
	for _, i := range b.Perm(count) {
		place := i
		if reversed {
			place = count - 1 - i
		}
		if b.chance(4) {
			place = b.IntN(count + 1)
		}
		value := convert(apply(pick(b.generator, ir.ShrL, ir.ShrA), t, x, literal(t, (first+i)*part.Bits())), t, part, ir.Zx)
		if constant {
			value = b.constant(part)
		}
		text += assign(fmt.Sprintf("%s[%s + %d]", part, base, place*part.Size()), value)
	}
	return text
}

// allocations writes to one block from calloc by a way that may lead to another.
func (b *body) allocations() string {
	first, second, pointer := b.declare(ir.I64).name, b.declare(ir.I64).name, b.declare(ir.I64).name
	setup, add := b.accumulator()
	const zero = "(bits64[seeds] & ~bits64[seeds + 8] & bits64[seeds + 8])"
	way := pick(b.generator,
		fmt.Sprintf("%s = %s + %s;", pointer, first, zero),
		fmt.Sprintf("%s = %s + (%s - %[2]s + %[4]s);", pointer, first, second, zero),
		fmt.Sprintf("bits64[%s] = %s; %s = bits64[%[1]s + %[4]s];", first, second, pointer, zero),
		fmt.Sprintf("%s = %%select(%s, %s, %s);", pointer, b.comparison(0), first, second))
	b.cost += b.weight * 4 * cCallCost
	return setup + fmt.Sprintf(`(%[1]s) = foreign "C" calloc(16, 1); (%[2]s) = foreign "C" calloc(16, 1);
%[3]s bits64[%[2]s + 8] = 5; bits64[%[4]s + 8] = 6;
%[5]sforeign "C" free(%[1]s); foreign "C" free(%[2]s);
`, first, second, way, pointer, add("bits64["+second+" + 8]", ir.I64))
}

func (b *body) store() string {
	t := pick(b.generator, b.types...)
	switch {
	case t.IsFloat() && b.chance(50):
		return assign(b.floatCell(t), b.value(t))
	case t.IsFloat():
		return assign(fmt.Sprintf("%s[%s]", t, b.address(t, 1)), b.exact(t))
	case t == ir.GCPtr || b.chance(20):
		t = pick(b.generator, ir.I8, ir.I16, ir.I32, ir.I64)
	}
	cell := fmt.Sprintf("%s[%s]", t, b.address(t, 1))
	value := b.operand(t, 2)
	switch b.IntN(6) {
	case 0, 1:
		value = apply(pick(b.generator, arithmetic...), t, cell, value)
	case 2:
		value = b.value(b.intType())
	}
	b.seen[t] = append(b.seen[t], cell)
	return cell + " = " + value + ";\n"
}

func (b *body) conditionalStore() string {
	t, address := b.intType(), b.address(ir.I64, 0)
	other := pick(b.generator, t, b.intType())
	return fmt.Sprintf("if %s { %s[%s] = %s; } else { %s[%[3]s] = %[6]s; }\n",
		b.comparison(0), t, address, b.operand(t, 1), other, b.operand(other, 1))
}

// newPointer points into an area by a way that hides which.
func (b *body) newPointer() string {
	p := b.declare(ir.I64)
	first, span := b.area(1)
	second, otherSpan := b.area(1)
	text := fmt.Sprintf("%s = %%select(%s, %s, %s);\n", p.name, b.comparison(0), first, second)
	p.span = min(span, otherSpan, indexedSpan)
	switch b.IntN(4) {
	case 0:
		text = fmt.Sprintf("bits64[target] = %s; prim %%prefetch(%[1]s, %d); prim %%read_barrier(); %s = bits64[target];\n",
			first, b.IntN(4), p.name)
	case 1:
		text = p.name + " = bits64[table];\n"
	}
	b.locals = append(b.locals, p)
	return text
}

func (b *body) allocatedArea() string {
	p := b.declare(ir.I64)
	p.span = indexedSpan
	b.cost += b.weight * cCallCost
	return fmt.Sprintf("(%s) = foreign \"C\" calloc(%d, 1);\n%sforeign \"C\" free(%[1]s);\n", p.name, p.span, b.withArea(p))
}

// withArea writes statements that can use the memory at p, and that see what is left in it.
func (b *body) withArea(p variable) string {
	return b.nested(func() string {
		b.locals, b.inScope = append(b.locals, p), true
		text := b.statements(2 + b.IntN(4))
		return text + b.introduce(ir.I64,
			fmt.Sprintf("bits64[%s] + bits64[%[1]s + %d]", p.name, b.IntN(min(p.span, 72))&-ir.WordSize))
	})
}

func (b *body) blockMove() string {
	to, span := b.area(1)
	most := min(span, pick(b.generator, 9, 33, 100))
	size := fmt.Sprint(b.IntN(most + 1))
	if b.chance(25) {
		size = fmt.Sprintf("%s %% %d", b.atom(ir.I64), most+1)
	}
	switch b.IntN(6) {
	case 4:
		return fmt.Sprintf("foreign \"C\" memset(%s, %s, %s);\n", to, b.operand(ir.I32, 1), size)
	case 5:
		return fmt.Sprintf("foreign \"C\" memmove(%s, mem + %d, %s);\n", to, b.IntN(24), size)
	case 0:
		return fmt.Sprintf("prim %%memset(%s, %s, %s, 1);\n", to, b.operand(ir.I64, 1), size)
	case 1:
		return fmt.Sprintf("prim %%memmove(%s, mem + %d, %s, 1);\n", to, b.IntN(24), size)
	case 2:
		return fmt.Sprintf("prim %%memcpy(%s, mem + %d, %s, 1);\n", to, memorySize-most, size)
	}
	order := b.declare(ir.I32).name
	return fmt.Sprintf("(%s) = prim %%memcmp(%s, mem + %d, %s, 1);\n", order, to, b.IntN(2)*8, size) +
		b.introduce(ir.I64, apply(b.between(ir.Eq, ir.Ge), ir.I64, order, literal(ir.I32, 0)))
}

// guardedLoad and guardedDivision fault if the compiler runs them ahead of their test.
func (b *body) guardedLoad() string {
	t, p := b.intType(), b.declare(ir.I64).name
	return fmt.Sprintf("%s = %%select(%s, mem, 0);\n", p, b.comparison(0)) +
		b.guarded(p, t, fmt.Sprintf("%s[%s + %d]", t, p, b.IntN(16)))
}

func (b *body) reserve() string {
	words := pick(b.generator, 1, 2, 4, 4, 6, 9, 70)
	p := b.declare(ir.I64)
	p.span = words * ir.WordSize
	fill := fmt.Sprintf("prim %%memcpy(%s, mem, %d, 8);\n", p.name, p.span)
	if words <= 4 {
		fill = ""
		for i := range words {
			fill += fmt.Sprintf("bits64[%s + %d] = %s;\n", p.name, i*ir.WordSize, b.expr(ir.I64, 0))
		}
	}
	return fmt.Sprintf("reserve %d = %s {\n%s%s}\n", words, p.name, fill, b.withArea(p))
}

func (b *body) heapStatement() string {
	switch n := b.IntN(8); {
	case n < 3 && b.style == ir.HighLevel && (b.inTry || b.chance(50)):
		return b.checkedAllocations()
	case n < 3:
		return b.allocation(advanceHp)
	case n == 3:
		return assign("bits64["+b.value(ir.GCPtr)+" + 8]", b.value(ir.I64))
	case n == 4:
		return assign("gcptr["+b.value(ir.GCPtr)+" + 16]", b.value(ir.GCPtr))
	}
	b.cost += b.weight * collectionCost
	return "call collect();\n"
}

// interiorLoop updates an object through a plain word, which may lie outside it, while polls fire.
func (b *body) interiorLoop() string {
	object, bias := b.value(ir.GCPtr), pick(b.generator, "0", "8", b.atom(ir.I64))
	offset, address, i := b.declare(ir.I64).name, b.declare(ir.I64).name, b.counter(ir.I64).name
	top, iterations := b.generator.name("top"), b.iterations(40)
	b.cost += b.weight * iterations
	return fmt.Sprintf(`%[1]s%[2]s = %[3]s; %[4]s = %[5]s + 8 - %[2]s; %[6]s = %[7]s;
%[8]s:
bits64[%[4]s + %[2]s] = bits64[%[4]s + %[2]s] * 3 + %[6]s;
if %[6]s != 0 { %[6]s = %[6]s - 1; goto %[8]s; }
`, requestPreemption, offset, bias, address, object, i, b.bound(ir.I64, iterations), top)
}

// checkedAllocations makes a few objects by the operation that may collect, and reads some of them at once.
func (b *body) checkedAllocations() (text string) {
	b.cost += b.weight * collectionCost
	for range 1 + b.IntN(4) {
		text += b.allocation("CMMC_ALLOCATE(24);")
		if b.chance(50) {
			text += b.introduce(ir.I64, "bits64["+b.value(ir.GCPtr)+" + 8]")
		}
	}
	return text
}

const advanceHp = "Hp = Hp + 24;"

func (b *body) allocation(claim string) string {
	value, next := b.value(ir.I64), b.value(ir.GCPtr)
	v, isNew := b.destination(ir.GCPtr, nil)
	if isNew {
		b.locals = append(b.locals, v)
	}
	return fmt.Sprintf("%s bits64[Hp - 16] = 0; bits64[Hp - 8] = %s; gcptr[Hp] = %s; %s = Hp - 16;\n",
		claim, value, next, v.name)
}

// assembledWord puts a number together from bytes, usually adjacent ones in one order or the other.
func (b *body) assembledWord() string {
	t, size, start := pick(b.generator, ir.I32, ir.I64), pick(b.generator, 2, 3, 4, 4, 8), b.IntN(64)
	offsets := make([]int, size)
	for i := range offsets {
		offsets[i] = start + i
	}
	if b.chance(50) {
		slices.Reverse(offsets)
	}
	if b.chance(20) {
		offsets[b.IntN(size)] = start + b.IntN(size+1)
	}
	parts := make([]string, size)
	for i, place := range b.Perm(size) {
		own := pick(b.generator, t, t, t, ir.I32, ir.I64)
		part := convert(fmt.Sprintf("bits8[mem + %d]", offsets[place]), ir.I8, own, ir.Zx)
		parts[i] = convert(apply(ir.Shl, own, part, literal(own, 8*place)), own, t, ir.Zx)
	}
	return b.introduce(t, strings.Join(parts, pick(b.generator, " | ", " | ", " + ", " ^ ")))
}

// chosenAccess has a load, or a store, in each arm of a branch.
func (b *body) chosenAccess() string {
	t, test := b.intType(), b.condition()
	cell := func() string { return fmt.Sprintf("%s[%s]", t, b.address(t, 0)) }
	x, y := cell(), cell()
	if b.chance(50) {
		return fmt.Sprintf("if %s { %s = %s; } else { %s = %s; }\n", test, x, b.atom(t), pick(b.generator, x, y), b.atom(t))
	}
	v := b.declare(t)
	b.locals = append(b.locals, v)
	return fmt.Sprintf("if %s { %s = %s; } else { %[2]s = %[4]s + %[5]s; }\n", test, v.name, x, y, literal(t, b.IntN(2)))
}

// halfIndexed is an address in the first 32 bytes at base, by an index of 32 bits whose top bit is set.
func (b *body) halfIndexed(base string, t ir.Type) string {
	scale, extend, least := pick(b.generator, 1, t.Size()), "%zx64", int64(1)<<32-4
	if b.chance(50) {
		extend, least = "%sx64", -4
	}
	return fmt.Sprintf("(%s - %#x) + %s(%%lobits32(%s | -4)) * %d",
		base, uint64(least*int64(scale)), extend, b.atom(ir.I64), scale)
}

// neighbours reads and writes a few adjacent cells, in any order.
func (b *body) neighbours() (text string) {
	t := pick(b.generator, ir.I32, ir.I64, ir.I64)
	base, _ := b.area(4 * t.Size())
	for range 2 + b.IntN(5) {
		if cell := fmt.Sprintf("%s[%s + %d]", t, base, b.IntN(4)*t.Size()); b.chance(50) {
			text += b.introduce(t, cell)
		} else {
			text += assign(cell, b.expr(t, b.IntN(2)))
		}
	}
	return text
}
