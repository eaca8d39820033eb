package randprog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// mixedLoop is a long array loop that widens its elements, compares and chooses, and narrows again.
func (b *body) mixedLoop() string {
	const most = 75
	if !b.affords(most / 4) {
		return ""
	}
	wide, scalar, total := pick(b.generator, cmm.I16, cmm.I32, cmm.I32, cmm.I64), b.declare(cmm.I64), b.declare(cmm.I32)
	setup := fmt.Sprintf("%s = %s; %s = %s;\n", scalar.name, b.atom(cmm.I64), total.name, b.atom(cmm.I32))
	var arrays [3]variable
	for i := range arrays {
		arrays[i] = variable{name: b.declare(cmm.I64).name, Type: pick(b.generator, cmm.I8, cmm.I8, cmm.I16, cmm.I32)}
		offset := pick(b.generator, 0, b.IntN(20), 336*i, 336*i, 336*i)
		setup += fmt.Sprintf("%s = mem + %d + (bits64[seeds + %d] & 8);\n", arrays[i].name, offset, 8*i)
	}
	text := setup + b.indexLoop(most, true, func(index string) string {
		element := func() (string, cmm.Type) {
			a := pick(b.generator, arrays[:]...)
			return fmt.Sprintf("%s[%s + %s * %d + %d]", a.Type, a.name, index, a.Size(), b.IntN(2)*a.Size()), a.Type
		}
		value := b.laneExpr(wide, 1+b.IntN(3), func() string {
			switch cell, t := element(); b.IntN(8) {
			case 0:
				return convert(scalar.name+pick(b.generator, "", " & 63"), cmm.I64, wide, cmm.Zx)
			case 1:
				return pick(b.generator, b.constant(wide), literal(wide, b.IntN(300)))
			default:
				return convert(cell, t, wide, pick(b.generator, cmm.Zx, cmm.Zx, cmm.Sx))
			}
		})
		if cell, t := element(); b.chance(80) {
			return assign(cell, convert(value, wide, t, b.extension()))
		}
		return assign(total.name, total.name+" + "+convert(value, wide, cmm.I32, b.extension()))
	})
	b.locals = append(b.locals, total)
	return text
}

func (b *body) laneExpr(t cmm.Type, depth int, leaf func() string) string {
	if depth == 0 {
		return leaf()
	}
	x, y := b.laneExpr(t, depth-1, leaf), b.laneExpr(t, b.IntN(depth), leaf)
	test := apply(b.between(cmm.Eq, cmm.GeU), t, x, y)
	switch b.IntN(10) {
	case 0, 1:
		return apply(pick(b.generator, cmm.Shl, cmm.ShrL, cmm.ShrA), t, x, literal(t, 1+b.IntN(12)))
	case 2:
		return apply(cmm.Select, t, test, pick(b.generator, x, y), pick(b.generator, x, y, leaf()))
	case 3:
		return convert(test, cmm.I64, t, cmm.Zx)
	case 4:
		return apply(pick(b.generator, cmm.Neg, cmm.Com), t, x)
	}
	return apply(pick(b.generator, arithmetic...), t, x, y)
}

// assembledWord puts a number together from bytes, usually adjacent ones in one order or the other.
func (b *body) assembledWord() string {
	t, size, start := pick(b.generator, cmm.I32, cmm.I64), pick(b.generator, 2, 3, 4, 4, 8), b.IntN(64)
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
		parts[i] = apply(cmm.Shl, t, convert(fmt.Sprintf("bits8[mem + %d]", offsets[place]), cmm.I8, t, cmm.Zx), literal(t, 8*place))
	}
	return b.introduce(t, strings.Join(parts, " | "))
}
