package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// Shapes that optimisers look for, and that chance would seldom write. X, Y and Z are atoms; A and
// B constants, C one that is not 0, and S a small one; M is a run of low bits and P a single bit;
// N is a shift count, K the width less N, W the width and T one less; O is any comparison. V is a
// single bit that was shifted into place at another width.
var (
	intIdioms = []string{
		"(X << N) | (X >> K)", "(X >> N) + (X << K)", "(X >> N) ^ (X << K)", "(X << N) | (Y >> K)", "(X << N) | %shra(X, K)",
		"(X << Y) | (X >> (W - Y))", "(X >> (Y & T)) | (X << (-Y & T))", "(X << Y) ^ (X >> (W - Y))",
		"X << (Y & T)", "%shra(X, Y & M)", "(X >> N) & M", "(X & M) << N", "(X << N) >> N", "%shra(X << N, N)",
		"(X << N) >> K", "%shra(X << K, N)", "(X >> N) << N", "(X << N) << K", "(X >> N) >> S", "%shra(%shra(X, N), K)",
		"X & (X - 1)", "X & (-X)", "X ^ (X - 1)", "X & ~Y", "X | ~Y", "~(X ^ Y)", "~X + 1", "X | (P << Y)", "X ^ V", "X & ~(P << Y)",
		"X & ((1 << Y) - 1)", "X & ~(-1 << Y)",
		"(X & Y) ^ (~X & Z)", "(X & Y) ^ (X & Z) ^ (Y & Z)", "(X & M) | (Y & ~M)", "(X & A) | B", "(X | A) & B", "(X ^ A) ^ B",
		"(X ^ %shra(X, T)) - %shra(X, T)", "%select(%lt(X, 0), -X, X)", "%select(O(X, Y), X, Y)", "%select(O(X, A), A, X)",
		"%select(O(X, Y), Z + 1, Z)", "%select(O(X, Y), X - Y, Y - X)", "%select(X == A, A, X)",
		"%select(O(X, Y), ~Z, X)", "%select(O(X, Y), Y, -Z)", "%select(O(X, A), 1, Z)", "%select(O(X, Y), -1, Z + 1)",
		"%select(X < Y, Z, A) - %select(X < Y, 0, X * S)", "%select(X & M == Y, Y, Z + X) ^ %select(X & M == Y, B, Y) ^ %select(X & M == Y, Z, 0)",
		"%mulhiu(X, Y) ^ X * Y", "X * Y - %mulhi(Y, X)",
		"Z + %select(O(X, Y), 1, 0)", "Z - %select(O(X, Y), 1, 0)", "%select(O(X, A), 1, 0) + Z", "Z - %select(O(X, 0), 1, 0)",
		"X + Y * S + A", "X + (Y << S)", "X - (Y >> N)", "X + X | X >> T", "X * Y + Z", "Z - X * Y", "X * S", "X * P", "X * M", "(X + A) * B",
		"X * A + X * B", "(X + A) + (Y + B)", "A - (X + B)", "(X - Y) + Y", "X - (X + Y)", "X - (X & A)", "X - (-Y)", "(X * A) * B", "(X << S) + X",
		"%select(O(X, Y), A, B) ^ S", "%select(O(X, Y), 3, 1) & %select(O(Y, Z), S, B)", "(%shra(X, 1) + Y) << 1", "((X >> 3) + S) << 3",
		"(X + Y) % C", "%rem(X + 1, C)", "X / C * C + X % C", "X - %quot(X, C) * C", "%quot(X, P)", "%rem(X, P)", "%quot(X, -P)", "%quot(X << N, P)", "(X & M) / C", "(X & M) % C",
		"%quot(X & M, C)", "%rem(X >> N, C)", "(X * C) / C", "X / C / P", "(X % C) % P", "(X + Y) >> 1", "((X & ~M) + S) >> N", "(X >> 8) | (X << 8)",
	}
	testIdioms = []string{
		"%shra(X, N) & P != 0", "(X >> N) & P == 0", "%shra(X, K) & M == 0", "(X << N) & P != 0",
		"X & P != 0", "X & M == 0", "X & Y == 0", "(X >> Y) & 1 != 0", "X & (P << Y) == 0", "X & V == 0", "V & X != 0", "X & A == A", "O(X & M, M)", "O(X & M, S)",
		"O(X - Y, 0)", "O(X + Y, 0)", "O(X + Y, X)", "O(X - Y, X)", "O(X + A, B)", "O(X + S, X)", "O(X + S, Y + S)", "O(X ^ Y, 0)",
		"O(X & Y, 0)", "O(X | Y, 0)", "O(X << N, 0)", "O(X >> N, A)", "O(%shra(X, N), A)", "O(-X, A)", "O(~X, ~Y)", "O(X * S, A)",
		"X - A < S", "X % C == 0", "%rem(X, P) == 0", "O(X % C, C)", "O(%rem(X, C), S)", "O(X / C, S)", "O(X, X)", "O(X | A, B)",
		"(X != Y) | (Z != A)", "O(X, Y) & O(Y, X)", "O(X, Y) | O(X, Y)", "O(%select(O(X, Y), -S, %select(O(X, Y), A, B)), 0)", "O(%select(O(X, Y), -1, O(X, Y)), 0)",
		"O(O(X, Y) + 2, 2)", "O(%bswap(X), %bswap(Y))", "O(%bswap(X), A)", "O(O(X, Y), O(X, Y))", "O(O(X, Y), 0)", "%select(O(X, Y), 0, O(Y, Z))", "%select(O(X, Y), O(Y, Z), 1)",
		"%select(O(X, Y), 1, O(Y, Z))", "%select(O(X, Y), O(Y, Z), 0)", "O(X, Y) == 0", "%select(O((X & M) + S, Y), O(X & M, Y), 2) != 0", "O(O(X, Y), 1)", "O(X, A) & O(X, B)", "O(X, Y) | O(Y, Z)", "O(%popcnt(X), 8)", "O(%clz(X), 32)",
	}
	floatIdioms = []string{
		"%select(%flt(X, Y), X, Y)", "%select(%fle(X, Y), Z, 0.0)", "%select(%fne(X, Y), 0.0, Z)", "%select(%fgt(X, Y) == 0, Y, Z)",
		"%select(%fge(X, Y), X, Y)", "%select(%fgt(X, A), X, A)", "%fadd(%fmul(X, Y), Z)",
		"%fsub(X, X)", "%fadd(%fneg(X), Y)", "%fsub(X, %fneg(Y))", "%fadd(X, %fneg(Y))", "%fneg(%fsub(X, Y))", "%fneg(%fmul(X, Y))", "%fadd(%fadd(X, A), B)",
		"%select(%flt(%fadd(%fmul(X, X), %fmul(Y, Y)), 0.0), X, Y)", "%select(%flt(%fmul(%fabs(X), %fadd(%fmul(Y, Y), A)), 0.0), X, Y)",
		"%w2f_bitcast(%f2w_bitcast(%select(%feq(X, X), X, 0.5)) & %f2w_bitcast(A) | %f2w_bitcast(%select(%feq(Y, Y), Y, 0.5)) ^ %f2w_bitcast(B))",
		"%fquot(X, A)", "%fmul(%fneg(X), A)", "%fsub(A, X)", "%select(%flt(X, 0.0), %fneg(X), X)",
		"%select(%fgt(X, 0.0), X, %fneg(X))", "%select(%fgt(X, 0.0), %fneg(X), X)",
	}
)

func (b *body) idiom(t ir.Type, idioms []string) string {
	n := 1 + b.IntN(t.Bits()-1)
	meanings := map[rune]string{}
	var text strings.Builder
	for _, letter := range pick(b.generator, idioms...) {
		if letter < 'A' || letter > 'Z' {
			text.WriteRune(letter)
			continue
		}
		if meanings[letter] == "" || letter == 'O' {
			meanings[letter] = b.meaning(letter, t, n)
		}
		text.WriteString(meanings[letter])
	}
	return "(" + text.String() + ")"
}

func (b *body) meaning(letter rune, t ir.Type, n int) string {
	switch letter {
	case 'A', 'B':
		return b.constant(t)
	case 'C':
		return b.nonZero(t)
	case 'S':
		return literal(t, 1+b.IntN(9))
	case 'M':
		return Literal(t, t.Mask()>>b.IntN(t.Bits()))
	case 'P':
		return Literal(t, 1<<pick(b.generator, 0, b.IntN(t.Bits())))
	case 'N':
		return literal(t, n)
	case 'K':
		return literal(t, t.Bits()-n)
	case 'W':
		return literal(t, t.Bits())
	case 'T':
		return literal(t, t.Bits()-1)
	case 'V':
		of := pick(b.generator, ir.I32, ir.I64, b.intType())
		return convert(apply(ir.Shl, of, literal(of, 1), b.atom(of)), of, t, b.extension())
	case 'O':
		return "%" + b.between(ir.Eq, ir.GeU).String()
	}
	return b.expr(t, 0)
}

// halfRotation rotates the low half of a word, if its masks are in the right places.
func (b *body) halfRotation() string {
	mask := func(x string) string { return pick(b.generator, x, "("+x+" & 0xffffffff)", "("+x+" & 0xffffffff)") }
	x, n := b.atom(ir.I64), 1+b.IntN(31)
	return b.introduce(ir.I64, mask(fmt.Sprintf("(%s %s (%s >> %d))",
		mask(fmt.Sprintf("(%s << %d)", mask(x), n)), pick(b.generator, "|", "^", "+"), mask(x), 32-n)))
}

// shuffledBytes moves some bytes of a number to other places: as a run, in reverse, or nearly so.
func (b *body) shuffledBytes() string {
	t := pick(b.generator, ir.I32, ir.I64)
	text := b.introduce(t, b.atom(t))
	x, count := b.locals[len(b.locals)-1].name, min(t.Size(), pick(b.generator, 2, 3, 4, 4, 8))
	from, to, reversed := b.IntN(t.Size()-count+1), b.IntN(t.Size()-count+1), b.chance(40)
	whole := literal(t, 0)
	for _, i := range b.Perm(count) {
		place := to + i
		if reversed {
			place = to + count - 1 - i
		}
		if b.chance(5) {
			place = b.IntN(t.Size())
		}
		down := apply(pick(b.generator, ir.ShrL, ir.ShrL, ir.ShrA, ir.RotR), t, x, literal(t, 8*(from+i)))
		part := apply(ir.Shl, t, apply(ir.And, t, down, literal(t, pick(b.generator, 255, 255, 255, 255, 255, 127))), literal(t, 8*place))
		whole = apply(pick(b.generator, ir.Or, ir.Add, ir.Xor), t, whole, part)
	}
	return text + b.introduce(t, whole)
}

// narrowIndex loads by a small index that is stepped and scaled at 32 bits, and may be negative on the way.
func (b *body) narrowIndex() string {
	step, extension := b.IntN(15)-7, ir.Sx
	if step >= 0 {
		extension = b.extension()
	}
	index := apply(ir.Add, ir.I32, apply(ir.And, ir.I32, b.atom(ir.I32), literal(ir.I32, 7)), Literal(ir.I32, uint64(uint32(step))))
	index = apply(ir.Shl, ir.I32, index, literal(ir.I32, b.IntN(4)))
	return b.introduce(ir.I8, "bits8[mem + 64 + "+convert(index, ir.I32, ir.I64, extension)+"]")
}
