package randprog

import (
	"fmt"

	"github.com/cmmc/cmmc/cmm"
)

// hiddenData is named only in loads and stores: cells at constant addresses, and two arrays.
const hiddenData = `static section "bss" { cells: bits8[32]; }
static section "bss" { left: bits8[1024]; }
static section "bss" { right: bits8[1024]; }
`

const hashHiddenData = "x = x + bits64[left + i] * 3 + bits64[right + i] * 5 + bits64[cells] + bits64[cells + 8];\n"

// windowLoop reads and writes the neighbours of an element, so that trips hand values on through memory.
func (b *body) windowLoop() string {
	t, stride := b.intType(), pick(b.generator, 1, 1, 1, 2, 3)
	setup, add := b.accumulator()
	pointer := b.declare(cmm.I64).name
	setup += fmt.Sprintf("%s = mem + (%s & 8);\n", pointer, b.atom(cmm.I64))
	bases := [...]string{pick(b.generator, "mem", "left", pointer), pick(b.generator, "mem", "left", "right", pointer)}
	return setup + b.indexLoop(b.trips(20), false, func(index string) (text string) {
		element := func(t cmm.Type) string {
			base := bases[b.IntN(3)/2]
			switch b.IntN(8) {
			case 0:
				return fmt.Sprintf("%s[cells + %d]", t, b.IntN(3)*4)
			case 1:
				return fmt.Sprintf("%s[%s + %d]", t, base, b.IntN(3)*t.Size())
			}
			return fmt.Sprintf("%s[%s + (%s + %d) * %d]", t, base, index, b.IntN(3), stride*t.Size())
		}
		for range 2 + b.IntN(3) {
			other := pick(b.generator, t, t, t, b.intType())
			store := assign(element(other), convert(element(t)+" + "+b.atom(t), t, other, cmm.Zx))
			switch b.IntN(6) {
			case 0:
				text += fmt.Sprintf("if %s {\n%s}\n", pick(b.generator, b.comparison(0), index+" != 0"), store)
			case 1:
				value := b.atom(t)
				text += fmt.Sprintf("if %s {\n%s} else {\n%s}\n", b.comparison(0), assign(element(t), value), assign(element(t), value))
			case 2, 3:
				text += add(element(t), t)
			default:
				text += store
			}
		}
		return text
	})
}

// checkedLoop leaves when an index, which may wrap, passes a limit, which its stores may change.
func (b *body) checkedLoop() string {
	t := pick(b.generator, cmm.I32, cmm.I64)
	defer func(ints []cmm.Type) { b.ints = ints }(b.ints)
	b.ints = []cmm.Type{t, cmm.I32} // for the counter
	setup, add := b.accumulator()
	vector, offset, factor := b.declare(cmm.I64).name, b.declare(t).name, b.declare(t).name
	small := func(most int) string { return apply(cmm.ModU, t, b.atom(t), literal(t, most)) }
	edge := pick(b.generator, 0, 0, 0, t.Mask()>>1-20, t.Mask()-20, t.Mask()-12)
	length := fmt.Sprintf("%s[%s + %d]", t, vector, pick(b.generator, 0, 0, 24, 64))
	setup += fmt.Sprintf("%s = mem + (%s & 24); %s = %s + %s; %s = %s - %s;\n", vector, b.atom(cmm.I64),
		offset, small(9), Literal(t, edge), factor, small(5), literal(t, b.IntN(2)))
	second := b.declare(t).name
	setup += assign(second, small(9)+" + "+Literal(t, edge)) + assign(length, pick(b.generator, small(90), small(20))+" + "+Literal(t, pick(b.generator, edge, edge, 50))) + optional("prim %write_barrier();\n")
	return setup + b.indexLoop(b.trips(maxIndex-1), false, func(index string) (text string) {
		if b.chance(50) {
			text = fmt.Sprintf("if %s + %s >= %s (likely: False) goto %s;\n", convert(index, cmm.I64, t, cmm.Zx), offset, length, b.exits[len(b.exits)-1])
		}
		moving := func() string {
			i := convert(index, cmm.I64, t, cmm.Zx)
			return "(" + pick(b.generator, i, i+" + "+offset, second, offset+" - "+i, i+" * "+factor+" + "+offset, "("+i+" << 1) + "+second) + ")"
		}
		for range 1 + b.IntN(4) {
			switch b.IntN(7) {
			case 0, 1, 2:
				test := pick(b.generator, cmm.GeU, cmm.GeU, cmm.Ge, cmm.Lt, b.between(cmm.Eq, cmm.GeU), cmm.AddOverflows)
				limit := pick(b.generator, length, length, offset, literal(t, 0), b.atom(t))
				text += fmt.Sprintf("if %s (likely: False) goto %s;\n", apply(test, t, pick(b.generator, moving(), moving(), factor), limit), b.exits[len(b.exits)-1])
			case 3:
				element := b.intType()
				text += assign(fmt.Sprintf("%s[mem + %d + %s * %d]", element, b.IntN(48), pick(b.generator, index, "(40 - "+index+")"), element.Size()),
					pick(b.generator, b.atom(element), literal(element, 0)))
			case 4:
				text += fmt.Sprintf("if %s & 1 != 0 {\n%s}\n", factor, assign("bits8[left + "+index+"]", b.atom(cmm.I8)))
			case 5:
				text += add(convert(moving(), t, cmm.I64, b.extension()), cmm.I64)
			default:
				i := convert(index, cmm.I64, cmm.I32, cmm.Zx) + pick(b.generator, "", " * 2", " * ("+convert(factor, t, cmm.I32, cmm.Zx)+" & 7)") + " + " + convert(factor, t, cmm.I32, cmm.Zx) + " + 1::bits32"
				text += add("bits16[mem + "+convert(i, cmm.I32, cmm.I64, b.extension())+" * 2]", cmm.I16)
			}
		}
		return text + add(index, cmm.I64) + assign(second, second+" + "+pick(b.generator, factor, literal(t, 1), literal(t, -2)))
	})
}

// filterLoop keeps some elements, or swaps them to the front.
func (b *body) filterLoop() string {
	t, cursor := b.intType(), b.declare(cmm.I64)
	setup := fmt.Sprintf("%s = %s & 3;\n", cursor.name, b.atom(cmm.I64))
	text := setup + b.indexLoop(b.trips(maxIndex-1), false, func(index string) string {
		element := fmt.Sprintf("%s[mem + %s * %d]", t, index, t.Size())
		place := fmt.Sprintf("%s[%s + %d + %s * %d]", t, pick(b.generator, "mem", "left"), b.IntN(2)*t.Size(), cursor.name, t.Size())
		test := pick(b.generator, apply(b.between(cmm.Lt, cmm.GeU), t, element, b.atom(t)), element+" & 1 == 0")
		keep := pick(b.generator, assign(place, element), assign(element, place)+assign(place, b.atom(t)))
		return fmt.Sprintf(pick(b.generator, "if %s {\n%s}\n", "if %s { } else {\n%s}\n"), test, keep+assign(cursor.name, cursor.name+" + 1"))
	})
	b.locals = append(b.locals, cursor)
	return text
}

// libraryCall gives the C library operands that only simplifying shows to be constants.
func (b *body) libraryCall() string {
	text, size := b.declare(cmm.I64).name, b.declare(cmm.I64).name
	setup := fmt.Sprintf("%s = \"a string of more than a word\" + %d; %s = %d;\n", text, b.IntN(9), size, b.IntN(18))
	if b.chance(30) {
		return setup + b.receivers([]cmm.Type{cmm.I64}) + `foreign "C" strlen(` + text + ");\n"
	}
	return setup + fmt.Sprintf("foreign \"C\" memmove(mem + %d, %s, %s);\n", b.IntN(24), pick(b.generator, text, "mem + 8"), size)
}

// scatteredWord stores the bytes of a number, or constants, usually side by side in one order or the other.
func (b *body) scatteredWord() (text string) {
	t, part := pick(b.generator, cmm.I32, cmm.I64), pick(b.generator, cmm.I8, cmm.I8, cmm.I8, cmm.I16)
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
		value := convert(apply(pick(b.generator, cmm.ShrL, cmm.ShrA), t, x, literal(t, (first+i)*part.Bits())), t, part, cmm.Zx)
		if constant {
			value = b.constant(part)
		}
		text += assign(fmt.Sprintf("%s[%s + %d]", part, base, place*part.Size()), value)
	}
	return text
}

// allocations writes to one block from calloc by a way that may lead to another.
func (b *body) allocations() string {
	first, second, pointer := b.declare(cmm.I64).name, b.declare(cmm.I64).name, b.declare(cmm.I64).name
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
`, first, second, way, pointer, add("bits64["+second+" + 8]", cmm.I64))
}
