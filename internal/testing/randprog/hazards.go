package randprog

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/ir"
)

// These shapes go wrong if the optimiser assumes more than the language lets it.

// neighbourData is blocks that lie side by side, the last of which only names the end.
const neighbourData = `static section "data" { before: bits64 1; bits64 2; }
static section "data" { after: bits64 3; bits64 4; }
static section "data" { after_end: }
`

// neighbourAccess writes to one block by way of another's label, between a store and a load of its own.
func (b *body) neighbourAccess() string {
	setup, add := b.accumulator()
	cell := 8 * b.IntN(2)
	way := pick(b.generator,
		fmt.Sprintf("before + %d", 16+cell),
		fmt.Sprintf("after_end - %d", 16-cell),
		fmt.Sprintf("before + ((after - before) & 255) + %d", cell),
		fmt.Sprintf("before + %%zx64(%%lobits16(after - before)) + %d", cell),
		fmt.Sprintf("before + (%s & 3) * 8", b.atom(ir.I64)))
	return setup + fmt.Sprintf("bits64[after + %d] = %s; bits64[%s] = %s;\n", cell, b.atom(ir.I64), way, b.atom(ir.I64)) +
		add(fmt.Sprintf("bits64[after + %d]", cell), ir.I64)
}

// waitingLoop spins until another thread, which only runs sem_post, has set a word to 1.
func (b *body) waitingLoop() string {
	if b.weight > 1 || !b.chance(10) { // a thread is slow to start, and the interpreter then keeps its memory
		return ""
	}
	p, seen, again := b.declare(ir.I64).name, b.declare(ir.I64).name, b.generator.name("wait")
	flag := "%zx64(bits32[" + p + "])"
	loop := pick(b.generator,
		fmt.Sprintf("if %s == 0 goto %s;", flag, again),
		fmt.Sprintf("%s = %[1]s + %s; if %[1]s < 3 goto %[3]s;", seen, flag, again),
		fmt.Sprintf("if %s != 0 (likely: False) { %s = %[2]s + 1; } if %[2]s < 2 goto %s;", flag, seen, again),
		fmt.Sprintf("if bits32[bits64[%s + 40]] == 0 goto %s;", p, again),
		fmt.Sprintf("%s = bits64[%s + 48]; bits64[%[2]s + 48] = %s; if %[1]s == 0 goto %[4]s;", seen, p, flag, again))
	return fmt.Sprintf(`(%[1]s) = foreign "C" calloc(64, 1); bits64[%[1]s + 40] = %[1]s; %[2]s = 0;
foreign "C" pthread_create(%[1]s + 32, 0, sem_post, %[1]s);
%[3]s: %[4]s
foreign "C" pthread_join(bits64[%[1]s + 32], 0); foreign "C" free(%[1]s);
`, p, seen, again, loop)
}

// roundingModes computes the same thing under two modes.
func (b *body) roundingModes() string {
	// The numbers are those of amd64, arm64 and riscv64, and each refuses the others.
	const (
		downward = `foreign "C" fesetround(0x400); foreign "C" fesetround(0x800000); foreign "C" fesetround(2);`
		upward   = `foreign "C" fesetround(0x800); foreign "C" fesetround(0x400000); foreign "C" fesetround(3);`
		nearest  = `foreign "C" fesetround(0);`
	)
	t := b.floatType()
	setup, add := b.accumulator()
	x, low, high := b.declare(t).name, b.declare(t).name, b.declare(t).name
	setup += fmt.Sprintf("%s = %s;\n", x, apply(ir.I2F, t, b.atom(ir.I64)+" >> 1 | 1"))
	value := apply(pick(b.generator, ir.FAdd, ir.FSub, ir.FMul, ir.FQuot), t,
		pick(b.generator, x, x, Literal(t, t.FloatBits(0.1))), Literal(t, t.FloatBits(pick(b.generator, 0.1, 3, 1e-9))))
	bits := map[ir.Type]ir.Type{ir.F32: ir.I32, ir.F64: ir.I64}[t]
	b.cost += b.weight * 5 * cCallCost
	return setup + fmt.Sprintf("%s %s = %s;\n%s %s = %[3]s;\n%[6]s\n", downward, low, value, upward, high, nearest) +
		"if " + b.comparison(0) + " {\n" + add(apply(ir.Bitcast, bits, low), bits) + "}\n" + add(apply(ir.Bitcast, bits, high), bits)
}

// narrowNest sums floats over a nest whose counters have 32 bits, as a C front end would write it.
func (b *body) narrowNest() string {
	const side = 12
	if !b.affords(side * side / 4) {
		return ""
	}
	i, j, n, p := b.counter(ir.I32).name, b.counter(ir.I32).name, b.counter(ir.I32).name, b.declare(ir.I64).name
	sum, total := b.declare(ir.F64).name, b.declare(ir.F64)
	element := func(index string) string {
		return fmt.Sprintf("float64[%s + %s(%s * %d) * 8]", p, pick(b.generator, "%sx64", "%sx64", "%zx64"), index, 1+b.IntN(3))
	}
	count := func(counter string, write func() string) string {
		return counter + " = 0;\n" + b.loop(apply(ir.Lt, ir.I32, counter, n), counter+" = "+counter+" + 1;\n", 3, true, write)
	}
	// The compiler must not see that the loops are short.
	text := fmt.Sprintf("bits64[target] = %d - %s %% 4; prim %%read_barrier(); %s = bits32[target];\n", side, b.atom(ir.I64), n) +
		fmt.Sprintf("%s = doubles + (bits64[seeds] & 8); %s = 0;\n", p, total.name) +
		count(i, func() string {
			term := apply(pick(b.generator, ir.FSub, ir.FMul), ir.F64, element(i), element(j))
			return sum + " = 0;\n" + count(j, func() string { return assign(sum, apply(ir.FAdd, ir.F64, sum, term)) }) +
				assign(total.name, apply(ir.FAdd, ir.F64, total.name, sum))
		})
	b.locals = append(b.locals, total)
	return text
}

// hiddenCellLoop updates a global at a constant address among stores through pointers. Unless some other
// statement takes an address in its section, no pointer can reach it.
func (b *body) hiddenCellLoop() string {
	setup, add := b.accumulator()
	cell := func() string {
		return fmt.Sprintf("bits64[%s + %d]", pick(b.generator, "before", "after"), 8*b.IntN(2))
	}
	return setup + b.indexLoop(b.iterations(15), false, func(string) string {
		own := cell()
		return assign(own, own+" + "+b.atom(ir.I64)) + b.store() +
			fmt.Sprintf("if %s { %s = 1; } else { %s = 2; }\n", b.condition(), cell(), pick(b.generator, cell(), "bits64[mem]")) + add(cell(), ir.I64)
	})
}
