//go:build linux

package asmtest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/asmtest"
	"github.com/cmmc/cmmc/internal/testing/differ"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

// A shape is statements that set r from x and y, which have the type T, and from the constant K. W
// is the width of T, and p points into scratch memory.
var (
	immediateShapes = []string{
		"r = x + K;", "r = K - x;", "r = x & K;", "r = x | K;", "r = x ^ K;", "r = x * K;", "r = y + x * K;", "r = y - x * K;",
		"r = x + y + K;", "r = K;", "T[p] = K; fence; r = T[p];", "T[p] = x; fence; T[p] = T[p] - K; fence; r = T[p];",
		"r = y; if (x < K) { fence; r = x; }", "r = y; if (%le(x, K)) { fence; r = x; }", "r = %select(x == K, y, 0);",
		"r = y; if (x & K != 0) { fence; r = x; }", "r = %select(%addoflo(x, K), x, y);", "r = %select(%suboflo(x, K), x, y);",
		"r = x + K; if (%addoflo(x, K)) { fence; r = r ^ y; }", "r = x + K; if (r < K) { fence; r = r ^ y; }",
		"y = y + K; r = x + y; if (%addoflo(y, x)) { fence; r = ~r; }", "y = y + K; r = x + y; r = r + %zxW(%lobits8(r < y));",
		"if (%addoflo(x, K)) { fence; r = y; } else { r = x + K; }", "r = x - K; if (%suboflo(x, K) == 0) { fence; r = r ^ y; }",
		"r = y; if (%suboflo(K, x) == 0) { fence; r = K - x; }", "r = x * K; if (%muloflo(x, K)) { fence; r = r ^ x; }",
		"y = y & K; r = x; if (%muloflo(y, x) == 0) { fence; r = x * y; }", "r = %select(x < K, 1, y) ^ %select(x > K, -1, 0);",
		"r = %select(%muloflo(x, K), x, y);", "r = %mulhiu(x, K) + %mulhi(x, K);",
		"bits8[p] = %lobits8(x); fence; r = %select(%lt(%zxW(bits8[p]), K), x, y);",
		"bits16[p] = %lobits16(x); fence; r = %select(%zxW(bits16[p]) >= K, x, y);",
	}
	shiftShapes = []string{
		"r = y + (x << K);", "r = y - %shra(x, K);", "r = y & ~(x >> K);", "r = %rotl(x, K) ^ y;", "r = ~x | %rotr(y, K);",
		"r = (x >> K) & 0x3f;", "r = %shra(x, K) & 0xffff;", "r = (x & 0xfff) << K;", "r = (x & 0xffffff) >> K;",
		"r = (x << 5) >> K;", "r = %shra(x << 9, K);", "r = y + (%sxW(%lobits16(x)) << K);", "r = y - (%zxW(%lobits8(x)) << K);",
		"r = %shra(%sxW(%lobits16(x)), K);", "r = %select(x << K < y, x, y);", "r = y; if ((x >> K) & 1 == 0) { fence; r = x; }",
		"r = y; if (x & (1 << (y + K)) != 0) { fence; r = x; }", "r = y; if ((x >> (y + K)) & 1 != 0) { fence; r = x; }",
		"r = x << ((y + K) & 31);", "r = %quot(x, y | 1) + K; r = r * %rem(x, y | 1);", "r = x % (y | 1) + K + x / (y | 1);",
		"r = y + %lobitsW(%lt(x, K));", "r = %select(x < K, y + 1, ~x);", "r = %select(x > K, -y, x);", "r = %select(x == K, 0, ~y);",
		"r = x - K; if (%gt(r, 0)) { fence; r = y; }", "r = (x + K) & y; if (%le(r, 0)) { fence; r = y; }",
	}
)

// program hashes the results of a shape for each constant, on operands near it and far from it.
func program(shape string, width int, constants []int64) string {
	var text strings.Builder
	var table []string
	for i, k := range constants {
		literal := fmt.Sprintf("(%#x::T)", uint64(k)<<(64-width)>>(64-width))
		fmt.Fprintf(&text, "static shape%d(T x, T y, bits64 p) { T r; %s return (r); }\n",
			i, strings.ReplaceAll(shape, "K", literal))
		table = append(table, fmt.Sprintf("bits64 shape%d; bits64 %#x;", i, uint64(k)))
	}
	fmt.Fprintf(&text, `section "data" { cases: %s end: bits64 0; bits64 0; cells: bits64[4]; bits8 1; odd: bits64 0x8877665544332211; }
		checksum() {
			bits64 at, n, hash, noise;
			at = cases; hash = 0; noise = 1;
		next:
			n = 0;
		again:
			noise = noise * 6364136223846793005 + 1442695040888963407;
			(T r) = call (bits64[at])(%%lobitsW(%%select(n < 3, bits64[at + 8] + n - 1, noise)), %%lobitsW(noise >> 7 ^ noise << 60), end);
			T[end] = r;
			hash = (hash ^ hash >> 29 ^ bits64[end]) * 1000003; n = n + 1;
			if (n < 7) { goto again; }
			at = at + 16;
			if (at < end) { goto next; }
			return (hash);
		}`, strings.Join(table, " "))
	return strings.NewReplacer("T", fmt.Sprint("bits", width), "W", fmt.Sprint(width),
		"fence", "prim %write_barrier()").Replace(text.String())
}

// agree runs a program in every way on this machine, and as an executable for the other target.
func agree(t *testing.T, source string) {
	t.Helper()
	if failure := differ.InProcess(source, time.Minute); failure != nil {
		t.Fatal(failure)
	}
	m, err := differ.Parse(source + `main() { (bits64 sum) = call checksum(); foreign "C" printf("%lu", sum); return (0); }`)
	testenv.Check(t, err)
	other := testenv.OtherTarget()
	want, err := differ.Ways(other)[0].Run(m, time.Minute)
	testenv.Check(t, err)
	testprogram.Expect(t, m, other, fmt.Sprint(want))
}

func sweep(t *testing.T, shapes []string, constants func(width int) []int64) {
	t.Helper()
	testenv.AnyHost(t)
	widths := []int{32, 64}
	for i, shape := range shapes {
		for _, width := range testenv.MoreInCI(widths[i%2:][:1], widths) {
			t.Run(fmt.Sprint(width, " ", shape), func(t *testing.T) {
				t.Parallel()
				agree(t, program(shape, width, constants(width)))
			})
		}
	}
}

func TestImmediatesAcrossEachLimit(t *testing.T) {
	sweep(t, immediateShapes, func(width int) []int64 {
		constants := append(asmtest.Limits(width), 6, 10, 15, 25, 27, 45, 72, 0xfff000, 0xfff001, 0xff00ff00,
			0x5555555555555555, 0x0f0f0f0f0f0f1234, 0x1234ffffffff, -0x123400005678, 0x123456789abcdef)
		slices.Sort(constants)
		return slices.Compact(constants)
	})
}

func TestShiftsFoldedIntoOtherInstructions(t *testing.T) {
	sweep(t, shiftShapes, func(int) []int64 {
		return []int64{0, 1, 2, 3, 4, 5, 8, 9, 15, 16, 20, 26, 27, 31, 32, 48, 49, 58, 59, 63, 64}
	})
}

// Each access is through a base that the offset brings back to one place, which is then read plainly.
func TestOffsetsAcrossEachLimit(t *testing.T) {
	testenv.AnyHost(t)
	for _, access := range []string{"bits8", "bits16", "bits32", "bits64", "float32", "float64"} {
		t.Run(access, func(t *testing.T) {
			t.Parallel()
			var text, calls strings.Builder
			for i, k := range asmtest.Limits(33) {
				fmt.Fprintf(&text, `shape%d(bits64 p, bits64 two) {
					T a, b;
					a = T[p + %#x]; b = T[p + %#[2]x + 8];
					T[p + %#[2]x + 24] = a; T[p + %#[2]x + 16] = b;
					T[p + two * 8 + %#[2]x + 16] = T[p + two + %#[2]x];
					return ();
				}`+"\n", i, uint64(k))
				fmt.Fprintf(&calls, "(hash) = call try(hash, shape%d, %#x);\n", i, uint64(k))
			}
			agree(t, strings.ReplaceAll(text.String(), "T", access)+`section "data" { place: bits64[5]; opaque: bits64 2; }
				try(bits64 hash, bits64 f, bits64 offset) {
					bits64[place] = hash; bits64[place + 8] = hash * 7 + 1;
					bits64[place + 16] = 0; bits64[place + 24] = 0; bits64[place + 32] = 0;
					call (f)(place - offset, bits64[opaque]);
					return (((hash + bits64[place + 16]) * 31 + bits64[place + 24]) * 33 + bits64[place + 32] + 12345);
				}
				checksum() { bits64 hash; hash = 0x123456789abcdef;`+calls.String()+"return (hash); }")
		})
	}
}

// An index has noise above its 32 bits, and its base brings it back to one place.
func TestIndexesOfHalfARegister(t *testing.T) {
	var shapes []string
	for _, extend := range []string{"%sx64", "%zx64"} {
		for _, scale := range []string{"1", "W / 8"} {
			shapes = append(shapes, strings.NewReplacer("I", extend+"(%lobits32(x))", "S", scale).Replace(
				"bits64[p + 8] = p - I * S; fence; T[p] = x; fence; x = T[p]; p = bits64[p + 8]; T[p + I * S] = y; fence; r = T[I * S + p] + K;"))
		}
	}
	sweep(t, shapes, func(int) []int64 { return []int64{0, 1<<31 - 1, 1 << 31, 1 << 32, -1} })
}

// Accesses that may, or must not, become one instruction with a neighbour or with a step of their base.
func TestMergedAccesses(t *testing.T) {
	const setup = "T a, b; bits64 q; T[cells] = x; T[cells + W / 8] = y; T[cells + W / 4] = K; bits64[p] = cells; fence; q = bits64[p];"
	const check = "bits64[p] = 0; fence; r = r + T[cells] * 3 + T[cells + W / 8] * 5 + T[cells + W / 4] * 7;"
	shapes := []string{
		"a = T[q]; T[q + W / 4] = a + 1; b = T[q + W / 8]; r = a - b;",
		"a = T[q]; T[q + W / 8 + 1] = y; b = T[q + W / 8]; r = a - b;",
		"a = T[q + W / 8]; bits8[cells + 1] = 9; b = T[q]; r = a - b;",
		"T[q] = y; a = T[q + W / 4]; T[q + W / 8] = a; r = a;",
		"T[q] = y; a = T[q + 1]; T[q + W / 8] = a; r = a;",
		"T[q + W / 8] = x; a = T[cells + W / 8]; T[q] = a + 1; r = a;",
		"r = 0; more: r = r * 3 + T[q]; q = q + W / 8; if (bits8[q] != 0 :: bits8 && q < cells + 16) { goto more; }",
		"r = 0; q = q + 16; more: q = q - 1; bits8[q] = %lobits8(y + r); r = r + 1; if (q > bits64[p]) { goto more; }",
		"r = %sxW(bits8[cells + 1]) + %sxW(bits16[cells + 2]) + %zxW(bits16[cells + 3]) + %zxW(bits16[odd + 1]) + T[odd];",
	}
	for i, shape := range shapes {
		shapes[i] = setup + shape + check
	}
	sweep(t, shapes, func(int) []int64 { return []int64{0, -1, 0x1234567} })
}
