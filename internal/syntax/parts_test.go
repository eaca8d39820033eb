package syntax_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/ir"
)

// Each piece is given a number of its own, and then that of some piece.
var (
	commonPieces = []string{
		"p%[1]d(W_ x) {\n  (x) = call p%[2]d(x + table%[2]d);\n  return (x);\n}\n",
		"static p%[1]d(W_ x) {\n  foreign \"C\" puts(\"text %[2]d\", \"shared\");\n  TWICE(x, p%[2]d);\n  return (x);\n}\n",
		"section \"data\" {\n  table%[1]d: W_ p%[2]d; W_ \"text %[2]d\"; W_ PLUS(table%[2]d);\n}\n",
		"#line %[2]d \"source%[1]d\"\np%[1]d(W_ x) {\n#line 7\n  switch (x) { case PLUS(1): { return (0x%[2]d); } }\n}\n",
		"PROCEDURE(p%[1]d, %[2]d)\n",
		"p%[1]d(W_ x) {\nif (x) {\n  return (%[2]d);\n}\nreturn (STEP);\n}\n",
		"/* p%[1]d() {\n}\np%[2]d() { return (); }\n*/\n",
		"import c%[2]d;\nCLOSURE(closure%[1]d, p%[2]d);\n",
	}
	rarePieces = []string{
		"#undef STEP\n# define STEP %[1]d%[2]d\n",
		"#if 0\np%[1]d() {\n}\np%[2]d() {\n}\n#endif\n",
		"signature S%[1]d(W_ a%[2]d);\n",
		"p%[1]d(W_ c%[2]d) {\n  foreign \"C\" c%[2]d(__LINE__, __COUNTER__);\n  return ();\n}\n",
		"#pragma cmmc checks(stack) // %[1]d %[2]d\n",
	}
	wrongPieces = []string{
		"main(W_ x%[1]d, W_ y%[2]d) {\n  return ();\n}\n",
		"p%[1]d() {\n  goto nowhere%[2]d;\n}\n",
		"p%[1]d() {\n  TWICE(%[2]d);\n  return ();\n}\n",
		"p%[1]d() { if (%[2]d) {\n}\n",
	}
)

func longProgram(seed uint64) string {
	const pieces = 2500
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	text.WriteString(header + `#define STEP 1
#define PLUS(x) x + 8
#define TWICE(x, y) x = PLUS(y); x = PLUS(PLUS(x))
#define PROCEDURE(name, k) name(W_ local) { TWICE(local, k); done: return (local); }
main() { return (0); }
`)
	for i := range pieces {
		choices := commonPieces
		switch roll := random.IntN(pieces); {
		case roll < 3 && seed%3 > 0:
			choices = rarePieces
		case roll < 5 && seed%3 == 2:
			choices = wrongPieces
		}
		fmt.Fprintf(&text, choices[random.IntN(len(choices))], i, random.IntN(pieces))
	}
	return text.String()
}

func TestSeveralCoresReadTheSameAsOne(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(18) {
		text := longProgram(seed)
		runtime.GOMAXPROCS(1)
		want, wantErr := parse(text)
		runtime.GOMAXPROCS(4)
		got, gotErr := parse(text)
		if diff := cmp.Diff(fmt.Sprint(wantErr), fmt.Sprint(gotErr)); diff != "" || wantErr != nil && seed%3 < 2 {
			t.Fatalf("seed %d: %v\n%s", seed, wantErr, diff)
		}
		if wantErr != nil {
			continue
		}
		if !reflect.DeepEqual(places(want.Module), places(got.Module)) {
			t.Errorf("seed %d: the positions differ", seed)
		}
		want.Module.Sources, got.Module.Sources = nil, nil
		if !reflect.DeepEqual(want, got) {
			t.Errorf("seed %d: the modules differ", seed)
		}
	}
}

func places(m *ir.Module) (all []ir.Position) {
	for _, p := range m.Procs {
		for _, e := range p.Exprs {
			all = append(all, m.Sources.Position(e.Pos))
		}
	}
	return all
}
