//go:build linux

package library_test

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

const withHeader = "#include \"Cmm.h\"\n"

// Each procedure calls the next from a random line of a random file, so the differences between rows
// have all sizes and both signs.
func TestBacktraceOfScatteredLines(t *testing.T) {
	const depth = 12
	random := rand.New(rand.NewPCG(3, 4))
	var text, want string
	for i := depth; i >= 0; i-- {
		file, line := fmt.Sprintf("file%d.x", random.IntN(3)), 1+random.IntN(1<<(6+2*i))
		body := fmt.Sprintf("(x) = call p%d(x);", i+1)
		report := fmt.Sprintf("\tcalled from p%d at %s:%d\n", i, file, line)
		if i == depth {
			body, report = "x = W_[x];", fmt.Sprintf("%s:%d: error: bad address 0x1 in p%d\n", file, line, i)
		}
		text += fmt.Sprintf("p%d(W_ x) {\n#line %d %q\n%s\nreturn (x * x + %d); }\n", i, line, file, body, i)
		want += report
	}
	text += "#line 1 \"main.x\"\nmain(W_ argc, W_ argv) { (W_ x) = call p0(argc); return (x + 1); }\n"
	want += "\tcalled from main at main.x:1\n"
	testenv.EachTarget(t, func(t *testing.T, target string) {
		for _, unoptimized := range []bool{false, true} {
			program := testprogram.Build(t, testprogram.Parse(t, "a.cmm", withHeader+text), cmmc.Options{Target: target, Unoptimized: unoptimized})
			got, _ := testenv.Command(t, target, program).CombinedOutput() // it ends with the status of a fault
			testenv.Equal(t, string(got), want)
		}
	})
}

func TestRowsTakeAboutTwoBytesALine(t *testing.T) {
	const lines = 2000
	text := "main(W_ argc, W_ argv) {\n" + strings.Repeat("argv = W_[argv];\n", lines) + "return (argv); }"
	file, err := elf.Open(testprogram.Build(t, testprogram.Parse(t, "a.cmm", withHeader+text), cmmc.Options{}))
	testenv.Check(t, err)
	defer file.Close()
	symbols, err := file.Symbols()
	testenv.Check(t, err)
	table := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "cmmc_rows" })]
	if table.Size > 2*lines {
		t.Errorf("the table of rows has %d bytes for %d lines", table.Size, lines)
	}
}
