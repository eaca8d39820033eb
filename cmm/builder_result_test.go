package cmm_test

import (
	"math/rand/v2"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// known is a Value, with what it holds when the procedure gets to the end of what is built so far.
type known struct {
	cmm.Value
	bits uint64
}

// buildAtRandom uses results at once, later, twice and never, while their operands change. It returns
// what the procedure will.
func buildAtRandom(b *cmm.Builder, random *rand.Rand) uint64 {
	f := b.Proc("f")
	const variables = 2
	values := []known{{f.Param(cmm.I64, "x"), 3}, {f.Param(cmm.I64, "y"), 5}}
	pick := func() known { return values[len(values)-1-random.IntN(min(len(values), 1<<random.IntN(9)))] }
	for line := range 300 {
		x, y, variable := pick(), pick(), &values[random.IntN(variables)]
		switch random.IntN(12) {
		case 0:
			f.Set(variable.Value, x.Value)
			variable.bits = x.bits
		case 1:
			f.If(f.Op(cmm.LtU, x.Value, y.Value), func() { f.Set(variable.Value, y.Value) })
			if x.bits < y.bits {
				variable.bits = y.bits
			}
		case 2:
			values = append(values, known{f.Copy(variable.Value), variable.bits})
		case 3:
			b.At(cmm.Position{File: "source", Line: 1 + line})
		case 4, 5, 6:
			values = append(values, known{f.Op(cmm.Sub, x.Value, variable.Value), x.bits - variable.bits})
		default:
			values = append(values, known{f.Op(cmm.Add, f.Op(cmm.Mul, x.Value, cmm.Int(3)), y.Value), 3*x.bits + y.bits})
		}
	}
	last := values[len(values)-1]
	f.Return(f.Op(cmm.Xor, last.Value, values[0].Value))
	return last.bits ^ values[0].bits
}

func TestAResultKeepsWhatItWasWhenBuilt(t *testing.T) {
	for seed := range uint64(200) {
		b := cmm.NewBuilder()
		want := buildAtRandom(b, rand.New(rand.NewPCG(seed, 0)))
		program, err := b.Finish()
		testenv.Check(t, err)
		m, err := cmmc.Load(program, &cmmc.Options{Unoptimized: true})
		testenv.Check(t, err)
		f, err := cmmc.Lookup[func(x, y uint64) uint64](m, "f")
		testenv.Check(t, err)
		if got := f(3, 5); got != want {
			t.Fatalf("seed %d: got %d, want %d from\n%s", seed, got, want, program)
		}
		testenv.Check(t, m.Close())
	}
}

func TestALongChainOfResults(t *testing.T) {
	b := cmm.NewBuilder()
	f := b.Proc("f")
	x := f.Param(cmm.I64, "x")
	for range ir.MaxExprSize {
		x = f.Op(cmm.Add, x, cmm.Int(1))
	}
	f.Return(x)
	_, err := b.Finish()
	testenv.Check(t, err)
}
