package lower_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// win64 is amd64 with the C arguments of Windows: rcx, rdx, r8 and r9, or xmm0 to xmm3.
func win64() *mach.Target {
	target := amd64.Target(0)
	c := &target.Registers.C
	c.Args = abi.InRegisters([]abi.Reg{1, 2, 8, 9}, c.Args.Regs[abi.Float][:4])
	c.Args.SharedPositions = true
	c.Args.ShadowWords = 4
	c.FloatCount = abi.NoReg
	return target
}

const eightParams = `bits64 a, bits64 b, bits64 c, bits64 d, bits64 e, bits64 f, bits64 g, bits64 h`

func TestConventionsAreLoweredLate(t *testing.T) {
	testenv.AnyHost(t)
	for _, c := range []struct {
		name, stage string
		target      *mach.Target
		source      string
	}{
		{"optimised SSA has plain lists", "polls", amd64.Target(0), `
// WANT: result R8
// WANT: call &other R1=.* R8=\w+ .*-> D1 R1$
// WANT: ccall &inC R1=.* R7=\w+$
// NOT: load|store|Stack|floats|ReturnAddress
p(` + eightParams + `) {
	(float64 x, bits64 y) = call other(h, g, f, e, d, c, b, a);
	foreign "C" inC(a, b, c, d, e, f, y);
	return (a, b, c, d, e, f, g, h);
}`},
		{"what finds no register takes the stack", "conventions", amd64.Target(0), `
// WANT: load.bits64 \[Sp \+ 8\]
// WANT: store.bits64 \w+ \[callarea - 16\]
// WANT: store.bits64 \w+ \[cargs\]
// WANT: ReturnAddress=16
// NOT: R7=
p(` + eightParams + `) {
	call other(h, g, f, e, d, c, b, a);
	foreign "C" inC(a, b, c, d, e, f, g);
	return ();
}`},
		{"a parameter that stays in its word is not stored", "conventions", amd64.Target(0), `
// WANT 1: store
p(` + eightParams + `) { jump other(a, b, c, d, e, f, g, h + 1); }`},
		{"unless a call has used that word", "conventions", amd64.Target(0), `
// WANT 2: store
p(` + eightParams + `) {
	if (a == 0) { call other(); }
	jump other(a, b, c, d, e, f, g, h + 1);
}`},
		{"Win64 shares positions, and has shadow space", "conventions", win64(), `
// WANT: ccall &inC R1=\w+ D2=\w+ R3=\w+ D4=\w+$
// WANT: store.bits64 \w+ \[cargs \+ 32\]
// WANT: CArgWords=5
// WANT: result D2
// WANT: load.bits64 \[cparams \+ 32\]
foreign "C" p(bits64 a, float64 x, bits64 b, bits64 c, bits64 d) {
	foreign "C" inC(a, x, b, x, d);
	return ();
}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var out bytes.Buffer
			_, err := lower.Compile(parse(t, "import other; import inC;\n"+c.source), c.target, lower.Options{
				Optimize: true, Verify: true,
				Dump: func(stage string) io.Writer {
					if stage != c.stage {
						return nil
					}
					return &out
				},
			})
			testenv.Check(t, err)
			passCase{name: "p", with: out.String(), expectations: expectationsIn(c.source, "")}.check(t)
		})
	}
}
