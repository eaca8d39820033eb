package syntax_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const header = "#include \"Cmm.h\"\n"

func parse(text string) (*syntax.Result, error) {
	return syntax.Parse([]syntax.File{{Name: "a.cmm", Text: text}}, syntax.Config{})
}

// meaning is the checked program as the printer writes it.
func meaning(t *testing.T, config syntax.Config, files ...syntax.File) string {
	t.Helper()
	result, err := syntax.Parse(files, config)
	if err == nil {
		err = ir.Check(result.Module)
	}
	testenv.Check(t, err)
	return result.Module.String()
}

func sameMeaning(t *testing.T, text, plain string) {
	t.Helper()
	want := meaning(t, syntax.Config{}, syntax.File{Name: "a.cmm", Text: plain})
	if diff := cmp.Diff(want, meaning(t, syntax.Config{}, syntax.File{Name: "a.cmm", Text: text})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func readFiles(tb testing.TB, patterns ...string) (files []syntax.File) {
	tb.Helper()
	for _, pattern := range patterns {
		for _, name := range testenv.Glob(tb, filepath.Join("../..", pattern)) {
			files = append(files, syntax.File{Name: name, Text: testenv.ReadFile(tb, name)})
		}
	}
	return files
}

// plainPrograms are right programs that need no header but Cmm.h.
func plainPrograms(tb testing.TB) (files []syntax.File) {
	for _, file := range readFiles(tb, "testdata/run/*.cmm", "bench/kernels/*.cmm") {
		if strings.Count(file.Text, "#include") == strings.Count(file.Text, header) {
			files = append(files, file)
		}
	}
	return files
}

func writeFiles(t *testing.T, files fstest.MapFS) {
	t.Helper()
	t.Chdir(t.TempDir())
	testenv.Check(t, os.CopyFS(".", files))
}

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func TestPreprocessor(t *testing.T) {
	// Each source ends in a list of values.
	for _, c := range []struct{ name, directives, values, want string }{
		{"rescan", "#define A B\n#define B F\n#define F(x) x + 1", "A(2)", "2 + 1"},
		{"self reference", "#define a a + b\n#define b a", "a, b", "a + a, a + b"},
		{"painted for good", "#define f(x) x\n#define g f(g)", "f(g)", "g"},
		{"no arguments follow", "#define f(x) 1", "f, f\n(0)", "f, 1"},
		{"empty arguments", "#define C(a, b, c) a##b##c", "C(1,,3), C(,,3), C(1,,), C(,2,)", "13, 3, 1, 2"},
		{"paste makes a macro", "#define AB 5\n#define C(a, b) a##b", "C(A, B)", "5"},
		{"paste makes operators", "#define C(a, b) a##b", "1 C(<, <) 2, C(%, neg)(3), C(0x, 1f)", "1 << 2, %neg(3), 31"},
		{"paste needs no expansion", "#define N 1\n#define C(a) a##N + N##a", "C(x)", "xN + Nx"},
		{"parameter in a dotted name", "#define L(x) x.done + a$x + x@x + xx.y", "L(k)", "k.done + a$k + k@k + xx.y"},
		{"stringize", "#define S(x) #x", `S( a /**/+"\n"  'b), S()`, `"a +\"\\n\" 'b", ""`},
		{"variadics", "#define V(a, ...) a, ##__VA_ARGS__\n#define N(r...) r", "V(1), V(2, 3, 4), N(5, 6)", "1, 2, 3, 4, 5, 6"},
		{"directive among arguments", "#define F(a) a", "F(\n#if 0\n1\n#else\n2\n#endif\n)", "2"},
		{"redefinition", "#define A 1\n#define A 2\n#define B 3\n#undef B", "A, B", "2, B"},
		{"splices", "#define LO\\\nNG 1\\\n2 // \\\n3", "LONG, \"a\\\nb\"", `12, "ab"`},
		{"computed", "#line 70 \"x.scm\"", "__LINE__, __FILE__, __COUNTER__, __COUNTER__", `70, "x.scm", 0, 1`},
		{"skipped text", "#if 0\nit's \"odd\n#if 1/0\n#else\n#bad\n#endif\n#elif 1\n#define A 1\n#elif 1/0\n#else\n#endif",
			"A", "1"},
		{"unsigned #if", "#if -1 < 0u || -1 >> 1 != -1 || -7 / 2 != -3 || 1L << 40 == 0\n#error\n#endif", "1", "1"},
		{"lazy #if", "#if 0 && 1/0 || (1 ? 0 : 1/0) || !(2 & 2 == 2) == 0\n#error\n#endif", "1", "1"},
		{"defined from a macro", "#define D defined(D) && !defined E\n#if !(D)\n#error\n#endif", "1", "1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sameMeaning(t, c.directives+"\nmain() { return ("+c.values+"); }", "main() { return ("+c.want+"); }")
		})
	}
}

func TestEquivalentForms(t *testing.T) {
	for _, c := range []struct{ name, text, plain string }{
		{"late declaration", "f() { x = 1; return (x); W_ x; }", "f() { W_ x; x = 1; return (x); }"},
		{"declared twice", "f() { W_ r; (W_ r) = call g(); return (r); }", "f() { W_ r; (r) = call g(); return (r); }"},
		{"declared C result", `f() { ("ptr" W_ r) = ccall g(); return (r); }`, "f() { W_ r; (r) = ccall g(); return (r); }"},
		{"C function named as a local", "f(W_ g) { ccall g(g); return (); }", `f(W_ g) { foreign "C" g(g) "unsafe"; return (); }`},
		{"bare jump", "f { jump g; }", "f { jump g [*]; }"},
		{"address of", "f() { return (&f, 1 & &f); }", "f() { return (f, 1 & f); }"},
		{"prefix minus", "f(W_ a) { return (a / -a * a + ~-a * a); }", "f(W_ a) { return ((a / (-(a * a))) + (~(-(a * a)))); }"},
		{"integer as float", "f() { return (1::D_, 16777217::F_); }", "f() { return (1.0, 16777216.0::F_); }"},
		{"escapes", `f() { return ("\x41-\0\7\xa\'"); }`, `f() { return ("A-\x00\a\n'"); }`},
		{"constant cases", "f(W_ x) { switch [0..WDS(1)] x { default: goto l; case 1 + 1: goto l; } l: return (); }",
			"f(W_ x) { switch [0 .. 8] x { case 2: goto l; default: goto l; } l: return (); }"},
		{"info tables", "f(W_ p) { return (%INFO_TYPE(%GET_STD_INFO(p)), %GET_ENTRY(p)); }",
			"f(W_ p) { return (I32[W_[p] + 0xfffffffffffffff0 + 8], W_[p]); }"},
		{"unwind", "f { unwind Sp = Sp + x, UnwindReturnReg = return; jump g []; }", "f { jump g []; }"},
		{"pragma", "#pragma cmmc checks(stack, preempt)\nf() { return (); }\ng() checks() { return (); }\n#pragma cmmc checks()\nh { jump f; }",
			"f() checks(preempt, stack) { return (); } g() { return (); } h { jump f; }"},
		{"our words are no keywords",
			"static(W_ with, W_ struct, W_ align) { call checks(with, struct); return (align); } signature { jump static; }",
			"static (W_ with, W_ struct, W_ align) { call (checks)((with), (struct)); return (align); } signature { jump (static); }"},
		{"data", `section "data" { a: I8 1; I16 -1; F_ 0.5; D_ -2; W_ 8 + a - WDS(2); I8 3::I8 << 1; F_ %bitcast(0x3f800000::I32); }`,
			`section "data" { a: I8 1::I8; I16 0xffff::I16; F_ 0.5::F_; D_ %fneg(2.0); W_ a - 8; I8 6; F_ 1.0; }`},
		{"closures", `CLOSURE(c, t, 1, c); section "data" { d: CLOSURE(t_info, 2::I32) }`,
			`section "data" { c: W_ t_info; W_ 1; W_ c; } section "data" { d: W_ t_info; I32 2; }`},
		{"imports", `import a, CLOSURE b, "base" c; export f; f() { import d; return (a); }`, "f() { return (a); }"},
	} {
		t.Run(c.name, func(t *testing.T) { sameMeaning(t, header+c.text, header+c.plain) })
	}
}

func TestEncodingsDoNotMatter(t *testing.T) {
	for _, program := range plainPrograms(t) {
		for _, lineEnd := range []string{"\r\n", "\r"} {
			text := strings.ReplaceAll(strings.TrimSpace(program.Text), "\n", lineEnd)
			sameMeaning(t, "\xef\xbb\xbf/* \xff\xfe\x00 注釈 */ "+text+" // \xe9", program.Text)
		}
	}
}

func TestStaticIsPerFile(t *testing.T) {
	result, err := syntax.Parse([]syntax.File{
		{Name: "a.cmm", Text: "a() { return (own, shared, b); } own() { return (); } shared() { return (); }"},
		{Name: "b.cmm", Text: `b() { return (own, shared, b); } static own() { return (); } section "data" { d: bits64 own; }`},
	}, syntax.Config{})
	testenv.Check(t, err)
	m := result.Module
	returned := func(proc *ir.Proc) (ids []ir.SymbolID) {
		for _, arg := range proc.Calls[0].Args {
			ids = append(ids, proc.Exprs[arg].Symbol())
		}
		return append(ids, m.Data[0].Items[1].Symbol)
	}
	a, global, shared, b, static := m.Procs[0], m.Procs[1].Symbol, m.Procs[2].Symbol, m.Procs[3], m.Procs[4].Symbol
	want := [][]ir.SymbolID{{global, shared, b.Symbol, static}, {static, shared, b.Symbol, static}}
	if diff := cmp.Diff(want, [][]ir.SymbolID{returned(a), returned(b)}); diff != "" ||
		global == static || m.Proc(b.Symbol) != b {
		t.Errorf("symbols %v (-want +got):\n%s", m.Symbols, diff)
	}
}

func TestHeaders(t *testing.T) {
	writeFiles(t, fstest.MapFS{
		"src/near.h": file("#pragma once\n#include <far.h>\nnear() { return (); }"),
		"src/part.h": file("#error a built-in header must get its own part"),
		"inc/near.h": file("#error the file beside the source comes first"),
		"inc/far.h":  file("#define FAR 1"),
		"inc/Cmm.h":  file("#define OWN 2"),
		"inc/part.h": file("#error a built-in header must get its own part"),
	})
	config := syntax.Config{
		IncludeDirs: []string{"inc"}, Defines: []string{"FLAG", "TWICE(x)=x+x", `NEAR="near.h"`}, Predefined: []string{"aarch64_HOST_ARCH"},
		Headers: fstest.MapFS{"lib.h": file(`#include "part.h"`), "part.h": file("#define PART 3")},
	}
	source := syntax.File{Name: "src/a.cmm", Text: header + `#include NEAR
#include "../src/near.h"
#include "lib.h"
main() { return (FAR, OWN, PART, TWICE(FLAG), aarch64_HOST_ARCH); }`}
	want := meaning(t, syntax.Config{}, syntax.File{Text: "near() { return (); } main() { return (1, 2, 3, 1 + 1, 1); }"})
	if diff := cmp.Diff(want, meaning(t, config, source)); diff != "" {
		t.Error(diff)
	}
	result, _ := syntax.Parse([]syntax.File{source}, config)
	read := []string{filepath.FromSlash("inc/Cmm.h"), filepath.FromSlash("src/near.h"), filepath.FromSlash("inc/far.h")}
	if diff := cmp.Diff(read, result.Files); diff != "" {
		t.Error(diff)
	}
}

func TestEachFileHasItsLayout(t *testing.T) {
	result, err := syntax.Parse([]syntax.File{
		{Name: "a.cmm", Text: header +
			"a { jump b; }\n#define BLOCK_SIZE (1UL << SHIFT)\n#define SHIFT 15\n#define CMM_COLLECTOR gc"},
		{Name: "b.cmm", Text: header + "b { jump a; }"},
	}, syntax.Config{})
	testenv.Check(t, err)
	own := ir.DefaultLayout()
	own.BlockSize, own.Collector = 1<<15, "gc"
	m := result.Module
	if diff := cmp.Diff([]*ir.Layout{own, ir.DefaultLayout()},
		[]*ir.Layout{m.Procs[0].Layout, m.Procs[1].Layout}); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkParse(b *testing.B) {
	programs := plainPrograms(b)
	size := 0
	for _, program := range programs {
		size += len(program.Text)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		for _, program := range programs {
			if _, err := parse(program.Text); err != nil {
				b.Fatal(err)
			}
		}
	}
}
