//go:build linux

package static_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func arguments() []float64 {
	edges := []float64{0, 5e-324, 2.2e-308, 1e-20, 0.5, 1 - 1e-16, 1, 1 + 3e-16, 2, 3, math.Pi / 2, math.Pi, 10, 40, 709.7, 710.4, 745,
		1e9, 1e22, math.MaxFloat64, math.Inf(1), math.NaN()}
	for _, x := range edges {
		edges = append(edges, -x)
	}
	var pairs []float64
	for _, x := range edges {
		for _, y := range edges {
			pairs = append(pairs, x, y)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2 * testenv.MoreInCI(4000, 100000) {
		widest := []int{1, 4, 12, 60, 1023}[i/2%5]
		pairs = append(pairs, math.Ldexp(random.Float64()*2-1, random.IntN(2*widest+1)-widest))
	}
	return pairs
}

// The same source is an executable that prints the C library's results, and a module that gives ours.
func TestMathsAgreesWithTheCLibrary(t *testing.T) {
	unary := strings.Fields("exp expm1 sinh cosh tanh log log2 log10 log1p asinh acosh atanh sin cos tan atan asin acos sqrt floor")
	names, pairs := slices.Concat(unary, []string{"pow", "atan2"}), arguments()
	var body strings.Builder
	for i, name := range names {
		args := "D_[p]"
		if i >= len(unary) {
			args = "D_[p], D_[p + 8]"
		}
		fmt.Fprintf(&body, "(x) = ccall %s(%s); D_[out + %d] = x;\n", name, args, 8*i)
	}
	all := fmt.Sprintf("all(W_ p, W_ two, W_ out, W_ count) { D_ x;\n%s return (); }\n", &body)
	program, err := cmmc.Parse(nil, cmmc.Source{Name: "main.cmm", Text: "#include \"Cmm.h\"\n" + all + fmt.Sprintf(`
		section "bss" { in: W_[2]; results: W_[%d]; }
		main() {
		next:
			(W_ count) = ccall fread(in, 16, 1, W_[stdin]);
			if (count == 0) { return (0); }
			call all(in, 0, results, 0);
			ccall fwrite(results, 8, %[1]d, W_[stdout]);
			goto next;
		}`, len(names))})
	testenv.Check(t, err)
	file, err := cmmc.Executable(program, &cmmc.Options{Sysroot: testenv.Sysroot(t, runtime.GOARCH)})
	testenv.Check(t, err)
	reference := testenv.Command(t, runtime.GOARCH, testenv.WriteFile(t, t.TempDir(), "reference", file))
	input, _ := binary.Append(nil, binary.LittleEndian, pairs)
	reference.Stdin = bytes.NewReader(input)
	want := make([]float64, len(pairs)/2*len(names))
	_, err = binary.Decode([]byte(testenv.Output(t, reference)), binary.LittleEndian, want)
	testenv.Check(t, err)

	ours, got := lookup[func(pair, results []float64)](t, load(t, nil, all), "all"), make([]float64, len(names))
	// No float is nearer to a multiple of pi / 2. Some C libraries are eight units out here.
	ours([]float64{6381956970095103 * 0x1p797, 0}, got)
	testenv.Equal(t, got[slices.Index(names, "cos")], -4.687165924254628e-19)
	reported := map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		ours(pair, got)
		for i, name := range names {
			const tolerance = 4 // our three units, and the C library's own error
			distance := int64(math.Float64bits(got[i]) - math.Float64bits(want[i]))
			isExact := want[i] == 0 || math.IsInf(want[i], 0) || want[i] == 1 && pair[0] == 0
			isNear := distance == 0 || !isExact && -tolerance <= distance && distance <= tolerance
			if !isNear && !(math.IsNaN(got[i]) && math.IsNaN(want[i])) && !reported[name] {
				t.Errorf("%s of %v is %v, not %v", name, pair, got[i], want[i])
				reported[name] = true
			}
		}
		want = want[len(names):]
	}
}
