//go:build linux

package differ_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/differ"
)

// Faults that code generators are known to ship, each with the programs that provoke it.

// expect runs a program in every way.
func expect(t *testing.T, source string, want uint64) {
	t.Helper()
	m, err := differ.Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	for _, way := range differ.Ways(runtime.GOARCH) {
		if got, err := way.Run(m, time.Minute); err != nil || got != want {
			t.Errorf("%s: got %#x, %v; want %#x", way.Flags, got, err, want)
		}
	}
}

// mixedTypes can all hold the numbers below 128.
var mixedTypes = []ir.Type{ir.I64, ir.F64, ir.I32, ir.F32, ir.I8, ir.I64}

func convert(x string, from, to ir.Type) string {
	switch {
	case from == to:
		return x
	case from.IsFloat() && to.IsFloat():
		return fmt.Sprintf("%%f2f%d(%s)", to.Bits(), x)
	case from.IsFloat():
		return fmt.Sprintf("%%f2i%d(%s)", to.Bits(), x)
	case to.IsFloat():
		return fmt.Sprintf("%%i2f%d(%s)", to.Bits(), x)
	}
	return fmt.Sprintf("%%zx%d(%s)", to.Bits(), x)
}

// A ring of procedures, with argument lists that grow and shrink, passes on new and permuted values.
// Each hashes what arrives, and the stack must be as deep after many laps as after one.
func TestTailCallsWithAnyArguments(t *testing.T) {
	t.Parallel()
	const laps, longest = 200, 26
	for seed := range uint64(effort(2, 12, 100)) {
		random := rand.New(rand.NewPCG(seed, 0))
		ring := make([][]ir.Type, longest+2)
		for i, count := range random.Perm(longest + 1) {
			for range count {
				ring[i+1] = append(ring[i+1], mixedTypes[random.IntN(1+int(seed)%len(mixedTypes))])
			}
		}
		source := `section "data" { hash: bits64 0; left: bits64 0; next: bits64 0; near: bits64 0; }
			depth { R1 = Sp; jump (bits64[Sp]) [R1]; }
			checksum() {
				bits64[left] = 1; (bits64 sp) = call p0(); bits64[near] = sp;
				bits64[left] = ` + fmt.Sprint(laps-1) + `; (bits64 far) = call p0();
				return (bits64[hash] + bits64[near] - far);
			}`
		var values, arrivals []uint64
		for i, params := range ring {
			var declared, args []string
			body := ""
			if i == 0 {
				body = "if bits64[left] == 0 { (bits64 sp) = call depth(); return (sp); } bits64[left] = bits64[left] - 1;"
			}
			for j, typ := range params {
				declared = append(declared, fmt.Sprintf("%s a%d", typ, j))
				body += fmt.Sprintf("bits64[hash] = bits64[hash] * 31 + %s;\n", convert(fmt.Sprint("a", j), typ, ir.I64))
			}
			arrivals = append(arrivals, values...)
			var passed []uint64
			for _, typ := range ring[(i+1)%len(ring)] {
				if j := random.IntN(len(params) + 3); j < len(params) {
					args, passed = append(args, convert(fmt.Sprint("a", j), params[j], typ)), append(passed, values[j])
				} else {
					fresh := random.Uint64N(128)
					args, passed = append(args, fmt.Sprintf("%d::%s", fresh, typ)), append(passed, fresh)
				}
			}
			target := fmt.Sprint("p", (i+1)%len(ring))
			if seed%4 >= 2 {
				body, target = "bits64[next] = "+target+"; prim %write_barrier();"+body, "(bits64[next])"
			}
			source += fmt.Sprintf("\np%d(%s) { %s jump %s(%s); }", i, strings.Join(declared, ", "),
				body, target, strings.Join(args, ", "))
			values = passed
		}
		var want uint64
		for range laps {
			for _, value := range arrivals {
				want = want*31 + value
			}
		}
		expect(t, source, want)
	}
}

// Two stores of every width and overlap, then loads of every width, through one base or two that
// the compiler may or may not know to be the same.
func TestOverlappingLoadsAndStores(t *testing.T) {
	t.Parallel()
	const middle = 8
	for name, around := range map[string]string{
		"data":     "p = area; q = area; %s",
		"reserve":  "reserve 4 = p { q = p; %s }",
		"pointer":  "p = bits64[first]; q = p; %s",
		"pointers": "p = bits64[first]; q = bits64[second]; %s",
		"escaped":  "reserve 4 = p { bits64[first] = p; prim %%write_barrier(); q = bits64[first]; %s }",
	} {
		t.Run(name, func(t *testing.T) {
			var procs, calls strings.Builder
			var want uint64
			x := uint64(junk)
			for _, early := range intTypes {
				for _, late := range intTypes {
					for at := middle - late.Size(); at <= middle+early.Size(); at++ {
						var model [32]byte
						body := "prim %memset(p, 0, 32, 8);\n"
						store := func(base string, typ ir.Type, at int, text string, value uint64) {
							body += fmt.Sprintf("%s[%s + %d] = %s;\n", typ, base, at, text)
							copy(model[at:], binary.LittleEndian.AppendUint64(nil, value)[:typ.Size()])
						}
						load := func(base string, typ ir.Type, at int) {
							body += fmt.Sprintf("h = h * 31 + %%sx64(%s[%s + %d]);\n", typ, base, at)
							want = want*31 + uint64(typ.Signed(binary.LittleEndian.Uint64(model[at:])))
						}
						store("p", early, middle, "x", x)
						load("p", late, middle)
						store("q", late, at, "~x * 5", ^x*5)
						for _, typ := range intTypes {
							load("p", typ, middle)
							load("q", typ, at+1)
						}
						store("p", late, middle, "0x1122334455667788 + 0 * x", 0x1122334455667788)
						load("q", early, at)
						fmt.Fprintf(&calls, "(h) = call p%d(h, bits64[value]);\n", procs.Len())
						fmt.Fprintf(&procs, "p%d(bits64 h, bits64 x) { bits64 p, q; %s return (h); }\n", procs.Len(), fmt.Sprintf(around, body))
					}
				}
			}
			expect(t, fmt.Sprintf(`section "data" { area: bits64[4]; first: bits64 area; second: bits64 area; value: bits64 %#x; }
				%s checksum() { bits64 h; h = 0; %s return (h); }`, x, &procs, &calls), want)
		})
	}
}

// More values than registers are live across something that overwrites all that it may.
func TestValuesSurviveWhatDestroysRegisters(t *testing.T) {
	t.Parallel()
	crowded := func(name string, count int, inner string) (source string, want uint64) {
		source = name + "() { bits64 h, a, b; bits8 c; bits32 n; float64 f; a = bits64[table + 8]; b = bits64[table + 16]; h = 0;\n"
		var uses string
		for i := range count {
			source += fmt.Sprintf("bits64 w%d; float64 d%[1]d; w%[1]d = bits64[table + %d] + 1; d%[1]d = %%i2f64(w%[1]d);\n", i, 8*i)
			uses += fmt.Sprintf("h = (h * 31 + w%d) * 31 + %%f2i64(d%[1]d);\n", i)
			want = (want*31+uint64(i+1))*31 + uint64(i+1)
		}
		return source + "prim %write_barrier();\n" + inner + "\nprim %write_barrier();\n" + uses + "return (h); }\n", want
	}
	const most = 40
	common := `section "data" { out: bits64[32]; callee: bits64 destroy; table:`
	for i := range most {
		common += fmt.Sprintf(" bits64 %d;", i)
	}
	destroy, _ := crowded("destroy", most, "")
	fromC, _ := crowded(`foreign "C" destroy_c`, most, "")
	common += " }\n" + destroy + fromC +
		"wipe { R1 = 0; R2 = 0; R3 = 0; R4 = 0; R5 = 0; R6 = 0; D1 = 0.0; D6 = 0.0; jump (bits64[Sp]) [*]; }\n"
	for _, inner := range []string{
		"call destroy();", "call (bits64[callee])();", "call wipe();", `foreign "C" destroy_c();`,
		`(n) = foreign "C" snprintf(out, 200, "%g %g %ld", 0.1, 1e300, a);`, "prim %memmove(out, table, b * 100, 1);", "(a) = prim %syscall(124);",
		"bits64[out] = a / b + %rem(b, a); bits8[out + 8] = %quot(%lobits8(a), %lobits8(b));",
		"bits64[out] = (a << b) + %rotl(b, a) + %mulhi(a, b) + %divwide(a, b, a + b);",
		"(c) = prim %cmpxchg8(out, %lobits8(a), %lobits8(b)); (a) = prim %fetch_nand64(out, a); bits8[out + 8] = c + %lobits8(a);",
		"bits64[out] = %pdep(a, b) + %popcnt(a) + %bitrev(b); float64[out + 8] = %fmadd(%i2f64(a), %fround(%i2f64(b)), 0.5);",
		"again: call destroy(); b = b - 1; if b != 0 goto again;", "if a == b (likely: False) { call destroy(); }",
	} {
		source, calls := common, ""
		var want uint64
		for _, count := range []int{5, 9, 12, 15, 26, most}[effort(4, 0, 0):] {
			text, result := crowded(fmt.Sprint("crowd", count), count, inner)
			source, want = source+text, want+result
			calls += fmt.Sprintf("(bits64 h) = call crowd%d(); sum = sum + h;", count)
		}
		t.Run(inner, func(t *testing.T) {
			expect(t, source+"checksum() { bits64 sum; sum = 0; "+calls+" return (sum); }", want)
		})
	}
}
