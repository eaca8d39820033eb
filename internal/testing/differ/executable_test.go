//go:build linux

package differ_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/differ"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

// expectOutput runs a program as an executable, at both levels.
func expectOutput(t *testing.T, target, source, want string) {
	t.Helper()
	m, err := differ.Parse(source)
	testenv.Check(t, err)
	testprogram.Expect(t, m, target, want)
}

// farBranches has a ladder of branches of one form, each of which spans a little more than the one
// before, across padding statements that are one instruction each. Every rung is taken in turn.
func farBranches(name, test string, padding int, backward bool) (source string, want uint64) {
	const rungs = 12
	var ladder, landings string
	for i := range rungs {
		ladder += fmt.Sprintf("if %s goto rung%d;\n", strings.ReplaceAll(test, "N", fmt.Sprint(i)), i)
		landing := fmt.Sprintf("rung%d: prim %%prefetch0(p); h = h + %d;\n", i, i+1)
		if backward {
			landings += landing
			want += uint64((i + 1) * (i + 1))
		} else {
			landings = landing + landings
			want += uint64((i + 1) * (rungs - i))
		}
	}
	pad := strings.Repeat("prim %prefetch0(p);\n", padding)
	body := ladder + pad + landings
	if backward {
		body = "if p != 0 goto ladder;\n" + landings + "n = 99; bit = 0; x = 99.0;\n" + pad + "ladder:\n" + ladder
	}
	return fmt.Sprintf(`%s(bits64 p) { bits64 h, i, n, bit; float64 x; h = 0; i = 0;
		again: n = i; bit = 1 << i; x = %%i2f64(i);
		%s i = i + 1; if i < %d goto again;
		return (h); }`, name, body, rungs), want
}

func TestBranchesNearTheEndOfTheirReach(t *testing.T) {
	testenv.AnyHost(t)
	const compare, bit, zero, float = "n == N", "bit & (1 << N) != 0", "%divu(n ^ N, 1) == 0", "%feq(x, N.0)"
	for _, c := range []struct {
		target      string
		tests       []string
		first, last int // paddings
	}{
		{"amd64", []string{compare, bit, float}, 0, 45},                   // 8-bit distances
		{"arm64", []string{bit}, 1<<13 - 22, 1<<13 - 20},                  // tbz reaches 32 KiB
		{"arm64", []string{compare, zero, float}, 1<<18 - 30, 1<<18 - 30}, // b.cond and cbz, 1 MiB
	} {
		if c.last > 1<<17 && !testenv.InCI() && !*full {
			continue // a mebibyte of code takes seconds
		}
		for _, test := range c.tests[:min(len(c.tests), effort(1, 1+(1<<17)/(c.last+1), 9))] {
			var source, calls string
			var want uint64
			for padding := c.first; padding <= c.last; padding++ {
				for _, backward := range []bool{false, true} {
					name := fmt.Sprintf("far%d_%t", padding, backward)
					text, result := farBranches(name, test, padding, backward)
					source, want = source+text, want*3+result
					calls += fmt.Sprintf("(bits64 h) = call %s(bits64[place]); sum = sum * 3 + h;\n", name)
				}
			}
			expectOutput(t, c.target, source+`section "data" { place: bits64 place; }
				main() { bits64 sum; sum = 0;`+calls+`foreign "C" printf("%lu", sum); return (0); }`, fmt.Sprint(want))
		}
	}
}

var genprogSeeds = flag.Int("genprog", 3, "how many seeds of genprog to compare with gcc")

func TestGenprogAgreesWithGCC(t *testing.T) {
	testenv.AnyHost(t)
	gcc, dir := testenv.Tool(t, "gcc"), t.TempDir()
	genprog := filepath.Join(dir, "genprog")
	testenv.Output(t, exec.Command("go", "build", "-C", "../../../bench", "-o", genprog, "./genprog"))
	for seed := range *genprogSeeds {
		t.Run(fmt.Sprint(seed+1), func(t *testing.T) {
			generate := func(language string) string {
				return testenv.Output(t, exec.Command(genprog, "-seed", fmt.Sprint(seed+1),
					"-procs", "12", "-stmts", "30", "-lang", language))
			}
			peer := filepath.Join(dir, "peer")
			build := exec.Command(gcc, "-x", "c", "-o", peer, "-")
			build.Stdin = strings.NewReader(generate("c"))
			testenv.Output(t, build)
			for _, target := range testenv.Targets {
				expectOutput(t, target, generate("cmm"), testenv.Output(t, exec.Command(peer)))
			}
		})
	}
}

// Compiling here and emulating only the result checks far more programs than a test under qemu can.
func TestRandomProgramsForTheOtherTarget(t *testing.T) {
	testenv.Rebuilds(t)
	other := testenv.OtherTarget()
	testenv.Command(t, other, "") // ends the test if there is no emulator
	dir := t.TempDir()
	fuzzer := exec.Command("go", "run", "../../cmd/cmmfuzz", "-target", other, "-n", "500", "-j", "1", "-kinds", "1", "-o", dir)
	out, err := fuzzer.CombinedOutput()
	if err != nil {
		shrunk, _ := filepath.Glob(filepath.Join(dir, "*.cmm"))
		for _, path := range shrunk {
			program, _ := os.ReadFile(path)
			out = append(out, program...)
		}
		t.Fatalf("%v\n%s", err, out)
	}
}
