package gopackage_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func writeFunctions(t *testing.T) (dir string) {
	t.Helper()
	m, err := cmmc.Parse(nil, cmmc.Source{Name: "testdata/functions.cmm", Text: testenv.ReadFile(t, "testdata/functions.cmm")})
	testenv.Check(t, err)
	return writeProgram(t, m, cmmc.Options{}, testenv.ReadFile(t, "testdata/functions.go"))
}

const functionsPrint = `65530 -1 true true
102 6 101 5 4 3 2 1 97 100 2 1
-3 functions.cmm:16: division by zero
aeiuvwx5
counted functions.cmm:65: division by zero
`

func TestFunctions(t *testing.T) {
	testenv.AnyHost(t)
	expectEverywhere(t, writeFunctions(t), functionsPrint)
}

// writeKernels generates the example afresh, beside its tests.
func writeKernels(t *testing.T) (dir string) {
	t.Helper()
	const example = "../../examples/kernels/"
	var sources []cmmc.Source
	for _, path := range testenv.Glob(t, example+"*.cmm") {
		sources = append(sources, cmmc.Source{Name: path, Text: testenv.ReadFile(t, path)})
	}
	m, err := cmmc.Parse(nil, sources...)
	testenv.Check(t, err)
	dir = writePackage(t, m, "kernels", cmmc.Options{})
	for _, path := range testenv.Glob(t, example+"kernels*.go") {
		testenv.WriteFile(t, dir, filepath.Base(path), testenv.ReadFile(t, path))
	}
	return dir
}

func TestKernels(t *testing.T) {
	testenv.Rebuilds(t)
	dir := writeKernels(t)
	for _, p := range platforms() {
		t.Run(p.name(), func(t *testing.T) { testenv.Equal(t, p.run(t, p.build(t, dir, "test", "-c")), "PASS\n") })
	}
}

func TestAssemblesForPlugins(t *testing.T) {
	testenv.AnyHost(t)
	dir := writeKernels(t)
	root := strings.TrimSpace(testenv.Output(t, exec.CommandContext(t.Context(), testenv.Tool(t, "go"), "env", "GOROOT")))
	for _, arch := range testenv.Targets {
		as := exec.CommandContext(t.Context(), "go", "tool", "asm", "-S", "-dynlink", "-p", "p", "-I", filepath.Join(root, "pkg", "include"), "cmm_"+arch+".s")
		as.Dir, as.Env = dir, append(os.Environ(), "GOARCH="+arch)
		if strings.Contains(testenv.Output(t, as), "GOT") {
			t.Errorf("on %s, the code reaches data through a register that it may be using", arch)
		}
	}
}

func TestOtherSystems(t *testing.T) {
	testenv.Rebuilds(t)
	functions, windows := writeFunctions(t), platform{os: "windows", arch: "amd64"}
	platform{os: "darwin", arch: "arm64"}.build(t, functions, "build")
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("Wine needs Linux on amd64")
	}
	wine := testenv.Wine(t)
	for program, want := range map[string]string{
		windows.build(t, functions, "build"):            functionsPrint,
		windows.build(t, writeKernels(t), "test", "-c"): "PASS\n",
	} {
		if got := testenv.Output(t, wine(program)); !strings.HasSuffix(got, want) { // after any advice of Wine's
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFromTheBuilder(t *testing.T) {
	testenv.AnyHost(t)
	b := cmm.NewBuilder()
	f := b.ProcWith("twice", cmm.ProcOptions{Go: "// Twice doubles x.\nfunc Twice(x int) int"})
	x := f.Param(cmm.I64, "x")
	f.Return(f.Op(cmm.Add, x, x))
	m, err := b.Finish()
	testenv.Check(t, err)
	dir := writeProgram(t, m, cmmc.Options{}, "package main\n\nfunc main() { println(Twice(21)) }\n")
	here := platforms()[0]
	testenv.Equal(t, here.run(t, here.build(t, dir, "build")), "42\n")
	for name, want := range map[string]string{
		"cmm_assembly.go": "// Twice doubles x.\nfunc Twice(x int) int\n",
		"cmm_arm64.s":     "TEXT ·Twice(SB), NOSPLIT, $0-16\n",
	} {
		if text := testenv.ReadFile(t, filepath.Join(dir, name)); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", name, want, text)
		}
	}
}

func TestErrors(t *testing.T) {
	declared := func(declaration, rest string) string { return "\nexport \"Go\" \"" + declaration + "\" f" + rest }
	doing := func(statements string) string {
		return `export "Go" "func F(x int)" f(bits64 x) {` + "\n" + statements + " return (); }"
	}
	for want, text := range map[string]string{
		"is not the declaration of a plain Go function":       declared("func (t T) F()", "() { return (); }"),
		"cannot be named init":                                declared("func init()", "() { return (); }"),
		"F is declared twice":                                 `export "Go" "func F()" other() { return (); }` + declared("func F()", "() { return (); }"),
		"the parameter of type int needs a name":              declared("func F(int)", "(bits64 x) { return (); }"),
		"cannot be named g in Go assembly":                    declared("func F(g int)", "(bits64 x) { return (); }"),
		"would be named s_len":                                declared("func F(s string, s_len int)", "(bits64 x, bits64 y, bits64 z) { return (); }"),
		"map[int]int cannot pass":                             declared("func F(m map[int]int)", "(bits64 x) { return (); }"),
		"the size of int in memory":                           declared("func F(p *int)", "(bits64 x) { return (); }"),
		"memory of type string cannot pass":                   declared("func F(p *[2]string)", "(bits64 x) { return (); }"),
		"a result cannot be []byte":                           declared("func F() []byte", "() { return (0, 0); }"),
		"with the parameters (bits64 xs_base, bits64 xs_len)": declared("func F(xs []byte)", "(bits64 x) { return (); }"),
		"parameter 1 is bits32, but Go passes x as bits64":    declared("func F(x int)", "(bits32 x) { return (); }"),
		"this returns 1 result, but F has 0":                  declared("func F()", "() { return (1); }"),
		"result 1 is bits64, but that of F is float64":        declared("func F() float64", "() { return (1); }"),
		"cannot make this recursive call of 'f'":              doing("call f(x);"),
		"cannot call the C function 'puts'":                   doing(`foreign "C" puts("hello");`),
		"cannot call or jump through a pointer":               doing("call (x)();"),
		"cannot go to 'elsewhere'":                            doing("call elsewhere();"),
		"cannot take the address of code":                     doing("bits64[x] = f;"),
		"cannot use 'errno'":                                  doing("bits64[errno] = 0;"),
		"cannot get errno":                                    doing(`("errno" bits32 e) = foreign "C" memset(x, 0, x);`),
		"cannot read Sp":                                      doing("bits64[x] = Sp;"),
		"cannot assign Hp":                                    doing("Hp = x;"),
		"cannot use %syscall":                                 doing("prim %syscall(39);"),
		"cannot use %sin64f":                                  doing("(float64 y) = prim %sin64f(float64[x]);"),
		"cannot reserve a number of words that is not":        doing("reserve x = x { bits64[x] = 0; }"),
		"cannot reserve more than 16 MiB":                     doing("reserve 2000000 = x { bits64[x] = 0; } reserve 2000000 = x { bits64[x] = 0; }"),
		"cannot use data with this alignment":                 doing("bits64[d] = 0;") + ` section "bss" { align 64; d: bits64; }`,
		"cannot run a low-level procedure":                    doing("call low();") + " low { jump %ENTRY_CODE(bits64[Sp]) []; }",
	} {
		m, err := cmmc.Parse(nil, cmmc.Source{Name: "f.cmm", Text: text})
		testenv.Check(t, err)
		_, err = cmmc.GoPackage(m, "p", nil)
		if err == nil || !strings.HasPrefix(err.Error(), "f.cmm:2:") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error at line 2 with %q", err, want)
		}
	}
}
